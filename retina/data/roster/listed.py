"""A roster from a sheet that lists the photographs, with or without grades."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from retina.data.columns import Roles, column_name
from retina.data.graders.grading import Grading, read_grades
from retina.data.graders.layout import find_layout, grades_of_two_eyes, known_classes
from retina.data.graders.vote import MAJORITY, NOT_GRADED, Verdict
from retina.data.labels import class_names, is_no_value
from retina.data.listing import counted
from retina.data.roster.columns import (
    eye_column,
    is_birth,
    is_date,
    patient_column,
    refuse_shared_ids,
    visit_column,
)
from retina.data.roster.dates import half_converted, iso_dates
from retina.data.roster.roster import Roster, tidy_patients, tidy_visits, with_own_columns
from retina.data.roster.spelling import side_of
from retina.data.sheet import (
    NO_PATH,
    NOT_FOUND,
    Sheet,
    forward_slashes,
    image_folder,
    locate_all,
    read_sheet,
    refuse_conflicts,
    without_footnotes,
)
from retina.errors import RetinaError

MISSING = "The file is listed in the sheet but was not found."
UNNAMED = "The sheet's row names no file."
AMBIGUOUS = "More than one file has the listed name."
CONTESTED = "The file is listed for two different patients, visits or eyes."
MISFIT = "The sheet's row does not fit its header. Look for a stray comma or quotation mark."

_ROLES = Roles(("path",), ("patient", "eye", "label"))
_WHOSE = ["patient", "visit", "eye"]
_MOST_SLIPS = 2  # so few rows show no habit of the graders


def read_roster(
    path: Path | str,
    data_dir: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    disagreement: str = MAJORITY,
) -> Roster:
    """Read a CSV, TSV or XLSX list of photographs. The arguments are those of `read_manifest`.

    A file that is listed again gets one row, unless the rows disagree on whose it is: then each of them
    stays, with a fault, so that none of those patients seems to have had all their photographs judged.
    """
    path, labels = Path(path), labels or {}
    chosen = {column_name(role): heading for role, heading in (columns or {}).items()}
    refuse_conflicts(path, "label", labels)
    sheet = without_footnotes(read_sheet(path, columns or {}, _ROLES))
    frame = _files(sheet, data_dir)
    layout = find_layout(sheet, chosen, labels, known_only=True)
    whose, used, notes = read_whose(sheet, {*chosen, *(layout.columns if layout else [])}, chosen)
    frame[_WHOSE] = whose
    frame["findings"] = ""
    if layout:
        photographs = frame["file"].where(frame["file"] != "", frame["path"]).to_dict()
        grading = read_grades(sheet, layout, photographs, labels, disagreement)
        frame["findings"], grade_notes = read_findings(grading, labels, frame["patient"])
        notes += grade_notes
    elif fault := grades_of_two_eyes(sheet):
        notes.append(f"The grades were not used: {fault}")

    # A row with neither a file nor a patient, such as one of units, is about nobody.
    listed = frame[(frame["fault"] != UNNAMED) | (frame["patient"] != "")]
    frame = _each_file_once(listed)
    left_out = list(used.values())
    if layout and layout.grader_column:
        left_out += layout.columns  # the row that is kept has only one grader's
    elif repeats := len(listed) - len(frame):
        notes.append(f"Listed again, and used once: {counted(repeats, 'row')}.")
    if (frame["file"] == "").all():
        notes.append("None of the files was found. --data names the folder that the paths start from.")
    own = [
        (heading or name, sheet.cells[name][frame.index])
        for name, heading in sheet.headings.items()
        if name not in left_out
    ]
    return with_own_columns(frame, own, notes)


def _files(sheet: Sheet, data_dir: Path | str | None) -> pd.DataFrame:
    written = sheet.cells["path"]
    paths = dict(zip(written.index, map(forward_slashes, written.tolist()), strict=True))
    files, not_located = locate_all(image_folder(sheet.path, data_dir), paths)
    reasons = {NOT_FOUND: MISSING, NO_PATH: UNNAMED}
    faults = {row: reasons.get(reason, AMBIGUOUS) for row, reason in not_located.items()}
    faults |= dict.fromkeys(sheet.misfits, MISFIT)
    return pd.DataFrame(
        {
            "path": written,
            "file": [os.path.normpath(files[row]) if row in files else "" for row in paths],
            "fault": [faults.get(row, "") for row in paths],
        },
        dtype=str,
    )


def read_whose(
    sheet: Sheet, spoken_for: set[str], chosen: Mapping[str, str]
) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """Each row's patient, visit and eye, the column used for each role, and notes."""
    cells = sheet.cells
    blank = pd.Series("", cells.index, dtype=str)
    taken = {*spoken_for, *_ROLES.essential, *_ROLES.optional}
    free = [name for name in cells if name not in taken and not is_birth(name) and (cells[name] != "").any()]

    eye = eye_column(sheet, free)
    visit = next((role for role in ("visit", "date") if role in chosen), None) or visit_column(sheet, free)
    eyes = cells[eye].map({cell: side_of(cell) for cell in cells[eye].unique()}) if eye else blank
    visits = _visits(sheet, visit) if visit else blank
    free = [name for name in free if name not in (eye, visit)]
    patient = "patient" if "patient" in chosen else patient_column(sheet, free, visits + eyes)
    patients, spelling_notes = tidy_patients(cells[patient] if patient else blank)

    roles = {"file": "path", "patient": patient, "visit": visit, "eye": eye}
    used = {role: name for role, name in roles.items() if name and name in cells}
    origins = [f"{role}s from '{sheet.headings[name]}'" for role, name in used.items()]
    notes = [f"{sheet.path.name}: Taken from its columns: {', '.join(origins)}.", *spelling_notes]
    if patient:
        refuse_shared_ids(sheet, patient, patients)
        if unknown := int((patients == "").sum()):
            notes.append(f"Without a patient id: {counted(unknown, 'row')}.")
    else:
        notes.append('No column says who the patients are. Name one with --column patient="HEADING".')
    if eye and (unread := sum(not is_no_value(cell) for cell in cells[eye][eyes == ""])):
        notes.append(
            f"The eye is not clearly left or right in {counted(unread, 'row')}. Write L, R, OS or OD."
        )
    whose = pd.DataFrame({"patient": patients, "visit": visits, "eye": eyes}, dtype=str)
    return whose, used, notes


def _visits(sheet: Sheet, column: str) -> pd.Series:
    heading = sheet.headings[column]
    if is_birth(heading):
        raise RetinaError(f"{sheet.path}: '{heading}' is a date of birth, not a visit. Name another column.")
    # The cells of a row that misfits the header may have slipped in from other columns.
    cells = sheet.cells[column].mask(sheet.cells.index.isin(list(sheet.misfits)), "")
    dates = iso_dates(cells.unique(), heading, only_dates=column == "date" or is_date(heading))
    unclear = cells[cells.isin([cell for cell, meanings in dates.items() if len(meanings) != 1])]
    if len(unclear):
        where, cell = f"{sheet.path}, row {sheet.row_number(unclear.index[0])}", unclear.iloc[0]
        if not dates[cell]:
            raise RetinaError(f"{where}: '{cell}' under '{heading}' is not a possible date. Correct it.")
        raise RetinaError(
            f"{where}: the date '{cell}' could be {' or '.join(dates[cell])}, and the other rows do not "
            f"settle it. Change the heading to '{heading} (dd/mm/yyyy)' or '{heading} (mm/dd/yyyy)', or "
            "write the dates year first, as in 2024-01-31."
        )
    if half_converted(dates):
        raise RetinaError(
            f"{sheet.path}: under '{heading}', only the dates up to the 12th of a month are stored as dates, "
            "so a spreadsheet has probably swapped their day and month. Check them, and write all of them "
            "year first, as in 2024-01-31."
        )
    return tidy_visits(cells, dates)


def read_findings(
    grading: Grading, labels: Mapping[str, str], patients: pd.Series
) -> tuple[list[str], list[str]]:
    """Each row's classes, and notes."""
    known = known_classes(labels)
    [no_finding] = class_names([grading.no_finding], labels)
    notes = [" ".join(grading.sentences(patients.to_dict()))]
    if no_finding not in known:  # the eyes with the lesion would be all that is graded
        notes.append(
            "The grades were not used, since they do not cover every lesion. If they do, add "
            f'--label "{no_finding}=normal".'
        )
        return [""] * len(grading.rows), notes

    def text(verdict: Verdict) -> str:
        names = sorted(set(class_names(list(verdict.findings), labels))) or [no_finding]
        return ";".join(names) if not verdict.cause and known.issuperset(names) else ""

    texts = {verdict: text(verdict) for verdict in {image.verdict for image in grading.rows.values()}}
    findings = ["" if image.fault else texts[image.verdict] for image in grading.rows.values()]
    images = zip(grading.rows.values(), findings, strict=True)
    if unread := sum(bool(image.fault) or not (found or image.verdict.cause) for image, found in images):
        notes.append(
            f"Grades that are unclear or contradictory, and were not used: {counted(unread, 'row')}. "
            "--label says what a code means, as in --label 0=normal or --label 2=yes."
        )
    if fault := _one_sided(grading, findings, no_finding, unread):
        return [""] * len(findings), [*notes, f"No grade was used, since {fault}"]
    return findings, notes


def _one_sided(grading: Grading, findings: list[str], no_finding: str, unread: int) -> str:
    """Why the grades would bias a prevalence, which takes the graded eyes to be like the rest. Or blank."""
    with_finding = sum(found not in ("", no_finding) for found in findings)
    if unread > max(_MOST_SLIPS, with_finding / 10):
        return (
            "those that were understood would miscount the lesions. Explain the others, as in "
            "--label AMD=drusen or --label glaucoma=other."
        )
    has_blanks = any(image.verdict.cause == NOT_GRADED for image in grading.rows.values())
    if with_finding > _MOST_SLIPS and has_blanks and no_finding not in findings:
        return (
            f"only eyes with a finding have one. Mark the others {no_finding} or, if graders ticked what "
            "they saw, add --label blank=no."
        )
    return ""


def _each_file_once(frame: pd.DataFrame) -> pd.DataFrame:
    same = frame["file"].map(os.path.normcase).where(frame["file"] != "", frame["path"])
    again = frame[same.duplicated(keep=False) & (same != "") & (frame["fault"] != MISFIT)]
    if again.empty:
        return frame
    # A blank cell contradicts nothing.
    stated = again[_WHOSE].mask(lambda cells: cells == "").groupby(same)
    differs = stated.transform("nunique") > 1
    contested = differs.any(axis=1)
    agreed = stated.transform("first").fillna("")

    frame = frame.copy()
    frame.loc[again.index[~contested], agreed.columns] = agreed[~contested]
    frame.loc[again.index[contested & (again["fault"] == "")], "fault"] = CONTESTED
    repeated = frame.loc[again.index, _WHOSE].assign(same=same).duplicated()
    return frame.drop(again.index[repeated])
