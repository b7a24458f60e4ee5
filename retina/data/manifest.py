"""Manifests: the lists of images and labels that studies, training and evaluation start from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from retina.data.columns import column_name, header_score, name_columns
from retina.data.downloads import published_file
from retina.data.listing import counted, listing
from retina.data.locate import DataFolder, NotLocated
from retina.data.table import read_table
from retina.errors import RetinaError

__all__ = ["Inspection", "column_name", "combine", "inspect_manifest", "read_manifest"]

_FIRST_COLUMNS = ["path", "file", "label", "patient", "source"]
_BUILT_IN_CLASSES = ("normal", "exudates", "drusen")
# What people and programs write for "not graded". As a class it would be learned and reported.
_NO_LABEL = {"", "na", "n/a", "nan", "null", "?", "-", "#n/a", "#ref!", "#value!", "#name?"}
_SWALLOWED_ROW = re.compile(r"\n.*\.(jpe?g|png|tiff?|dcm|bmp|ppm)[,;\t|]", re.I)


@dataclass(frozen=True)
class Inspection:
    """A manifest with its faults. `file` is blank where the image was not found."""

    frame: pd.DataFrame
    problems: list[str]  # one for each faulty row
    remedy: str


def read_manifest(
    path: Path | str,
    data_dir: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    *,
    allow_unlabelled: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV or XLSX manifest, or raise one error that lists every faulty row.

    `data_dir` is the folder that paths are relative to (default: the manifest's own). `columns` maps our
    column names to the sheet's headings, and `labels` maps the sheet's label values to class names.

    Every cell of the result is text: `path` as written, `file` where it was found, `label`, `patient` and
    `source` (blank if unknown), then the other columns. With `mask` comes `mask_file`, blank if not found.
    """
    found = inspect_manifest(path, data_dir, columns, labels, allow_unlabelled=allow_unlabelled)
    if found.problems:
        raise RetinaError(
            f"{path}: {len(found.problems):,} of {counted(len(found.frame), 'row')} cannot be used.\n"
            f"{listing(found.problems)}\n{found.remedy}"
        )
    return found.frame


def inspect_manifest(
    path: Path | str,
    data_dir: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    *,
    allow_unlabelled: bool = False,
) -> Inspection:
    """As `read_manifest`, but faults in single rows are returned instead of raised."""
    path = Path(path)
    frame, faults = _read_cells(path, columns or {}, ["path"] if allow_unlabelled else ["path", "label"])
    folder = DataFolder(path.parent if data_dir is None else Path(data_dir))
    if not folder.root.is_dir():
        raise RetinaError(f"{data_dir}: there is no such folder. Give --data the folder with the images.")

    written_labels = frame["label"]
    frame["label"] = _class_names(written_labels, labels or {})
    if not allow_unlabelled:
        for row, written in written_labels[frame["label"] == ""].items():
            faults[row].append(f"no label ('{written}' is not a class)" if written else "no label")
    frame["source"] = _one_spelling(frame["source"])
    if "eye" in frame:
        frame["eye"] = _one_spelling(frame["eye"])

    frame["path"] = [_forward_slashes(written) for written in frame["path"]]
    files = dict.fromkeys(frame.index, "")
    for row, written in frame["path"].items():
        try:
            files[row] = _locate(folder, written)
        except NotLocated as fault:
            faults[row].append(str(fault))
    frame["file"] = list(files.values())
    if "mask" in frame:
        frame["mask_file"] = [_locate_mask(folder, written) for written in frame["mask"]]

    problems = [
        f"row {row}, {frame.at[row, 'path'][:200] or '(blank)'}: {'; '.join(faults[row])}"
        for row in sorted(faults)
    ]
    remedy = "Correct these rows or delete them."
    if not all(files.values()):
        remedy += f" Images were looked for in {folder.root}; --data names another folder."
    others = [name for name in frame if name not in _FIRST_COLUMNS]
    return Inspection(frame[_FIRST_COLUMNS + others].reset_index(drop=True), problems, remedy)


def combine(manifests: Sequence[tuple[Path, pd.DataFrame]]) -> pd.DataFrame:
    """Several manifests as one. An id that occurs in two of them is one patient."""
    if len(manifests) == 1:
        return manifests[0][1]
    stems = Counter(path.stem for path, _ in manifests)
    frames = [
        frame.assign(source=frame["source"].replace("", path.stem if stems[path.stem] == 1 else str(path)))
        for path, frame in manifests
    ]
    frame = pd.concat(frames, ignore_index=True).fillna("")
    return frame.assign(label=_one_spelling(frame["label"]), source=_one_spelling(frame["source"]))


def _read_cells(
    path: Path, columns: Mapping[str, str], required: list[str]
) -> tuple[pd.DataFrame, defaultdict[int, list[str]]]:
    """The named columns, indexed by the user's row numbers, and the rows that do not fit the header."""
    columns = {column_name(role): heading for role, heading in columns.items()}
    table = read_table(path, lambda row: header_score(row, columns))
    names = name_columns(path, table.header, columns, required)
    if not table.rows:
        raise RetinaError(f"{path}: there are no rows under the header. Add one row for each image.")

    width = len(names)
    faults = defaultdict(list)
    for row, cells in table.rows:
        if any(cells[width:]):
            faults[row].append("more cells than the header has; put quotation marks around text with commas")
        if any("\n" in cell and _SWALLOWED_ROW.search(cell) for cell in cells):
            faults[row].append("a stray quotation mark joins the following rows to this one")
    frame = pd.DataFrame(
        [cells[:width] + [""] * (width - len(cells)) for _, cells in table.rows],
        index=[row for row, _ in table.rows],
        columns=names,
    )
    unused = [name for name, heading in zip(names, table.header, strict=True) if not heading]
    frame = frame.drop(columns=[name for name in unused if (frame[name] == "").all()])
    return frame.assign(**{name: "" for name in _FIRST_COLUMNS if name not in frame}), faults


def value_key(value: str) -> str:
    """What two spellings of one value share. Programs write the grade 1 as 1.0 in a column with gaps."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", column_name(value))


def _one_spelling(values: Iterable[str]) -> list[str]:
    """Values that differ only in letter case or spacing, all in their commonest spelling."""
    spaced = [" ".join(value.split()) for value in values]
    counts = Counter(spaced)
    commonest = {value_key(value): value for value in sorted(counts, key=lambda v: (counts[v], v))}
    spelling = {value: commonest[value_key(value)] for value in counts}
    return [spelling[value] for value in spaced]


def _class_names(written: Iterable[str], labels: Mapping[str, str]) -> list[str]:
    names = dict.fromkeys(_NO_LABEL, "") | {name: name for name in _BUILT_IN_CLASSES}
    names |= {value_key(name): name for name in labels.values()}
    names |= {value_key(str(value)): name for value, name in labels.items()}
    return _one_spelling(names.get(value_key(value), value) for value in written)


def _forward_slashes(written: str) -> str:
    # Windows' "Copy as path" adds the quotation marks.
    return written.strip('"').replace("\\", "/")


def _locate(folder: DataFolder, written: str) -> str:
    if not written:
        raise NotLocated("no path")
    if file := folder.find(written) or published_file(folder, written):
        return str(file)
    raise NotLocated("file not found")


def _locate_mask(folder: DataFolder, written: str) -> str:
    """No study needs a mask, and HEI-MED publishes none as an image, so a missing one is not a fault."""
    with suppress(NotLocated):
        return _locate(folder, _forward_slashes(written))
    return ""
