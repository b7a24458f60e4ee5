"""The rows of patients.csv."""

from collections.abc import Sequence
from typing import Any

from retina.model.referral import YES
from retina.screening.grades.verdicts import CANNOT_GRADE, DISAGREED
from retina.screening.people.visits import (
    INCOMPLETE,
    NO_FINDING,
    SIDES,
    Severity,
    Visit,
    can_clear,
    graded_findings,
)
from retina.screening.people.whose import MEASURED, Photograph

_FOLLOWED = ("exudate_mm2", "drusen_mm2", "oedema_grade")


def patient_columns(*, measured: bool) -> list[str]:
    """Before the user's own."""
    columns = ["patient", "visit", "label", "refer", "grade", "worse_eye", "left_label", "right_label"]
    columns += ["left_grade", "right_grade", "lesions"]
    columns += ["p_lesion", "left_p_lesion", "right_p_lesion", "review", "previous_visit", "change"]
    if measured:
        columns += [*MEASURED, *(f"{side}_{name}" for side in SIDES for name in MEASURED)]
        columns += [f"{side}_{name}_change" for side in SIDES for name in _FOLLOWED]
    return [*columns, "photographs", "scored", "left_path", "right_path", "own_grade"]


def patient_row(visit: Visit, severity: Severity) -> dict[str, Any]:
    scored = [each for each in visit.photographs if each.label]
    has_finding = visit.worst is not None and severity.rank(visit.worst.label) != NO_FINDING
    row: dict[str, Any] = {
        "patient": visit.patient,
        "visit": visit.name,
        "label": visit.label,
        "refer": visit.refer,
        "worse_eye": visit.worst.side if visit.worst and (has_finding or visit.refer == YES) else None,
        "lesions": "; ".join(_findings(scored, severity)),
        "p_lesion": round(max(map(severity.p_lesion, scored)), 4) if scored else None,
        "review": "; ".join(visit.flags),
        "photographs": len(visit.photographs),
        "scored": len(scored),
        "own_grade": _own_grade(visit, severity.normal),
    }
    if any(each.grade for each in visit.photographs):
        row |= _grades(visit, severity.normal)
    for side in SIDES:
        row[f"{side}_label"] = visit.eye_label(side)
        if eye := visit.eyes.get(side):
            row |= {f"{side}_p_lesion": round(severity.p_lesion(eye), 4), f"{side}_path": eye.name}
            row |= {f"{side}_{name}": value for name, value in eye.measurements.items()}
    # A photograph whose side is unknown may be of either eye, and so counts for the person alone.
    counted = [*visit.eyes.values(), *(each for each in scored if not each.side)]
    for name, worse in MEASURED.items():
        values = (each.measurements.get(name) for each in counted)
        row[name] = worse((value for value in values if value is not None), default=None)
        # One eye without a lesion does not show that the person has none.
        if visit.label == INCOMPLETE:
            row[name] = None
    if visit.previous:
        row |= {"previous_visit": visit.previous.name, **_change(visit.previous, visit)}
    return row


def own_cells(visit: Visit, headings: Sequence[str]) -> list[str]:
    """Where the visit's rows of the sheet differ, each of their values."""
    rows = [each.whose.own for each in visit.photographs]
    return ["; ".join(dict.fromkeys(filter(None, (row.get(name) for row in rows)))) for name in headings]


def _findings(scored: Sequence[Photograph], severity: Severity) -> list[str]:
    return sorted({each.label for each in scored if severity.rank(each.label) != NO_FINDING})


def _own_grade(visit: Visit, normal: str | None) -> str:
    """From the user's sheet. As with a label, one normal eye does not make a normal person."""
    graded = [each for each in visit.photographs if each.whose.findings]
    findings = {name for each in graded for name in each.whose.findings.split(";")} - {normal}
    if findings or not graded:
        return "; ".join(sorted(findings))
    return normal if normal and can_clear(graded, visit.photographs) else INCOMPLETE


def _grades(visit: Visit, normal: str | None) -> dict[str, str]:
    eyes = [_joint_grade([each for each in visit.photographs if each.side == side], normal) for side in SIDES]
    person = _joint_grade(visit.photographs, normal)
    graded_normal = [each for each in visit.photographs if each.grade == normal]
    if person == normal and not (set(eyes) == {normal} and can_clear(graded_normal, visit.photographs)):
        person = INCOMPLETE
    return {"grade": person} | {f"{side}_grade": grade for side, grade in zip(SIDES, eyes, strict=True)}


def _joint_grade(photographs: Sequence[Photograph], normal: str | None) -> str:
    """Every finding. Normal only once each scored photograph is graded, since any may show a lesion."""
    grades = {each.grade for each in photographs} - {""}
    if findings := graded_findings(photographs, normal):
        return "; ".join(sorted(findings))
    if DISAGREED in grades:
        return DISAGREED
    if grades and any(each.label and not each.grade for each in photographs):
        return INCOMPLETE
    return next((grade for grade in (normal, CANNOT_GRADE) if grade and grade in grades), "")


def _change(before: Visit, after: Visit) -> dict[str, Any]:
    """Eye by eye, since the worse eye may be another one, and an eye may not have been seen both times."""
    cells: dict[str, Any] = {}
    words = []
    for side in SIDES:
        old, new = before.eyes.get(side), after.eyes.get(side)
        if old is None or new is None:
            words.append(f"{side} not comparable")
            continue
        if old.label != new.label:
            words.append(f"{side} {old.label} to {new.label}")
        for name in _FOLLOWED:
            was, now = old.measurements.get(name), new.measurements.get(name)
            if was is not None and now is not None:
                cells[f"{side}_{name}_change"] = round(now - was, 4)
    return cells | {"change": "; ".join(words) or "same labels"}
