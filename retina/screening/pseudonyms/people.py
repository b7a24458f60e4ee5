"""Keeping people linked but unnamed: pseudonyms for patients, and nothing else that could point to one."""

import re
import secrets
from collections.abc import Sequence

import pandas as pd

from retina.data.roster.dates import iso_dates
from retina.data.roster.spelling import usual_spellings
from retina.data.roster.visits import visit_order
from retina.evaluation.subgroups import is_well_known, shareable_subgroups
from retina.screening.inputs import Entry
from retina.screening.journal import Journal
from retina.screening.pseudonyms.keys import Key

# Any other word may be a name, and a longer number a record's.
_PLAIN_VISIT = re.compile(
    r"([\W_]|visit|v|screening|base ?line|bl|follow.?up|fu|final|first|second|third|pre|post"
    r"|day|week|month|year)*"
    r"(\d{1,3}[\W_]*(days?|weeks?|months?|years?|[dwmy])?)?",
    re.IGNORECASE,
)


def hide_people(entries: Sequence[Entry], key: Key, journal: Journal, chosen: Sequence[str]) -> None:
    """Replace patients and dates. Of the user's columns, only well-known and `chosen` ones stay."""
    known = [entry for entry in entries if entry.whose.patient]
    pseudonyms = _pseudonyms([entry.whose.patient for entry in known], key, journal)
    visits = _visit_names({(entry.whose.patient, entry.whose.visit) for entry in known})
    for entry, own in zip(entries, _shareable(entries, chosen), strict=True):
        patient, visit = entry.whose.patient, entry.whose.visit
        entry.whose = entry.whose._replace(
            patient=pseudonyms.get(patient, ""), visit=visits.get((patient, visit), ""), own=own
        )


def _pseudonyms(patients: list[str], key: Key, journal: Journal) -> dict[str, str]:
    with key.editing(journal) as rows:
        # The commonest spelling of an id can change as the sheet grows.
        usual = usual_spellings([*(row["patient"] for row in rows), *dict.fromkeys(patients)])
        by_patient = {usual[row["patient"]]: row["pseudonym"] for row in reversed(rows)}
        for patient in patients:
            if usual[patient] not in by_patient:
                by_patient[usual[patient]] = f"patient-{secrets.token_hex(6)}"
                rows.append({"pseudonym": by_patient[usual[patient]], "patient": patient})
    return {patient: by_patient[usual[patient]] for patient in patients}


def _visit_names(visits: set[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Names such as `baseline` stay. Dates, and any other text, give way to each person's visit numbers."""
    names = {visit for _, visit in visits if visit}
    if not iso_dates(names) and all(map(_PLAIN_VISIT.fullmatch, names)):
        return {pair: pair[1] for pair in visits}
    order, counts, renamed = visit_order(names), dict.fromkeys((patient for patient, _ in visits), 0), {}
    for patient, visit in sorted(visits, key=lambda pair: (order.get(pair[1]) or (0, 0), pair[1])):
        if visit:
            counts[patient] += 1
            # Without a known order, a name that suggests none.
            renamed[patient, visit] = (
                f"visit {counts[patient]}" if order[visit] else f"({counts[patient]}) undated"
            )
    return renamed


def _shareable(entries: Sequence[Entry], chosen: Sequence[str]) -> list[dict[str, str]]:
    headings = dict.fromkeys(name for entry in entries for name in entry.whose.own)
    people = pd.Series([entry.whose.patient or f"file {row}" for row, entry in enumerate(entries)])
    kept = {
        name: shareable_subgroups(
            name.lower(), pd.Series([entry.whose.own.get(name, "") for entry in entries]), people
        )
        for name in headings
        if name in chosen or is_well_known(name.lower())
    }
    return pd.DataFrame(kept, people.index).astype(str).to_dict("records") if kept else [{}] * len(entries)
