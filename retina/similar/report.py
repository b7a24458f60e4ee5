"""The page and the table of a search for similar cases."""

from pathlib import Path

import pandas as pd
import simplejpeg

from retina._io.spreadsheet import write_csv
from retina._pages.render import data_uri, write_page
from retina.data.listing import counted
from retina.imaging.field import Field
from retina.similar.search import Search


def write_search(search: Search, out: Path) -> Path:
    """Write both, and return the page's path."""
    table = search.matches[["similarity", "path", "label", "patient", "source"]].astype({"similarity": float})
    table = table.round(4).reset_index(drop=True)
    table.insert(0, "rank", table.index + 1)
    write_csv(out / f"{search.name}.csv", table)
    page = out / f"{search.name}.html"
    write_page(
        page,
        Path(__file__).parent / "templates" / "similar.html",
        search=search,
        picture=_picture(search.field),
        matches=zip(table.to_dict("records"), map(_picture, search.fields), strict=True),
        patients=_what_is_known_of_patients(search),
        tally=_tally(search),
        caveats=_caveats(search),
    )
    return page


def summary_lines(search: Search, page: Path) -> list[str]:
    matches = search.matches[["similarity", "label", "path"]].itertuples(index=False)
    width = max(map(len, search.searched["label"]))
    lines = [f"{similarity:5.2f}  {label:{width}}  {path}" for similarity, label, path in matches]
    lines += [_what_is_known_of_patients(search), *_caveats(search)]
    if search.left_out:
        lines.append(
            f"Unreadable or ungradable, so not searched: {len(search.left_out):,}. The page lists them."
        )
    return [*lines, f"Likeness is not a diagnosis. Open {page}"]


def _what_is_known_of_patients(search: Search) -> str:
    unknown = int((search.searched["patient"] == "").sum())
    if not unknown:
        return "Each patient appears once."
    if unknown == len(search.searched):
        return "The manifest names no patients, so several of these may be of one person."
    return (
        f"Each named patient appears once. The manifest names none for {counted(unknown, 'photograph')}, so "
        "some of these may be of one person."
    )


def _tally(search: Search) -> list[list[str]]:
    """Each label among the matches and among all cases, which is what chance would give."""

    def share(label: str, cases: pd.DataFrame) -> str:
        count = int((cases["label"] == label).sum())
        return f"{count:,} ({count / len(cases):.0%})" if len(cases) else "0"

    labels = dict.fromkeys([*search.matches["label"].value_counts().index, *search.searched["label"]])
    return [[label, share(label, search.matches), share(label, search.searched)] for label in labels]


def _caveats(search: Search) -> list[str]:
    caveats = []
    if search.copies:
        patients = search.searched["patient"][search.searched["path"].isin(search.copies)]
        hidden = (
            "It and its patient's other photographs are not shown."
            if (patients != "").any()
            else "It is not shown, but other photographs of its patient may be."
        )
        caveats.append(f"This photograph is in the manifest, as {', '.join(search.copies)}. {hidden}")
    if search.matches.empty:
        caveats.append("The manifest has no case of another patient.")
    provenance = search.searched.get("label_by", pd.Series("", index=search.searched.index))
    if provenance.str.contains("synthetic", case=False).any():
        caveats.append("The cases include synthetic images.")
    if names := sorted(set(search.searched["label"][provenance.str.contains("model-labelled", case=False)])):
        caveats.append(f"Labels that are partly or wholly model-labelled: {', '.join(names)}.")
    return caveats


def _picture(field: Field) -> str:
    return data_uri(simplejpeg.encode_jpeg(field.pixels, quality=88), "image/jpeg")
