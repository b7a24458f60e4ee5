"""The tables of people: patients, referrals and prevalence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import pandas as pd

from retina._io import spreadsheet
from retina.data.columns import value_key
from retina.evaluation.prevalence import estimate_prevalence
from retina.evaluation.subgroups import MOST_LEVELS, subgroups_of
from retina.model.held_out import HeldOut
from retina.model.referral import NO, RETAKE, YES
from retina.screening.folder import PATIENTS, PATIENTS_WORKBOOK, PREVALENCE, REFERRALS, Folder
from retina.screening.grades.log import GradeLog
from retina.screening.grades.verdicts import UNDECIDED, verdict
from retina.screening.listing import Listing
from retina.screening.people.table import own_cells, patient_columns, patient_row
from retina.screening.people.visits import Severity, graded_findings, visits_of, without_misfiled
from retina.screening.people.whose import Photograph
from retina.screening.record import PeopleCounts, ScreeningRecord


def write_people(folder: Folder, listing: Listing, record: ScreeningRecord) -> PeopleCounts:
    severity, ours = Severity(record.classes), patient_columns(measured=record.measured)
    log = GradeLog(folder.path)
    log.catch_up()
    photographs = [
        each._replace(grade=verdict(grades, severity.normal)) if (grades := log.of(each.content)) else each
        for each in listing.people
    ]
    photographs = list(without_misfiled(photographs, severity.normal))
    own = list(dict.fromkeys(name for each in photographs for name in each.whose.own))
    header = ours + [f"{name} (sheet)" if name.casefold() in ours else name for name in own]
    rows, referrals = [], []
    urgency: dict[str, str] = {}
    for visit in visits_of(photographs, severity):
        cells = patient_row(visit, severity)
        rows.append([*map(cells.get, ours), *own_cells(visit, own)])
        if visit.is_latest:
            earlier = urgency.get(visit.patient, NO)
            urgency[visit.patient] = min(earlier, visit.refer, key=(YES, RETAKE, NO).index)
            if visit.refer != NO:
                rank = severity(visit.worst) if visit.worst else (0, 0.0)
                has_finding = rank[0] > 0 or bool(graded_findings(visit.photographs, severity.normal))
                referrals.append(((visit.refer == YES, has_finding, rank[1]), rows[-1]))
    referrals.sort(key=lambda pair: pair[0], reverse=True)
    prevalence = _prevalence(photographs, record.classes, listing.held_out, listing.by)
    tables: dict[str, list[list[Any]]] = {
        PATIENTS: [header, *rows],
        REFERRALS: [header, *(row for _, row in referrals)],
        PREVALENCE: [list(prevalence), *spreadsheet.rows_of(prevalence)],
    }
    for name, (headings, *cells_of_rows) in tables.items():
        folder.write_table(name, headings, cells_of_rows, bom=not _is_ascii(tables[name]))
    spreadsheet.write_sheets(
        folder.path / PATIENTS_WORKBOOK, {"patients": tables[PATIENTS], "prevalence": tables[PREVALENCE]}
    )
    folder.wrote(PATIENTS_WORKBOOK)
    counts = Counter(urgency.values())
    misfiled = sum(each.is_misfiled for each in photographs)
    return {"patients": len(urgency), "visits": len(rows), "misfiled": misfiled} | {
        name: counts[name] for name in (YES, RETAKE, NO)
    }


def _prevalence(
    photographs: Sequence[Photograph], classes: Sequence[str], held_out: HeldOut | None, by: Sequence[str]
) -> pd.DataFrame:
    columns = ["patient", "visit", "eye", "label", "findings", *(f"p_{name}" for name in classes)]
    images = pd.DataFrame(_image_rows(photographs, len(classes)), columns=columns)
    # The user's headings may be the same as ours.
    keys = {f"by {number}": name for number, name in enumerate(by)}
    for key, name in keys.items():
        images[key] = _groups(pd.Series([each.whose.own.get(name, "") for each in photographs]))
    table = estimate_prevalence(images, classes, held_out, list(keys))
    return table.replace({"by": keys}).round(4)


def _image_rows(photographs: Iterable[Photograph], n_classes: int) -> Iterator[tuple[Any, ...]]:
    for each in photographs:
        probabilities = each.probabilities or [float("nan")] * n_classes
        yield (
            each.whose.patient,
            each.whose.visit,
            each.side or "",
            each.label,
            each.grade if each.grade not in ("", *UNDECIDED) else each.whose.findings,
            *probabilities,
        )


def _groups(column: pd.Series) -> pd.Series:
    """Measurements such as age are cut at their quartiles. Names all stay, each in one spelling."""
    numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce")
    if numbers.nunique() > MOST_LEVELS:
        return subgroups_of(column).astype(str)
    names = column.groupby(column.map({cell: value_key(cell) for cell in column.unique()})).transform("first")
    if names.nunique() > MOST_LEVELS:  # such as clinics, the rarer of which would be pooled
        return names
    distinct = pd.Series(names.unique())
    return names.map(dict(zip(distinct, subgroups_of(distinct), strict=True))).where(names != "", "")


def _is_ascii(rows: Iterable[Iterable[Any]]) -> bool:
    return all(cell.isascii() for cell in chain.from_iterable(rows) if isinstance(cell, str))
