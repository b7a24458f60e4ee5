"""Writing a manifest for a folder of images."""

import csv
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from retina._io.spreadsheet import read_rows, write_rows
from retina.data.importers import class_folders, idrid, odir, rfmid, stare
from retina.data.importers.tally import Tally
from retina.data.listing import counted, listing
from retina.data.locate import DataFolder, NotLocated
from retina.errors import RetinaError
from retina.imaging.decoders.formats import HEAD_BYTES, identify
from retina.imaging.errors import ImageError, NotAnImage

_COLUMNS = ["path", "label", "patient", "eye", "source", "age", "sex", "mask", "split", "folder"]
_COLUMNS += ["label_by", "published_finding"]
_ALWAYS = ("label", "patient", "source")  # even when blank, to invite filling in


def _is_image(file: Path) -> bool:
    """By content, since DICOM often has no extension. A damaged image is listed, for `check` to name."""
    try:
        with file.open("rb") as stream:
            identify(stream.read(HEAD_BYTES), file.name)
    except ImageError as error:
        return not isinstance(error, NotAnImage)
    return True


IMPORTERS: dict[str, Callable[[DataFolder], Tally]] = {
    "folders": partial(class_folders.read, is_image=_is_image),
    "odir": odir.read,
    "idrid": idrid.read,
    "rfmid": rfmid.read,
    "stare": stare.read,
}
_OTHER_NAMES = {"folder": "folders", "odir-5k": "odir", "odir5k": "odir", "oia-odir": "odir"}


def make_manifest(kind: str, directory: Path, out: Path) -> str:
    """Write the manifest to `out`, and return an account of what went in and what was left out."""
    importer = IMPORTERS.get(_OTHER_NAMES.get(kind.lower(), kind.lower()))
    if importer is None:
        raise RetinaError(f"'{kind}' is not a kind of folder. Choose from {', '.join(IMPORTERS)}.")
    if not directory.is_dir():
        raise RetinaError(f"{directory}: there is no such folder. Give the folder that holds the images.")
    if out.suffix.lower() != ".csv":
        raise RetinaError(f"{out}: a manifest is written as CSV. Give --out a name that ends in .csv.")
    folder = DataFolder(directory)
    try:
        tally = importer(folder)
    except NotLocated as fault:
        raise RetinaError(f"{directory}: cannot tell which file is meant: it {fault}.") from None
    if not tally.images:
        raise RetinaError(
            f"{directory}: no labelled images were found.\n{_left_out(tally)}\nGive the folder that holds "
            + (
                "one folder of images for each class."
                if kind.lower().startswith("folder")
                else "the whole download, unpacked."
            )
        )
    _write(out, folder, tally)
    classes = Counter(cells["label"] or "(no label)" for _, cells in tally.images)
    written = f"Wrote {counted(len(tally.images), 'image')} to {out}:\n{_counts(classes)}"
    return "\n".join([written, _left_out(tally), *tally.notes])


def _write(out: Path, folder: DataFolder, tally: Tally) -> None:
    # Full paths work wherever the manifest is, with or without --data; short ones only from inside.
    inside = out.parent.resolve() == folder.root.resolve()
    rows = [{**cells, "path": str(file)} for file, cells in tally.images]
    for row in rows:
        for column in row.keys() & {"path", "mask"}:
            row[column] = folder.relative(Path(row[column])) if inside else Path(row[column]).as_posix()
    header = [name for name in _COLUMNS if name in _ALWAYS or any(row.get(name) for row in rows)]
    table = [{name: row.get(name, "") for name in header} for row in rows]
    if out.exists() and not _holds(out, table):
        raise RetinaError(
            f"{out} exists, and may hold your own corrections. Delete it or choose another name."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    is_ascii = all(cell.isascii() for row in table for cell in row.values())
    write_rows(out, header, (row.values() for row in table), bom=not is_ascii)


def _holds(file: Path, table: list[dict[str, str]]) -> bool:
    try:
        return list(read_rows(file)) == table
    except (ValueError, csv.Error):
        return False


def _left_out(tally: Tally) -> str:
    return (
        f"Left out {tally.left_out.total():,}:\n{_counts(tally.left_out)}"
        if tally.left_out
        else "Left out none."
    )


def _counts(counts: Counter[str]) -> str:
    return listing([f"{count:6,}  {name}" for name, count in counts.most_common()])
