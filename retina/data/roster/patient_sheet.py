"""What a sheet with a row for each patient adds to a roster that was read from the files' paths."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from retina.data.columns import Roles, column_name, columns_for
from retina.data.graders.grading import read_grades
from retina.data.graders.layout import find_layout
from retina.data.graders.vote import MAJORITY
from retina.data.listing import counted
from retina.data.roster.columns import heads_patients
from retina.data.roster.listed import MISFIT, read_findings, read_whose
from retina.data.roster.roster import Roster, with_own_columns
from retina.data.roster.spelling import usual_spellings
from retina.data.sheet import Sheet, read_sheet, refuse_conflicts
from retina.errors import RetinaError

_ROLES = Roles((), ("path", "patient", "eye", "label"))
_NAME_IT = 'Name the column that holds the ids in the paths, with --column patient="HEADING".'

_Whose = tuple[str, str, str]  # patient, visit and eye, each blank if it is not known


def with_patient_sheet(
    roster: Roster,
    path: Path | str,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    disagreement: str = MAJORITY,
) -> Roster:
    """The sheet may also have a row for each visit or eye. The arguments are those of `read_roster`."""
    path, labels = Path(path), labels or {}
    chosen = {column_name(role): heading for role, heading in (columns or {}).items()}
    refuse_conflicts(path, "label", labels)
    if (roster.frame["patient"] == "").all():
        raise RetinaError(f"The pattern gives no patient to look up in {path}. Put {{patient}} in it.")
    sheet = _read(path, chosen)
    layout = find_layout(sheet, chosen, labels, known_only=True)
    whose, used, notes = read_whose(sheet, {*chosen, *(layout.columns if layout else [])}, chosen)
    if "patient" not in used:
        raise RetinaError(f"{path}: no column says who the patients are. {_NAME_IT}")

    photographs, rows = _spelt_alike(roster.frame, whose)
    rows_of: dict[str, dict[int, _Whose]] = defaultdict(dict)
    for row, (patient, visit, eye) in rows.items():
        if patient:
            rows_of[patient][row] = patient, visit, eye
    photographed = {patient for patient, _, _ in photographs if patient}
    if photographed.isdisjoint(rows_of):
        heading = sheet.headings[used["patient"]]
        raise RetinaError(f"{path}: no id under '{heading}' is one that the pattern found. {_NAME_IT}")
    if missing := photographed - set(rows_of):
        notes.append(f"Photographed, but not in the sheet: {counted(len(missing), 'patient')}.")
    if missing := set(rows_of) - photographed:
        notes.append(f"In the sheet, but not photographed: {counted(len(missing), 'patient')}.")

    if unlisted := _visits_not_listed(photographs, rows.values()):
        notes.append(
            f"At a visit that the sheet does not have for that patient: {counted(unlisted, 'photograph')}. "
            "Check that the sheet and the paths name the visits alike."
        )

    frame = roster.frame
    if layout and "eye" in used:
        eyes = {
            row: f"{patient}\n{visit}\n{eye}" if patient and eye else ""
            for row, (patient, visit, eye) in rows.items()
        }
        grading = read_grades(sheet, layout, eyes, labels, disagreement)
        findings, grade_notes = read_findings(grading, labels, whose["patient"])
        graded = {rows[row]: found for row, found in zip(rows, findings, strict=True) if eyes[row]}
        frame = frame.assign(findings=_findings_of(photographs, graded))
        given = counted(int((frame["findings"] != "").sum()), "photograph")
        notes += [*grade_notes, f"Given a grade, for having the same patient, visit and eye: {given}."]
    elif layout:
        notes.append("The grades do not say which eye they are of, so they are only copied.")

    own = [(name, frame[name]) for name in roster.own_columns]
    left_out = {used["patient"], used.get("eye"), *(layout.columns if layout and "eye" in used else [])}
    for name in sheet.cells.columns.difference(list(filter(None, left_out)), sort=False):
        cells = _cells_of(photographs, rows_of, sheet.cells[name].to_dict())
        own.append((sheet.headings[name] or name, pd.Series(cells, frame.index, dtype=str)))
    return with_own_columns(frame, own, roster.notes + notes)


def _read(path: Path, chosen: Mapping[str, str]) -> Sheet:
    def header_score(row: list[str]) -> int:
        if not (columns_for(row, "patient", chosen) or any(map(heads_patients, row))):
            return 0
        return 2 if sum(map(bool, row)) > 1 else 1  # `Patients` alone is a title

    sheet = read_sheet(path, chosen, _ROLES, header_score)
    if "path" in sheet.cells:
        raise RetinaError(
            f"{path} lists photographs, under '{sheet.headings['path']}', so it and --pattern would both say "
            "whose they are. Leave out --pattern, or give a sheet of patients without that column."
        )
    if sheet.misfits:
        raise RetinaError(f"{path}, row {sheet.row_number(min(sheet.misfits))}: {MISFIT}")
    return sheet


def _spelt_alike(photographs: pd.DataFrame, rows: pd.DataFrame) -> tuple[list[_Whose], dict[int, _Whose]]:
    """Whose each photograph and each row is, with one spelling for 007 in a path and 7 in the sheet."""
    usual = {name: usual_spellings([*photographs[name], *rows[name]]) for name in ("patient", "visit")}

    def spelt(frame: pd.DataFrame) -> list[_Whose]:
        patients, visits = (frame[name].map(spellings) for name, spellings in usual.items())
        return list(zip(patients, visits, frame["eye"], strict=True))

    return spelt(photographs), dict(zip(rows.index, spelt(rows), strict=True))


def _cells_of(
    photographs: list[_Whose], rows_of: Mapping[str, Mapping[int, _Whose]], column: Mapping[int, str]
) -> list[str]:
    """A column in which no patient has two values, such as sex, holds for all of their photographs."""

    def values(rows: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(filter(None, (column[row] for row in rows))))

    def fit(first: _Whose, second: _Whose) -> bool:
        return all(one == other or not (one and other) for one, other in zip(first, second, strict=True))

    is_constant = all(len(values(rows)) <= 1 for rows in rows_of.values())
    return [
        "; ".join(
            values(row for row, each in rows_of.get(own[0], {}).items() if is_constant or fit(each, own))
        )
        for own in photographs
    ]


def _findings_of(photographs: list[_Whose], graded: Mapping[_Whose, str]) -> list[str]:
    """Where one side names no visit, a grade is taken only if the patient has one visit on each side."""
    photographed, listed = _visits_by_patient(photographs), _visits_by_patient(graded)

    def finding(patient: str, visit: str, eye: str) -> str:
        if len(photographed[patient]) == len(listed[patient]) == 1:
            [in_sheet] = listed[patient]
            visit = visit if visit and in_sheet else in_sheet
        return graded.get((patient, visit, eye), "")

    return [finding(*each) for each in photographs]


def _visits_not_listed(photographs: list[_Whose], rows: Iterable[_Whose]) -> int:
    """How many photographs are of a listed patient, but of none of the visits that their rows name."""
    listed = _visits_by_patient((patient, visit, eye) for patient, visit, eye in rows if patient and visit)
    return sum(
        visit not in listed[patient] for patient, visit, _ in photographs if visit and patient in listed
    )


def _visits_by_patient(eyes: Iterable[_Whose]) -> dict[str, set[str]]:
    visits = defaultdict(set)
    for patient, visit, _ in eyes:
        visits[patient].add(visit)
    return visits
