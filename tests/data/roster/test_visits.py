import random
from datetime import date, timedelta

import pytest

from retina.data.roster.dates import iso_dates
from retina.data.roster.visits import visit_order


@pytest.mark.parametrize(
    "visits",
    [
        ["Screening", "baseline", "V2", "Visit 3", "4", "V10", "final"],
        ["day -7", "BL", "day-7", "week 4", "month 3", "6 months", "M9", "year 1", "18m follow-up"],
        ["baseline_arm_1", "month_3_arm_1", "month_12_arm_1"],
        ["baseline", "2023-12-31", "13/01/2024", "01/02/2024", "Mar 2024"],
        ["baseline", "follow-up", "FU2", "Follow up 10"],
        ["first", "2nd visit", "visit3 (month 6)"],
        ["Round 2", "round 10"],
    ],
)
def test_visits_are_put_in_order(visits):
    keys = visit_order(reversed(visits))
    assert sorted(keys, key=keys.get) == visits
    assert len(set(keys.values())) == len(visits)


@pytest.mark.parametrize(
    ("visits", "unknown"),
    [
        (["V1", "V2", "unscheduled", "", "month 3"], {"unscheduled", "", "month 3"}),
        (["baseline", "V2", "2024-01-01"], {"V2", "2024-01-01"}),
        (["01/02/2024", "03/01/2024"], {"01/02/2024", "03/01/2024"}),
        (["Feb 24", "Feb 03"], {"Feb 24", "Feb 03"}),
    ],
)
def test_an_order_is_not_invented(visits, unknown):
    assert {visit for visit, key in visit_order(visits).items() if key is None} == unknown


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d 09:30",
            "%Y-%m-%dT09:30:00Z",
            "%Y%m%d",
            "%Y年%m月%d日",
            "%d/%m/%Y",
            "%m/%d/%Y",
        ),
        *("%d.%m.%y", "%m-%d-%y 9:30 AM", "%d %B %Y", "%d-%b-%y", "%d%b%Y", "%A, %B %d, %Y", "%d%m%Y"),
    ],
)
def test_dates_round_trip(form):
    rng = random.Random(0)
    days = [date(2021, 1, 1) + timedelta(rng.randrange(1000)) for _ in range(60)]
    expected = {day.strftime(form): [day.isoformat()] for day in days}
    assert iso_dates(expected, only_dates=True) == expected


def test_what_a_date_can_mean():
    assert iso_dates(["45323"], only_dates=True) == {"45323": ["2024-02-01"]}
    assert iso_dates(["45323", "V1", "1.2.3"]) == {}
    assert iso_dates(["31/02/2024", "1st of Sept 2024"]) == {
        "31/02/2024": [],
        "1st of Sept 2024": ["2024-09-01"],
    }
    assert iso_dates(["01/02/2024"], "Date (MM/DD/YYYY)") == {"01/02/2024": ["2024-01-02"]}
    assert iso_dates(["13/01/2024", "01/13/2024", "01/02/2024"])["01/02/2024"] == ["2024-01-02", "2024-02-01"]
    assert iso_dates(["24-02-01", "24-03-15"])["24-03-15"] == ["2015-03-24", "2024-03-15"]
