import pandas as pd
import pytest

from retina.data.patients.ids import people, spellings


@pytest.mark.parametrize(
    "written",
    [
        ["1", "001", "1.0", "01,00", "#1", "\N{FULLWIDTH DIGIT ONE}", "\N{ARABIC-INDIC DIGIT ONE}"],
        ["P-007", "p7", "P 07", "P_007", "P\N{EN DASH}7"],
        ["999 000 0012", "9990000012", "999-000-0012"],
        ["01-002", "1-2", "01002", "1/02"],
        ["O'Brien, Zoë", "OBRIEN ZOE"],
        ["0", "000"],
    ],
)
def test_spellings_of_one_id_are_one_person(written):
    assert spellings(pd.Series([*written, "someone else", ""])) == [written]


def test_other_ids_stay_apart():
    ids = pd.Series(["1", "10", "100", "101", "11", "A1", "B1", "1A", "1.5", "张三", "李四", "?", "-"])
    assert people(ids).is_unique
