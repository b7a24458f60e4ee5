"""Manifests: the lists of images and labels that studies, training and evaluation start from."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from retina.data.columns import column_name, header_score, name_columns, value_key
from retina.data.labels import class_names, how_to_leave_out, one_spelling, to_leave_out
from retina.data.listing import counted, listing
from retina.data.locate import DataFolder, NotLocated, image_stem
from retina.data.patients.infer import across_manifests, spelling_notes, with_patients
from retina.data.public_layouts import published_file
from retina.data.table import read_table
from retina.errors import RetinaError

_FIRST_COLUMNS = ["path", "file", "label", "patient", "source"]
_MANY_ROWS = 50
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|count)\b[\s:=\d]*", re.I)
_SWALLOWED_ROW = re.compile(r"\n.*\.(jpe?g|png|tiff?|dcm|bmp|ppm)[,;\t|]", re.I)


@dataclass(frozen=True)
class Inspection:
    """A manifest with its faults. `file` is blank where the image was not found."""

    frame: pd.DataFrame
    written_labels: list[str]  # of each row, before they became class names
    left_out: pd.Series  # whether `leave_out` names the row, which then has no faults
    problems: list[str]  # one for each faulty row
    remedy: str
    rows: list[int]  # the position in `frame` of each problem
    notes: list[str]  # where the patients came from, and what was left out

    @property
    def kept(self) -> pd.DataFrame:
        return self.frame[~self.left_out].reset_index(drop=True)


def read_manifest(
    path: Path | str,
    data_dir: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    leave_out: Sequence[str] = (),
    *,
    tell: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or XLSX manifest, or raise one error that lists every faulty row.

    `data_dir` is the folder that paths are relative to (default: the manifest's own). `columns` maps our
    column names to the sheet's headings, and `labels` maps the sheet's label values to class names. Rows with
    a label in `leave_out` are dropped. `tell` is given each sentence that the user should see.

    Every cell of the result is text: `path` as written, `file` where it was found, `label`, `patient` and
    `source` (blank if unknown), then the other columns. With `mask` comes `mask_file`, blank if not found.
    """
    found = inspect_manifest(path, data_dir, columns, labels, leave_out)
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
    if tell:
        tell("\n".join(found.notes + spelling_notes(found.kept["patient"])))
    return found.kept


def inspect_manifest(
    path: Path | str,
    data_dir: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    leave_out: Sequence[str] = (),
) -> Inspection:
    """As `read_manifest`, but faults in single rows are returned instead of raised."""
    path, columns, labels = Path(path), columns or {}, labels or {}
    _refuse_conflicts(path, "column", columns)
    _refuse_conflicts(path, "label", labels)
    frame, faults, patient_heading = _read_cells(path, columns)
    folder = DataFolder(path.parent if data_dir is None else Path(data_dir))
    if not folder.root.is_dir():
        raise RetinaError(f"{data_dir}: there is no such folder. Give --data the folder with the images.")

    written_labels = frame["label"]
    frame["label"] = class_names(list(written_labels), labels)
    left_out = pd.Series(to_leave_out(list(written_labels), list(frame["label"]), leave_out), frame.index)
    if left_out.all():
        raise RetinaError(f"{path}: every row has a label that is to be left out. Leave out fewer labels.")
    unlabelled = written_labels[(frame["label"] == "") & ~left_out]
    for row, written in unlabelled.items():
        faults[row].append(f"no label ('{written}' is not a class)" if written else "no label")
    frame["source"] = one_spelling(frame["source"])
    if "eye" in frame:
        frame["eye"] = one_spelling(frame["eye"])

    frame["path"] = [_forward_slashes(written) for written in frame["path"]]
    frame, patients_note = with_patients(frame, patient_heading, chosen=names_patient(columns))
    files, not_located = _locate_all(folder, frame["path"][~left_out].to_dict())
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
    remedies = []
    if not_located:
        remedies.append(f"Images were looked for in {folder.root}; --data names another folder.")
    if files:
        remedies.append("Correct these rows or delete them.")
    if len(unlabelled) == len(frame):
        remedies.append("No row has a class: fill in the labels, or name their column.")
    elif not_graded := [label for row, label in unlabelled.items() if label or row in files]:
        remedies.append(how_to_leave_out(not_graded))
    notes = [f"{path.name}: {patients_note}"]
    if leave_out:
        notes.append(f"{path.name}: Left out for their label: {counted(int(left_out.sum()), 'row')}.")
    others = [name for name in frame if name not in _FIRST_COLUMNS]
    return Inspection(
        frame[_FIRST_COLUMNS + others].reset_index(drop=True),
        list(written_labels),
        left_out.reset_index(drop=True),
        problems,
        " ".join(remedies),
        frame.index.get_indexer(sorted(faults)).tolist(),
        notes,
    )


def names_patient(columns: Mapping[str, str]) -> bool:
    """Whether the user has said which column is the patient's."""
    return "patient" in map(column_name, columns)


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


def combine(
    manifests: Sequence[tuple[Path, pd.DataFrame]], *, patient_chosen: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """Several manifests as one, and notes on who was taken for one person. An id in two is one patient."""
    if len(manifests) == 1:
        return manifests[0][1], spelling_notes(manifests[0][1]["patient"])
    names = manifest_names([path for path, _ in manifests])
    frames = [
        frame.assign(source=frame["source"].replace("", name))
        for name, (_, frame) in zip(names, manifests, strict=True)
    ]
    frame = pd.concat(frames, ignore_index=True).fillna("")
    frame = frame.assign(label=one_spelling(frame["label"]), source=one_spelling(frame["source"]))
    frame, notes = across_manifests(frame, chosen=patient_chosen)
    return frame, notes + spelling_notes(frame["patient"])


def _read_cells(
    path: Path, columns: Mapping[str, str]
) -> tuple[pd.DataFrame, defaultdict[int, list[str]], str]:
    """The named columns by the user's row numbers, rows that misfit the header, and the patients' heading."""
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
    frame = frame.assign(**{name: "" for name in _FIRST_COLUMNS if name not in frame})
    return frame, faults, table.header[names.index("patient")] if "patient" in names else ""


def _is_total(cells: list[str], written_path: str) -> bool:
    first = next(filter(None, cells))
    return bool(_TOTAL.fullmatch(first)) and (written_path in ("", first) or written_path.isdigit())


def _refuse_conflicts(path: Path, kind: str, given: Mapping[str, str]) -> None:
    """Two spellings of one key, such as `1` and `1.0`, must not be given different meanings."""
    meanings: dict[str, str] = {}
    for key, value in given.items():
        earlier = meanings.setdefault(value_key(str(key)), value)
        if value_key(earlier) != value_key(value):
            raise RetinaError(
                f"{path}: the {kind} '{key}' is given as both '{earlier}' and '{value}'. Keep one of them."
            )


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
