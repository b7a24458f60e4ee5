"""Dates as people type them. Which number is the day is never guessed."""

import calendar
import re
from collections.abc import Iterable
from datetime import date, timedelta

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_TIME = re.compile(r"(?:[ ,_]+|(?<=\d)t)(at )?\d\d?:\d\d.*|(?<=\d{8})[ _t-]\d{4,6}$")
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b|[年月日]")
_FIELD = re.compile(r"[0-9]+|[^\W\d_]+")
_LONGEST = 60  # characters
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_EXCEL_DAYS = re.compile(r"([2-5]\d{4})([.,]\d+)?")  # 1954 to 2064
_CERTAIN = ""  # in place of the order of a date that has only one
_TOO_MANY_FOR_CHANCE = 8


def iso_dates(cells: Iterable[str], heading: str = "", *, only_dates: bool = False) -> dict[str, list[str]]:
    """For each cell that is written like a date, what it can mean in the light of the others.

    That is one ISO date as a rule, several if it stays ambiguous, and none if there is no such day. A heading
    such as `Date (dd/mm/yyyy)` gives the order. Bare numbers count only in a column of `only_dates`.
    """
    found = {cell: each for cell in set(cells) if (each := _readings(cell, only_dates)) is not None}
    open_to_order = [each for each in found.values() if each and _CERTAIN not in each]
    orders = _stated_order(heading) or _orders_that_fit(open_to_order)
    return {
        cell: sorted({day for order, day in each.items() if order in (_CERTAIN, *orders)})
        for cell, each in found.items()
    }


def half_converted(cells: Iterable[str]) -> bool:
    """A spreadsheet that expects the other order swaps day and month where it can, and leaves the rest."""
    found = [each for cell in set(cells) if (each := _readings(cell, False))]
    converted = [each[_CERTAIN] for each in found if _CERTAIN in each]
    left = [each for each in found if _CERTAIN not in each]
    return (
        len(converted) >= _TOO_MANY_FOR_CHANCE
        and all(int(day[-2:]) <= 12 for day in converted)
        and bool(left)
        and not any("dmy" in each and "mdy" in each for each in left)
    )


def _stated_order(heading: str) -> list[str]:
    stated = re.search(r"\b(d+|m+|y+)\W?(d+|m+)\W?(d+|y+)\b", heading.lower().replace("_", " "))
    order = "".join(field[0] for field in stated.groups()) if stated else ""
    return [order] if order in ("dmy", "mdy", "ymd") else []


def _orders_that_fit(readings: list[dict[str, str]]) -> list[str]:
    def years(order: str) -> int:
        return len({each[order][:4] for each in readings})

    fit = [order for order in ("dmy", "mdy", "ymd") if all(order in each for each in readings)]
    # Few write 24/02/13 for 2024, so that is in question only if it puts the visits in fewer years.
    if "ymd" in fit and any(years(order) <= years("ymd") for order in fit if order != "ymd"):
        fit.remove("ymd")
    return fit or ["dmy", "mdy"]


def _readings(cell: str, only_dates: bool) -> dict[str, str] | None:
    """The date under each order of day, month and year that gives one. None if it is not written like one."""
    if len(cell) > _LONGEST:
        return None
    text = _FILLER.sub(" ", _TIME.sub("", cell.lower()))
    if only_dates and (days := _EXCEL_DAYS.fullmatch(text)):
        return {_CERTAIN: (_EXCEL_DAY_ZERO + timedelta(int(days[1]))).isoformat()}
    fields = _FIELD.findall(text)
    if len(fields) == 1 and re.fullmatch(r"\d{8}", digits := fields[0]):
        if day := _iso(digits[:4], digits[4:6], digits[6:]):
            return {_CERTAIN: day}
        fields = [digits[:2], digits[2:4], digits[4:]] if only_dates else []
    numbers = [field for field in fields if field.isdecimal()]
    months = [_month(field) for field in fields if not field.isdecimal()]
    if len(fields) == 2 and (month := _whole_month(numbers, months)):
        return {_CERTAIN: month}
    if len(fields) != 3 or len(months) > 1 or "" in months:
        return None

    if months:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        found = {_CERTAIN: _iso(year, months[0], day)}
    elif len(numbers[0]) == 4:
        found = {_CERTAIN: _iso(*numbers)}
    elif len(numbers[2]) in (2, 4):
        first, second, last = numbers
        found = {
            "dmy": _iso(last, second, first),
            "mdy": _iso(last, first, second),
            "ymd": _iso(first, second, last),
        }
    else:
        return None
    return {order: day for order, day in found.items() if day}


def _month(word: str) -> str:
    return next((str(n) for n, name in enumerate(_MONTHS, 1) if len(word) > 2 and name.startswith(word)), "")


def _whole_month(numbers: list[str], months: list[str]) -> str:
    """2024-02 for Feb 2024, 02/2024 and the like."""
    month, year = sorted(numbers + months, key=len)
    return _iso(year, month, "1")[:7] if month and len(year) == 4 else ""


def _iso(year: str, month: str, day: str) -> str:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return ""
    y, m, d = int(year), int(month), int(day)
    if len(year) == 2:
        y += 2000 if 2000 + y <= date.today().year + 1 else 1900
    exists = 1900 <= y < 2100 and 1 <= m <= 12 and 1 <= d <= calendar.monthrange(y, m)[1]
    return date(y, m, d).isoformat() if exists else ""
