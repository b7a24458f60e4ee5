"""The table of whose each photograph is, whichever way that was found out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from retina.data.labels import is_no_value
from retina.data.listing import counted
from retina.data.patients.ids import spellings
from retina.data.patients.infer import known_ids
from retina.data.roster.dates import iso_dates
from retina.data.roster.pattern import Pattern, compile_pattern
from retina.data.roster.spelling import usual_spellings

COLUMNS = ("path", "file", "fault", "patient", "visit", "eye", "findings")
NO_FIT = "The file's path does not fit the pattern, or fits it in more than one way."


@dataclass(frozen=True)
class Roster:
    frame: pd.DataFrame
    """All text: `COLUMNS`, then `own_columns`. A row with a `fault` must not give its patient a result."""
    own_columns: list[str]
    notes: list[str]
    """Sentences for the user. They quote headings, but never a cell or a file's name."""


def roster_from_paths(pattern: Pattern | str, names: Iterable[str]) -> Roster:
    """A row for each name, in order. Names are relative, with forward slashes, and also serve as `file`."""
    pattern = compile_pattern(pattern) if isinstance(pattern, str) else pattern
    names = list(names)
    found = [pattern.read(name) for name in names]
    fields = pd.DataFrame(
        {field: [each[field] if each else "" for each in found] for field in pattern.fields}, dtype=str
    )
    frame = pd.DataFrame(
        {"path": names, "file": names, "fault": ["" if each else NO_FIT for each in found]}, dtype=str
    )
    frame = frame.assign(**{name: fields.get(name, "") for name in ("patient", "visit", "eye")}, findings="")

    notes = [f"Read from each file's path: {', '.join(pattern.fields)}."]
    if "patient" not in pattern.fields:
        notes.append("The pattern has no {patient}, so nothing says who the patients are.")
    if unfit := found.count(None):
        notes.append(f"Not fitting the pattern: {counted(unfit, 'file')}.")
    dates = iso_dates(frame["visit"].unique())
    if any(len(meanings) > 1 for meanings in dates.values()):
        notes.append(
            "Some dates could have the day or the month first, so they stay as written and are not put in "
            "order. Write them year first, as in 2024-01-31."
        )
    frame["visit"] = tidy_visits(frame["visit"], dates)
    frame["patient"], patient_notes = tidy_patients(frame["patient"])
    return with_own_columns(
        frame, {name: fields[name] for name in pattern.own_columns}.items(), notes + patient_notes
    )


def with_own_columns(frame: pd.DataFrame, own: Iterable[tuple[str, pd.Series]], notes: list[str]) -> Roster:
    """`own` has the user's headings, which may repeat or be the same as ours, with their cells."""
    taken = set(COLUMNS)
    columns = {}
    for heading, cells in own:
        name, turn = heading, 1
        while name.casefold() in taken:
            turn += 1
            name = f"{heading} {turn}"
        taken.add(name.casefold())
        columns[name] = cells
    whole = pd.concat([frame[list(COLUMNS)], pd.DataFrame(columns, frame.index)], axis=1)
    return Roster(whole.reset_index(drop=True), list(columns), notes)


def tidy_patients(ids: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each patient under one spelling, and notes on the ids that were joined or kept apart."""
    ids = known_ids(ids)
    usual = usual_spellings(ids.tolist())
    tidied = ids.map(usual).astype(str)
    notes = []
    if joined := {spelling for text, spelling in usual.items() if text != spelling}:
        notes.append(
            "Ids that differ only in leading zeros, spacing or letter case were taken for one person: "
            f"{counted(len(joined), 'patient')}."
        )
    if alike := spellings(tidied):
        notes.append(
            "Ids that are alike but for their punctuation or accents were kept apart: "
            f"{counted(sum(map(len, alike)), 'patient')}. If two are one person, write them the same way."
        )
    return tidied, notes


def tidy_visits(visits: pd.Series, dates: Mapping[str, Sequence[str]]) -> pd.Series:
    """Those of `dates` that have one meaning as ISO, and each other visit under one spelling."""
    tidied = usual_spellings(visit for visit in visits.tolist() if visit not in dates)
    tidied |= {visit: "" for visit in tidied if is_no_value(visit)}
    tidied |= {visit: meanings[0] if len(meanings) == 1 else visit for visit, meanings in dates.items()}
    return visits.map(tidied).astype(str)
