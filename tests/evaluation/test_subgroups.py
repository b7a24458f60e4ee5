import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retina.evaluation.subgroups import MOST_LEVELS, shareable_subgroups, subgroups_of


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
    ("name", "values", "expected"),
    [
        ("status", ["routine"] * 5 + ["a remark"] * 4, ["routine", "(other)"]),
        ("hiv", ["no"] * 8 + ["yes"], ["no", "(other)"]),
        ("sex", ["F"] * 7 + ["M", "M, asked not to be named"], ["F", "M", "(other)"]),
        ("age", ["50", "50", "103", "103"], ["under 103", "103 or more"]),
        ("mrn", [str(number) for number in range(700_000, 700_040)], ["(other)"]),
    ],
)
def test_rare_values_are_shown_as_other(name, values, expected):
    found = shareable_subgroups(name, pd.Series(values), pd.Series(range(len(values))))
    assert list(found.cat.categories) == expected


def test_a_value_is_rare_by_its_patients_not_its_images():
    found = shareable_subgroups("status", pd.Series(["a remark"] * 40), pd.Series([1] * 40))
    assert set(found) == {"(other)"}


@given(st.lists(st.text(max_size=3) | st.floats().map(str), min_size=1, max_size=60))
def test_every_row_falls_in_one_of_a_few_subgroups(values):
    found = subgroups_of(pd.Series(values, dtype=str))
    assert found.notna().all()
    assert found.nunique() <= MOST_LEVELS + 2


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Y", "yes", "Yes.", "1", "N", "no", "0.0", "CG"], [("CG", 1), ("no", 3), ("yes", 4)]),
        (["F", "Female", "M", "m"], [("female", 2), ("M", 2)]),
        (["OD", "R", "right", "OS", "L"], [("left", 2), ("right", 3)]),
        (["0", "1", "1.0", "2", "yes"], [("0", 1), ("1", 2), ("2", 1), ("yes", 1)]),
    ],
)
def test_spellings_of_one_answer_are_one_subgroup(values, expected):
    assert counts(values) == expected
