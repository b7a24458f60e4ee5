import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retina.evaluation.subgroups import MOST_LEVELS, subgroups_of, suits


def counts(values):
    return list(subgroups_of(pd.Series(values, dtype=str)).value_counts(sort=False).items())


def test_ages_are_cut_at_their_quartiles():
    assert counts([*map(str, range(40, 80)), "", "unknown"]) == [
        ("under 50", 10),
        ("50 to under 60", 10),
        ("60 to under 70", 10),
        ("70 or more", 10),
        ("(not a number)", 1),
        ("(not given)", 1),
    ]


def test_decimal_commas_are_numbers():
    assert counts([f"{n},5" for n in range(20)]) == counts([f"{n}.5" for n in range(20)])


def test_a_mostly_zero_measurement_is_still_split():
    assert counts(["0"] * 100 + [str(n) for n in range(1, 20)]) == [("under 1", 100), ("1 or more", 19)]


def test_grades_keep_their_order_and_spellings_are_merged():
    assert counts(["10", "2", "Left", " left", "NA"]) == [("2", 1), ("10", 1), ("Left", 2), ("NA", 1)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", "b"] * 20, True),
        (["a"] * 40, False),
        ([str(age) for age in range(40, 80)], True),
        ([str(number) for number in range(700_000, 700_040)], False),
        (["masks/1.png", "masks/2.png"] + [""] * 38, False),
        ([f"Name {n // 4}" for n in range(40)], False),
        ([""] * 40, False),
        ([f"Name {n}" for n in range(40)], False),
    ],
)
def test_constants_and_names_are_not_subgroups_unasked(values, expected):
    assert suits(pd.Series(values)) == expected


@given(st.lists(st.text(max_size=3) | st.floats().map(str), min_size=1, max_size=60))
def test_every_row_falls_in_one_of_a_few_subgroups(values):
    found = subgroups_of(pd.Series(values, dtype=str))
    assert found.notna().all()
    assert found.nunique() <= MOST_LEVELS + 2
