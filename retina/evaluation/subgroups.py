"""Turning a manifest column into subgroups."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from retina.data.columns import value_key
from retina.data.graders.headings import (
    beside_label,
    finding_and_rest,
    lists_graders,
    names_a_grader,
    words_of,
)

MOST_LEVELS = 12
FEWEST_PATIENTS = 5  # who share a value; with fewer it could point to one of them
_SMALLEST_ID = 10_000  # Hospital numbers and dates of birth are this large, and measurements are not.
_BLANK, _NO_NUMBER, RARE = "(not given)", "(not a number)", "(other)"

_AGE = re.compile(r"(patient)?age(in)?(years|yrs|y|band|group)?")
_WELL_KNOWN = re.compile(rf"source|eye|gradable|(patient)?(sex|gender)|{_AGE.pattern}")
_SPELLINGS = {
    "yes": ("y", "true", "present"),
    "no": ("n", "false", "absent"),
    "left": ("l", "os", "le"),
    "right": ("r", "od", "re"),
    "male": ("m", "man"),
    "female": ("f", "woman"),
}
_WORD_FOR = {spelling: word for word, spellings in _SPELLINGS.items() for spelling in (word, *spellings)}
_NUMBER = r"-?\d{1,4}(\.\d+)?(e-\d+)?"
_BAND = re.compile(rf"under {_NUMBER}|{_NUMBER} (to under {_NUMBER}|or more)")


def is_well_known(name: str) -> bool:
    """Whether the column is reported without being asked for."""
    return bool(_WELL_KNOWN.fullmatch(_letters(name)))


def is_a_graders(name: str) -> bool:
    """Whether the column holds grades, from which the labels themselves may have come."""
    is_a_grade = finding_and_rest(name) is not None or beside_label(name) is not None
    return is_a_grade or lists_graders(name) or names_a_grader(words_of(name))


def has_two_spellings(levels: pd.Series) -> bool:
    return _one_spelling(levels).nunique() < levels.nunique()


def shareable_subgroups(name: str, column: pd.Series, patients: pd.Series) -> pd.Series:
    """As `subgroups_of`, with ages always in bands and rare values as one."""
    levels = subgroups_of(column, in_bands=bool(_AGE.fullmatch(_letters(name))))
    order = [level for level in levels.cat.categories if level not in (RARE, _BLANK)]
    pooled = rare_as_other(name, levels.astype(str), patients)
    return pooled.astype(pd.CategoricalDtype([*order, RARE, _BLANK])).cat.remove_unused_categories()


def divides(levels: pd.Series) -> bool:
    """Whether there are two subgroups to compare, one of them with a name."""
    return levels.nunique() > 1 and not levels.isin([RARE, _BLANK, _NO_NUMBER]).all()


def common_values(values: pd.Series, patients: pd.Series) -> set[str]:
    counts = patients.groupby(values).nunique()
    return set(counts.index[counts >= FEWEST_PATIENTS])


def rare_as_other(name: str, values: pd.Series, patients: pd.Series) -> pd.Series:
    """Even a column for sex or source can hold a remark about one patient."""
    shown = common_values(values, patients) | {"", _BLANK, _NO_NUMBER}
    shown |= {value for value in set(values) if _BAND.fullmatch(value)}
    if is_well_known(name):
        shown |= {value for value in set(values) if value.lower() in _WORD_FOR}
    return values.where(values.isin(shown), RARE)


def subgroups_of(column: pd.Series, *, in_bands: bool = False) -> pd.Series:
    """Each row's subgroup, as categories in the order to show them.

    Numbers are cut at their quartiles, unless they are as few as a scale's grades and not `in_bands`.
    """
    text = _tidy(column)
    if _is_measurement(text, more_than=1 if in_bands else MOST_LEVELS):
        named = _quartiles(_numbers(text))
        order = [*named.cat.categories, _NO_NUMBER]
        named = named.astype(object).fillna(_NO_NUMBER)
    else:
        named = _one_spelling(text)
        common = named[text != ""].value_counts().index[:MOST_LEVELS].to_series()
        by_number = pd.DataFrame({"number": _numbers(common), "text": common.str.casefold()})
        order = [*by_number.sort_values(["number", "text"]).index, RARE]
        named = named.where(named.isin(common), RARE)
    categories = pd.CategoricalDtype(list(dict.fromkeys([*order, _BLANK])))
    return named.where(text != "", _BLANK).astype(categories).cat.remove_unused_categories()


def _one_spelling(text: pd.Series) -> pd.Series:
    """`Left` and `left` are spelt as they first appear, and `Y` beside `yes` becomes `yes`."""
    keys = text.map(value_key)
    words = dict(_WORD_FOR)
    if set(_numbers(keys).dropna()) <= {0, 1}:  # Beside a 2, they are grades.
        words |= {"1": "yes", "0": "no"}
    meanings = keys.map(lambda key: words.get(key, key))
    is_spelt_two_ways = keys.groupby(meanings).transform("nunique") > 1
    return text.groupby(keys).transform("first").mask(is_spelt_two_ways, meanings)


def _tidy(column: pd.Series) -> pd.Series:
    return column.fillna("").astype(str).str.strip()


def _numbers(text: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def _is_measurement(text: pd.Series, more_than: int) -> bool:
    """Mostly numbers (a few may read "unknown"), and not ids, which the limits of a band would show."""
    numbers = _numbers(text)
    mostly_numbers = numbers.count() >= 0.75 * (text != "").sum()
    return bool(numbers.nunique() > more_than and mostly_numbers and numbers.median() < _SMALLEST_ID)


def _quartiles(numbers: pd.Series) -> pd.Series:
    cuts = numbers.quantile([0.25, 0.5, 0.75], interpolation="higher").to_numpy()
    second_lowest = numbers[numbers > numbers.min()].min()
    cuts = np.unique(np.maximum(cuts, second_lowest))  # so that the first bin is never empty
    shown = [f"{cut:.10g}" for cut in cuts]
    names = [f"under {shown[0]}", *(f"{a} to under {b}" for a, b in pairwise(shown)), f"{shown[-1]} or more"]
    return pd.cut(numbers, [-np.inf, *cuts, np.inf], right=False, labels=names)
