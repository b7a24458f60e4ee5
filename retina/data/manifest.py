"""Manifests: the lists of images and labels that studies, training and evaluation start from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from retina.data.by_content import CONTENT_COLUMNS, locate_by_content
from retina.data.columns import MANIFEST_ROLES, column_name, no_column
from retina.data.graders.grading import Grading, read_grades
from retina.data.graders.labelling import Labelled, labelled_rows
from retina.data.graders.layout import find_layout, grades_of_two_eyes
from retina.data.graders.vote import MAJORITY
from retina.data.labels import class_names, how_to_leave_out, one_spelling, to_leave_out
from retina.data.listing import counted, listing
from retina.data.locate import DataFolder
from retina.data.patients.infer import across_manifests, known_ids, spelling_notes, with_patients
from retina.data.sheet import (
    Sheet,
    find_file,
    forward_slashes,
    image_folder,
    locate_all,
    locate_each,
    read_sheet,
    refuse_conflicts,
    without_footnotes,
)
from retina.errors import RetinaError

_FIRST_COLUMNS = ["path", "file", "label", "patient", "source"]
_MANY_ROWS = 50
_UNWANTED = "with a label to leave out"


@dataclass(frozen=True)
class Inspection:
    """A manifest with its faults. `file` is blank where the image was not found."""

    frame: pd.DataFrame
    written_labels: list[str]  # of each row, before they became class names
    causes: pd.Series  # why each row is left out, and then has no faults; blank if it is not
    problems: list[str]  # one for each faulty row
    remedy: str
    rows: list[int]  # the position in `frame` of each problem
    reading_notes: list[str]  # where the patients came from, and what `leave_out` did
    grading: Grading | None
    row_numbers: pd.Index  # those of the sheet's cells

    @property
    def left_out(self) -> pd.Series:
        return self.causes != ""

    @property
    def notes(self) -> list[str]:
        return self.notes_on(pd.Series(True, self.frame.index))

    def notes_on(self, chosen: pd.Series) -> list[str]:
        """The graders' agreement is that on the `chosen` rows."""
        if not self.grading:
            return self.reading_notes
        sentences = self.grading.sentences(
            self.frame["patient"].set_axis(self.row_numbers)[chosen.to_numpy()].to_dict()
        )
        if set_aside := _by_cause(self.causes[chosen & (self.causes != _UNWANTED)]):
            sentences.append(f"Left out for their grades: {set_aside}.")
        return [*self.reading_notes, f"{self.grading.sheet.path.name}: {' '.join(sentences)}"]

    @property
    def disputed(self) -> list[bool]:
        """Whether each row's graders disagree, with no adjudicated grade to settle it."""
        if not self.grading:
            return [False] * len(self.frame)
        images = (self.grading.rows[row] for row in self.row_numbers)
        return [image.disputed and not image.adjudicated for image in images]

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
    disagreement: str = MAJORITY,
    tell: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or XLSX manifest, or raise one error that lists every faulty row.

    `data_dir` is the folder that paths are relative to (default: the manifest's own). `columns` maps our
    column names to the sheet's headings, and `labels` maps the sheet's label values to class names. Rows with
    a label in `leave_out` are dropped. `tell` is given each sentence that the user should see.
    Of a graders' sheet, the images with no single class are dropped too; `disagreement` is one of
    `graders.vote.RULES`, or the grader who decides.

    Every cell of the result is text: `path` as written, `file` where it was found, `label`, `patient` and
    `source` (blank if unknown), then the other columns. With `mask` comes `mask_file`, blank if not found.
    """
    found = inspect_manifest(path, data_dir, columns, labels, leave_out, disagreement)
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
    disagreement: str = MAJORITY,
) -> Inspection:
    """As `read_manifest`, but faults in single rows are returned instead of raised."""
    path, columns, labels = Path(path), columns or {}, labels or {}
    refuse_conflicts(path, "label", labels)
    sheet = read_sheet(path, columns, MANIFEST_ROLES)
    folder = image_folder(path, data_dir)
    grading, (cells, causes, grade_faults) = _grades(sheet, folder, columns, labels, disagreement)
    frame = cells.assign(**{name: "" for name in _FIRST_COLUMNS if name not in cells})
    faults = defaultdict(list, (grading.sheet if grading else sheet).misfits)

    written_labels = frame["label"]
    frame["label"] = class_names(list(written_labels), labels)
    unwanted = to_leave_out(list(written_labels), list(frame["label"]), leave_out)
    causes = causes.mask((causes == "") & pd.Series(unwanted, frame.index), _UNWANTED)
    left_out = causes != ""
    if (causes == _UNWANTED).all():
        raise RetinaError(f"{path}: every row has a label that is to be left out. Leave out fewer labels.")
    if left_out.all():
        raise RetinaError(
            f"{path}: no image has a grade that can be used ({_by_cause(causes)}). Fill them in."
        )
    grade_faults = {row: fault for row, fault in grade_faults.items() if not left_out[row]}
    for row, fault in grade_faults.items():
        faults[row].append(fault)
    at_fault = frame.index.isin(list(grade_faults))
    frame["label"] = frame["label"].mask(at_fault, "")
    unlabelled = written_labels[(frame["label"] == "") & ~left_out & ~at_fault]
    for row, written in unlabelled.items():
        faults[row].append(f"no label ('{written}' is not a class)" if written else "no label")
    frame["source"] = one_spelling(frame["source"])
    if "eye" in frame:
        frame["eye"] = one_spelling(frame["eye"])

    frame["path"] = [forward_slashes(written) for written in frame["path"]]
    contents = None
    if set(CONTENT_COLUMNS) <= set(frame):
        contents = frame.loc[~left_out & (frame["content"] != ""), ["path", *CONTENT_COLUMNS]]
        frame = frame.drop(columns=CONTENT_COLUMNS)
    grade_columns = [name for name in grading.layout.columns if name != "label"] if grading else []
    identified, patients_note = with_patients(
        frame.drop(columns=grade_columns), sheet.headings.get("patient", ""), chosen=names_patient(columns)
    )
    frame["patient"] = identified["patient"]
    if sheet.is_split and (unknown := known_ids(frame["patient"]) == "").any():
        frame.loc[unknown, "patient"] = [
            f"{path.stem} row {sheet.row_number(row)}" for row in frame.index[unknown]
        ]
        patients_note += " The two eyes of a row were taken for one patient's."
    if "gradable" in grade_columns:  # a study has a column of that name, and reports it as a subgroup
        frame = frame.drop(columns="gradable")
    files, not_located = _locate(path, folder, frame["path"][~left_out], contents)
    frame["file"] = [files.get(row, "") for row in frame.index]
    for row, fault in not_located.items():
        faults[row].append(fault)
    if "mask" in frame:
        # No study needs a mask, and HEI-MED publishes none as an image, so a missing one is not a fault.
        masks, _ = locate_each(frame["mask"].map(forward_slashes).to_dict(), partial(find_file, folder))
        frame["mask_file"] = [masks.get(row, "") for row in frame.index]

    problems = [
        f"row {sheet.row_number(row)}, {frame.at[row, 'path'][:200] or '(blank)'}: {'; '.join(faults[row])}"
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
    if grading and (unclear := next(filter(None, (grading.rows[row].unclear for row in grade_faults)), "")):
        remedies.append(
            f'Explain a code with --label "{unclear[:40]}=yes", =no or =CG (in a config, under `labels`).'
        )
    notes = [f"{path.name}: {patients_note}"]
    if leave_out:
        notes.append(
            f"{path.name}: Left out for their label: {counted(int((causes == _UNWANTED).sum()), 'row')}."
        )
    others = [name for name in frame if name not in _FIRST_COLUMNS]
    return Inspection(
        frame[_FIRST_COLUMNS + others].reset_index(drop=True),
        list(written_labels),
        causes.reset_index(drop=True),
        problems,
        " ".join(remedies),
        frame.index.get_indexer(sorted(faults)).tolist(),
        notes,
        grading,
        frame.index,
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


def _grades(
    sheet: Sheet, folder: DataFolder, columns: Mapping[str, str], labels: Mapping[str, str], rule: str
) -> tuple[Grading | None, Labelled]:
    if layout := find_layout(sheet, set(map(column_name, columns)), labels):
        sheet = without_footnotes(sheet)
        paths = sheet.cells["path"].map(forward_slashes).to_dict()
        photographs = paths | locate_all(folder, paths)[0]
        if set(CONTENT_COLUMNS) <= set(sheet.cells):
            photographs = _by_content(photographs, sheet.cells["content"].to_dict())
        grading = read_grades(sheet, layout, photographs, labels, rule)
        return grading, labelled_rows(grading, photographs, labels)
    if "label" not in sheet.cells:
        if fault := grades_of_two_eyes(sheet):
            raise RetinaError(f"{sheet.path}: {fault}")
        raise RetinaError(
            f"{no_column(sheet.path, list(sheet.headings.values()), 'label', 'label')} "
            "Yes/no columns headed Drusen and Exudates will also do."
        )
    return None, Labelled(sheet.cells, pd.Series("", sheet.cells.index, dtype=str), {})


def _by_content(names: dict[int, str], contents: dict[int, str]) -> dict[int, str]:
    """Two screenings' grades may share a name. A row added by hand has no content, and goes by its name."""
    contents_of = defaultdict(set)
    for row, content in contents.items():
        if content:
            contents_of[names[row]].add(content)
    only_content = {name: found.pop() for name, found in contents_of.items() if len(found) == 1}
    return {row: contents[row] or only_content.get(name, name) for row, name in names.items()}


def _locate(
    manifest: Path, folder: DataFolder, paths: pd.Series, contents: pd.DataFrame | None
) -> tuple[dict[int, str], dict[int, str]]:
    """A row that names its content is never given a file that holds another."""
    if contents is None:
        return locate_all(folder, paths.to_dict())
    files, faults = locate_all(folder, paths.drop(contents.index).to_dict())
    found, missing = locate_by_content(manifest, folder.root, contents.itertuples())
    return files | found, faults | missing


def _by_cause(causes: pd.Series) -> str:
    counts = Counter(filter(None, causes))
    return ", ".join(f"{counted(count, 'image')} {cause}" for cause, count in sorted(counts.items()))
