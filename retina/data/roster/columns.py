"""Which columns of a roster give the patient, the visit and the eye."""

import re
from collections.abc import Collection

import pandas as pd

from retina.data.columns import quoted
from retina.data.patients.infer import holds_ids, known_ids, one_for_each_image
from retina.data.roster.dates import iso_dates
from retina.data.roster.spelling import side_of, usual_spellings
from retina.data.roster.visits import visit_order
from retina.data.sheet import Sheet
from retina.errors import RetinaError

_ID = r"(id|identifier|no|nr|num|number|nummer|code|ref)"
# Surest first. A case or a bare id may be a person, a visit or one photograph, and people share names.
_PATIENT_HEADINGS = (
    rf"(study|trial|research|cohort|record|chart|medical record|screening|anon\w*|pseudo\w*|nhs|chi"
    rf"|pa[tcz]ient\w*?|proband\w*?|individual) ?{_ID}|(study )?(subject|participant|patient) ?{_ID}"
    r"|pseudonym|nhs|u?subjid|eid|pa[cz]iente|proband",
    rf"case ?{_ID}?|id",
)
_NAME = r"((patient|participant|subject|full) ?(s )?)?name"
_SHARED_BY_PEOPLE = re.compile(
    r"name|initials|post ?(al )?code|zip|phone|mobile|famil|house|practice|\bgp\b|ward|room|area|region"
    r"|village|cluster|team|group|\barm\b|treatment|drug|protocol|study|trial|insur|eye|field"
)
_BIRTH = re.compile(r"birth|\bborn\b|\bd ?o ?b\b|geburt|naissance|nacimiento|nascita")
_VISIT = (
    r"(study )?(visit|time ?point|(redcap )?event|session|wave|round|follow ?up)"
    r" ?(name|label|no|nr|num|number|code|type)?"
)
_VISIT_ID = r"(visit|exam|encounter|session) ?id|(visit |exam |study )?(year|month|week)"
_DATE_WORD = r"date ?time|date|datum|fecha"
_DATE_FILLER = re.compile(rf"{_DATE_WORD}|\b(of|the|and|time|[dmy]+)\b")
_DATE_OF = (  # surest first
    r"(photo(graph)?y?|image|imaging|picture|fundus|capture|acquisition|scan)s?( taken)?|taken|aufnahme",
    r"visit|exam(ination)?|screen(ing)?|study|appointment|attendance|clinic|assessment|seen|untersuchungs",
    r"",
)
_EYE = r"(which |study |image |photo )?(eye|side|laterality)( (side|imaged|photographed))?|auge|ojo|oeil"
_EARLIEST_PHOTOGRAPHS = "1980"  # a column of dates that are mostly older holds births
_MOST_OF_ONE_EYE = 10  # photographs at one visit, on average; seven fields is the most that is usual


def is_birth(heading: str) -> bool:
    return bool(_BIRTH.search(_words(heading)))


def is_date(heading: str) -> bool:
    return bool(re.search(_DATE_WORD, _words(heading)))


def says_when(heading: str) -> bool:
    """Whether it heads the visits' names or the photographs' dates."""
    if re.fullmatch(f"{_VISIT}|{_VISIT_ID}", _words(heading)):
        return True
    return is_date(heading) and bool(re.fullmatch("|".join(_DATE_OF), _dated_thing(heading)))


def heads_patients(heading: str) -> bool:
    return bool(re.fullmatch("|".join([*_PATIENT_HEADINGS, _NAME]), _words(heading)))


def eye_column(sheet: Sheet, free: Collection[str]) -> str | None:
    """Here and below, `free` names the columns that are filled in and have no other role."""
    if "eye" in sheet.cells:
        return "eye"
    for name in free:
        # "Eye (OD/OS)" and "L/R" are headings too.
        words = " ".join(word for word in _words(sheet.headings[name]).split() if not side_of(word))
        headed = re.fullmatch(_EYE, words) or (not words and "/" in sheet.headings[name])
        if headed and not words.startswith("study") and any(map(side_of, sheet.cells[name].unique())):
            return name
    return None


def visit_column(sheet: Sheet, free: Collection[str]) -> str | None:
    """The visits' names, unless dates put more of the rows in order."""
    named = _headed(sheet, free, _VISIT)
    if named and _share_in_order(sheet.cells[named[0]]) == 1:
        return named[0]
    dated = _date_column(sheet, free)
    if named and dated and _share_in_order(sheet.cells[named[0]]) >= (sheet.cells[dated] != "").mean():
        return named[0]
    return dated or next(iter(named + _headed(sheet, free, _VISIT_ID)[:1]), None)


def patient_column(sheet: Sheet, free: Collection[str], occasions: pd.Series) -> str | None:
    """`occasions` is the same in rows of the same visit and side."""
    if "patient" in sheet.cells and not _words(sheet.headings["patient"]).startswith("case"):
        return "patient"
    free = [name for name in sheet.cells if name in free or name == "patient"]
    tiers = [_headed(sheet, free, heading) for heading in _PATIENT_HEADINGS]
    by_cells = [name for name in free if not _SHARED_BY_PEOPLE.search(_words(name)) and not is_date(name)]
    for tier in (*tiers, by_cells, _headed(sheet, free, _NAME)):
        names = [name for name in tier if tier is not by_cells or holds_ids(name, sheet.cells[name])]
        names = [name for name in names if _could_be_people(sheet.cells[name], occasions)]
        if names:
            return _only_grouping(sheet, names)
    return None


def refuse_shared_ids(sheet: Sheet, column: str, patients: pd.Series) -> None:
    """Stop if the cells show that one id stands for several people."""
    heading = sheet.headings[column]
    rounded = patients[patients.str.fullmatch(r"\d([.,]\d+)?[eE]\+\d+")]
    if len(rounded):
        row = sheet.row_number(rounded.index[0])
        raise RetinaError(
            f"{sheet.path}, row {row}: the id '{rounded.iloc[0]}' has been rounded by a "
            f"spreadsheet, so people cannot be told apart. Format '{heading}' as text and retype the ids."
        )
    if not re.fullmatch(_NAME, _words(heading)):
        return
    for name in filter(is_birth, sheet.cells):
        born = sheet.cells[name][(sheet.cells[name] != "") & (patients != "")]
        differs = born != born.groupby(patients).transform("first")
        if differs.any():
            row = sheet.row_number(differs.idxmax())
            raise RetinaError(
                f"{sheet.path}, row {row}: the '{heading}' has another '{sheet.headings[name]}' "
                "in an earlier row, so it may be two people. Add a column 'patient' with an id for each."
            )


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", heading.lower().replace("#", " no")))


def _headed(sheet: Sheet, names: Collection[str], heading: str) -> list[str]:
    return [name for name in names if re.fullmatch(heading, _words(sheet.headings[name]))]


def _share_in_order(visits: pd.Series) -> float:
    in_order = [visit for visit, key in visit_order(visits.unique()).items() if key]
    return float(visits.isin(in_order).mean())


def _dated_thing(heading: str) -> str:
    return " ".join(_DATE_FILLER.sub(" ", _words(heading)).split())


def _date_column(sheet: Sheet, free: Collection[str]) -> str | None:
    subjects = {name: _dated_thing(sheet.headings[name]) for name in free if is_date(name)}
    for subject in _DATE_OF:
        names = [name for name, words in subjects.items() if re.fullmatch(subject, words)]
        names = [name for name in names if not _holds_births(sheet.cells[name])]
        if any(not sheet.cells[name].equals(sheet.cells[names[0]]) for name in names[1:]):
            raise _question(sheet, names, "visit")
        if names:
            return names[0]
    return None


def _holds_births(cells: pd.Series) -> bool:
    days = [meanings[0] for meanings in iso_dates(cells.unique()).values() if meanings]
    return 2 * sum(day < _EARLIEST_PHOTOGRAPHS for day in days) > len(days)


def _could_be_people(ids: pd.Series, occasions: pd.Series) -> bool:
    """Not so a `Study ID` that is the id of the study."""
    given = known_ids(ids) != ""
    sizes = ids[given].groupby([ids, occasions]).size()
    return bool(given.any() and sizes.mean() <= _MOST_OF_ONE_EYE)


def _only_grouping(sheet: Sheet, names: list[str]) -> str:
    """The fullest of the columns, if they agree on who is who."""
    if len(names) == 1:
        return names[0]
    ids = {name: known_ids(sheet.cells[name]) for name in names}
    # Beside a column that repeats, one that does not is numbering the photographs.
    repeating = [name for name in names if not one_for_each_image(ids[name])]
    if repeating and all(ids[name].nunique() > 1 for name in repeating):
        names = repeating
    people = pd.DataFrame({name: ids[name].map(usual_spellings(ids[name].tolist())) for name in names})
    complete = people[(people != "").all(axis=1)].drop_duplicates()
    if not all(complete[name].is_unique for name in names):
        raise _question(sheet, names, "patient")
    return max(names, key=lambda name: (ids[name] != "").sum())


def _question(sheet: Sheet, names: list[str], role: str) -> RetinaError:
    headings = [sheet.headings[name] for name in names]
    return RetinaError(
        f"{sheet.path}: more than one column could be the {role}, and they differ: {quoted(headings)}. "
        f'Say which, as in --column {role}="{headings[0]}".'
    )
