"""Turning a manifest column into subgroups."""

from itertools import pairwise

import numpy as np
import pandas as pd

MOST_LEVELS = 12
_FEWEST_A_LEVEL = 10  # Images, on average: more than one patient brings, so names make no subgroups.
_SMALLEST_ID = 10_000  # Hospital numbers and dates of birth are this large, and measurements are not.
_BLANK, _NO_NUMBER, _RARE = "(not given)", "(not a number)", "(other)"


def suits(column: pd.Series) -> bool:
    """Whether a column that nobody asked for makes subgroups worth showing: not a constant, not an id."""
    text = _tidy(column)
    given = text[text != ""].str.casefold()
    few = given.nunique() <= min(MOST_LEVELS, len(given) / _FEWEST_A_LEVEL)
    measured = _is_measurement(text) and _numbers(text).median() < _SMALLEST_ID
    return bool(few or measured) and subgroups_of(column).nunique() > 1


def subgroups_of(column: pd.Series) -> pd.Series:
    """Each row's subgroup, as categories in the order to show them. Numbers are cut at their quartiles."""
    text = _tidy(column)
    if _is_measurement(text):
        named = _quartiles(_numbers(text))
        order = [*named.cat.categories, _NO_NUMBER]
        named = named.astype(object).fillna(_NO_NUMBER)
    else:
        # "Left" and "left" are one subgroup, spelt as it first appears.
        named = text.groupby(text.str.casefold()).transform("first")
        common = named[text != ""].value_counts().index[:MOST_LEVELS].to_series()
        by_number = pd.DataFrame({"number": _numbers(common), "text": common.str.casefold()})
        order = [*by_number.sort_values(["number", "text"]).index, _RARE]
        named = named.where(named.isin(common), _RARE)
    categories = pd.CategoricalDtype(list(dict.fromkeys([*order, _BLANK])))
    return named.where(text != "", _BLANK).astype(categories).cat.remove_unused_categories()


def _tidy(column: pd.Series) -> pd.Series:
    return column.fillna("").astype(str).str.strip()


def _numbers(text: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _is_measurement(text: pd.Series) -> bool:
    """Mostly numbers (a few may read "unknown"), and more of them than a grading scale has."""
    numbers = _numbers(text)
    return bool(numbers.nunique() > MOST_LEVELS and numbers.count() >= 0.75 * (text != "").sum())


def _quartiles(numbers: pd.Series) -> pd.Series:
    cuts = numbers.quantile([0.25, 0.5, 0.75], interpolation="higher").to_numpy()
    cuts = np.unique(
        np.maximum(cuts, numbers[numbers > numbers.min()].min())
    )  # The first bin is never empty.
    shown = [f"{cut:.10g}" for cut in cuts]
    names = [f"under {shown[0]}", *(f"{a} to under {b}" for a, b in pairwise(shown)), f"{shown[-1]} or more"]
    return pd.cut(numbers, [-np.inf, *cuts, np.inf], right=False, labels=names)
