"""Manifests: the lists of images and labels that studies, training and evaluation start from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from retina.data.columns import column_name, header_score, name_columns, value_key
from retina.data.listing import counted, listing
from retina.data.locate import DataFolder, NotLocated, image_stem
from retina.data.patients import with_patients
from retina.data.public_layouts import published_file
from retina.data.table import read_table
from retina.errors import RetinaError

_FIRST_COLUMNS = ["path", "file", "label", "patient", "source"]
_BUILT_IN_CLASSES = ("normal", "exudates", "drusen")
# What people and programs write for "not graded". As a class it would be learned and reported.
_NO_LABEL = {"", "na", "n/a", "nan", "null", "?", "-", "#n/a", "#ref!", "#value!", "#name?"}
_MANY_ROWS = 50
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|count)\b[\s:=\d]*", re.I)
_SWALLOWED_ROW = re.compile(r"\n.*\.(jpe?g|png|tiff?|dcm|bmp|ppm)[,;\t|]", re.I)


@dataclass(frozen=True)
class Inspection:
    """A manifest with its faults. `file` is blank where the image was not found."""

    frame: pd.DataFrame
    problems: list[str]  # one for each faulty row
    remedy: str
    rows: list[int]  # the position in `frame` of each problem
    notes: list[str]  # what was assumed in reading it


def read_manifest(
    path: Path | str,
    data_dir: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or XLSX manifest, or raise one error that lists every faulty row.

    `data_dir` is the folder that paths are relative to (default: the manifest's own). `columns` maps our
    column names to the sheet's headings, and `labels` maps the sheet's label values to class names.

    Every cell of the result is text: `path` as written, `file` where it was found, `label`, `patient` and
    `source` (blank if unknown), then the other columns. With `mask` comes `mask_file`, blank if not found.
    """
    found = inspect_manifest(path, data_dir, columns, labels)
    if len(found.frame) > _MANY_ROWS and (found.frame["file"] == "").all():
        raise RetinaError(
            f"{path}: none of its {len(found.frame):,} images was found.\n"
            f"{listing(found.problems, 5)}\n{found.remedy}"
        )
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
) -> Inspection:
    """As `read_manifest`, but faults in single rows are returned instead of raised."""
    path = Path(path)
    frame, faults = _read_cells(path, columns or {})
    folder = DataFolder(path.parent if data_dir is None else Path(data_dir))
    if not folder.root.is_dir():
        raise RetinaError(f"{data_dir}: there is no such folder. Give --data the folder with the images.")

    written_labels = frame["label"]
    frame["label"] = _class_names(written_labels, labels or {})
    for row, written in written_labels[frame["label"] == ""].items():
        faults[row].append(f"no label ('{written}' is not a class)" if written else "no label")
    frame["source"] = _one_spelling(frame["source"])
    if "eye" in frame:
        frame["eye"] = _one_spelling(frame["eye"])

    frame["path"] = [_forward_slashes(written) for written in frame["path"]]
    frame, how = with_patients(frame)
    files, not_located = _locate_all(folder, frame["path"].to_dict())
    frame["file"] = [files.get(row, "") for row in frame.index]
    for row, fault in not_located.items():
        faults[row].append(fault)
    if "mask" in frame:
        # No study needs a mask, and HEI-MED publishes none as an image, so a missing one is not a fault.
        masks, _ = _locate_each(frame["mask"].map(_forward_slashes).to_dict(), partial(_find, folder))
        frame["mask_file"] = [masks.get(row, "") for row in frame.index]

    problems = [
        f"row {row}, {frame.at[row, 'path'][:200] or '(blank)'}: {'; '.join(faults[row])}"
        for row in sorted(faults)
    ]
    where = f"Images were looked for in {folder.root}; --data names another folder. " if not_located else ""
    remedy = f"{where}Correct these rows or delete them." if files else where.strip()
    others = [name for name in frame if name not in _FIRST_COLUMNS]
    positions = frame.index.get_indexer(sorted(faults)).tolist()
    frame = frame[_FIRST_COLUMNS + others].reset_index(drop=True)
    return Inspection(frame, problems, remedy, positions, [f"{path.name}: {how}"] if how else [])


def manifest_names(paths: Sequence[Path]) -> list[str]:
    """Each one's name, with no more of its path than tells it from the others, since results get shared."""
    files = [path.parent.resolve() / path.name for path in paths]
    names = []
    for file in files:
        others = set(files) - {file}
        depths = range(1, len(file.parts) + 1)
        depth = next(n for n in depths if all(other.parts[-n:] != file.parts[-n:] for other in others))
        keep_suffix = any(other.stem == file.stem and other.suffix != file.suffix for other in others)
        names.append("/".join([*file.parts[-depth:-1], file.name if keep_suffix else file.stem]))
    return names


def combine(manifests: Sequence[tuple[Path, pd.DataFrame]]) -> pd.DataFrame:
    """Several manifests as one. An id that occurs in two of them is one patient."""
    if len(manifests) == 1:
        return manifests[0][1]
    names = manifest_names([path for path, _ in manifests])
    frames = [
        frame.assign(source=frame["source"].replace("", name))
        for name, (_, frame) in zip(names, manifests, strict=True)
    ]
    frame = pd.concat(frames, ignore_index=True).fillna("")
    return frame.assign(label=_one_spelling(frame["label"]), source=_one_spelling(frame["source"]))


def _read_cells(path: Path, columns: Mapping[str, str]) -> tuple[pd.DataFrame, defaultdict[int, list[str]]]:
    """The named columns, indexed by the user's row numbers, and the rows that do not fit the header."""
    if path.is_dir():
        raise RetinaError(
            f"{path} is a folder. Give a manifest: a CSV, TSV or XLSX list of images and labels. "
            "`retina manifest folders` makes one from a folder for each class."
        )
    if path.suffix.lower() == ".toml":
        raise RetinaError(f"{path} is a config. Give the manifest that it names.")
    columns = {column_name(role): heading for role, heading in columns.items()}
    table = read_table(path, lambda row: header_score(row, columns))
    names = name_columns(path, table.header, columns)
    paths = slice(names.index("path"), names.index("path") + 1)
    # Sorting a sheet can move its header down among the rows; a line of totals is no image.
    rows = [row for row in table.above if image_stem("".join(row[1][paths]))]
    rows += [row for row in table.rows if not _is_total(row[1], "".join(row[1][paths]))]
    if not rows:
        raise RetinaError(f"{path}: there are no rows under the header. Add one row for each image.")

    width = len(names)
    faults = defaultdict(list)
    for row, cells in rows:
        if any(cells[width:]):
            faults[row].append("more cells than the header has; put quotation marks around text with commas")
        if any("\n" in cell and _SWALLOWED_ROW.search(cell) for cell in cells):
            faults[row].append("a stray quotation mark joins the following rows to this one")
    frame = pd.DataFrame(
        [cells[:width] + [""] * (width - len(cells)) for _, cells in rows],
        index=[row for row, _ in rows],
        columns=names,
    )
    unused = [name for name, heading in zip(names, table.header, strict=True) if not heading]
    frame = frame.drop(columns=[name for name in unused if (frame[name] == "").all()])
    return frame.assign(**{name: "" for name in _FIRST_COLUMNS if name not in frame}), faults


def _is_total(cells: list[str], written_path: str) -> bool:
    first = next(filter(None, cells))
    return bool(_TOTAL.fullmatch(first)) and (written_path in ("", first) or written_path.isdigit())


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


def _find(folder: DataFolder, written: str) -> Path | None:
    return folder.find(written) or published_file(folder, written)


def _locate_all(folder: DataFolder, paths: dict[int, str]) -> tuple[dict[int, str], dict[int, str]]:
    """By row: the files that were found, and why each of the others was not."""
    files, faults = _locate_each(paths, partial(_find, folder))
    # A sheet of bare names, none of them at the top of the folder, can only mean the folders below it.
    if not files and not any("/" in written for written in paths.values()):
        return _locate_each(paths, folder.find_below)
    return files, faults


def _locate_each(
    paths: dict[int, str], find: Callable[[str], Path | None]
) -> tuple[dict[int, str], dict[int, str]]:
    files, faults = {}, {}
    for row, written in paths.items():
        try:
            if written and (file := find(written)):
                files[row] = str(file)
            else:
                faults[row] = "file not found" if written else "no path"
        except NotLocated as fault:
            faults[row] = str(fault)
    return files, faults
