"""Telling one eye at two visits from one photograph with two labels: their vessels match alike."""

from pathlib import PurePosixPath

import pandas as pd

from retina.data.patients.ids import people
from retina.data.roster.columns import says_when
from retina.data.roster.dates import iso_dates
from retina.data.roster.roster import tidy_visits
from retina.data.roster.spelling import side_of
from retina.data.roster.visits import is_named_visit


def visits_of(manifest: pd.DataFrame) -> pd.Series:
    """What the columns for visits and dates say, or failing that a folder such as `visit 2`."""
    columns = [manifest[name] for name in manifest if says_when(name)]
    said = [tidy_visits(cells, iso_dates(cells.unique())) for cells in columns]
    visits = [
        " ".join(filter(None, cells)) or _visit_folder(path)
        for path, *cells in zip(manifest["path"], *said, strict=True)
    ]
    return pd.Series(visits, manifest.index, dtype=str)


def changed_between_visits(copies: pd.DataFrame) -> bool:
    """Whether these are different files of one patient's eye, with one label at each visit."""
    if "visit" not in copies or (copies["visit"] == "").any():
        return False
    sides = set(map(side_of, copies.get("eye", []))) - {""}
    if len(sides) > 1 or people(copies["patient"]).nunique() > 1:
        return False
    return all(copies.groupby(same)["label"].nunique().max() == 1 for same in ("visit", "sha256"))


def _visit_folder(path: str) -> str:
    return "/".join(filter(is_named_visit, PurePosixPath(path).parent.parts))
