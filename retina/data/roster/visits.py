"""The order of visits, from their names or dates."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

from retina.data.roster.dates import iso_dates

SortKey = tuple[int, float]  # the stage, and the place within it
_BEFORE, _BASELINE, _DURING, _END = range(4)
_ANY_SCALE = ""
_NAMED = {
    r"screen(ing)?|scr|enroll?ment": (_BEFORE, -math.inf),
    r"base ?line|bl|initial|pre ?(op|treatment)?|before": (_BASELINE, 0.0),
    r"final|last|exit|end( of (study|treatment))?|eos|eot|post ?(op|treatment)?|after": (_END, 0.0),
}
_DAYS_IN = {"d|days?": 1, "w|wks?|weeks?": 7, "m|mos?|mths?|months?": 365.25 / 12, "y|yrs?|years?": 365.25}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_NUMBER = r"(?P<number>-?\d{1,9}(\.\d+)?)"
_FOLLOW_UP = r"follow ?up|fu"
_SAYS_NOTHING = re.compile(r"\barm \d+$|\bvisit\b|\bno\b\.?|#|(?<=\d)(st|nd|rd|th)\b")


def visit_order(visits: Iterable[str]) -> dict[str, SortKey | None]:
    """A key to sort each visit by, or None where its place among the others cannot be known.

    Dates, times since baseline and numbers cannot be compared with one another, so only the commonest of
    these scales gets keys. Two names for one time, such as `month 12` and `year 1`, get equal keys.
    """
    distinct = list(dict.fromkeys(visits))
    dates = iso_dates(distinct)
    places = {visit: _of_date(dates[visit]) if visit in dates else _of_name(visit) for visit in distinct}
    counts = Counter(place[0] for place in places.values() if place and place[0] != _ANY_SCALE)
    commonest = [scale for scale, count in counts.items() if count == max(counts.values())]
    comparable = [_ANY_SCALE, *commonest] if len(commonest) == 1 else [_ANY_SCALE]
    return {visit: place[1] if place and place[0] in comparable else None for visit, place in places.items()}


@lru_cache(maxsize=4096)
def reads_as_visit(text: str) -> bool:
    return bool(iso_dates([text]).get(text) or _of_name(text))


@lru_cache(maxsize=4096)
def is_named_visit(text: str) -> bool:
    """As `reads_as_visit`, but not for `7` or `P7`, which could be anything."""
    place = _of_name(text)
    is_bare = text.isdecimal() or (place is not None and place[0].startswith("series"))
    return bool(iso_dates([text]).get(text)) or (place is not None and not is_bare)


def _of_date(meanings: list[str]) -> tuple[str, SortKey] | None:
    if len(meanings) != 1:
        return None
    day = date.fromisoformat(f"{meanings[0]}-01"[:10])  # a whole month counts from its first day
    return "date", (_DURING, day.toordinal())


def _of_name(visit: str) -> tuple[str, SortKey] | None:
    """The scale that the visit is on, and its place there."""
    # A hyphen is a minus only after a space: "day -7", but "day-7".
    text = re.sub(r"_|(?<=\S)-|-(?!\d)", " ", visit.lower().partition("(")[0])
    text = " ".join(_SAYS_NOTHING.sub(" ", re.sub(r"visit(?=\d)", "", text)).split())
    for name, key in _NAMED.items():
        if re.fullmatch(name, text):
            return _ANY_SCALE, key
    if text in _ORDINALS:
        return "number", (_DURING, _ORDINALS.index(text) + 1)
    if re.fullmatch(_FOLLOW_UP, text):
        return "follow-up", (_DURING, 0)

    counted = re.fullmatch(rf"(?P<before>[^\d-]*){_NUMBER}(?P<after>\D*)", text)
    if not counted:
        return None
    number, before, after = float(counted["number"]), counted["before"].strip(), counted["after"].strip()
    words = f"{before} {after}".strip()
    unit = re.sub(rf"\b({_FOLLOW_UP})\b", "", words).strip()
    for name, days in _DAYS_IN.items():
        if re.fullmatch(name, unit):
            return "time", (_BEFORE if number < 0 else _DURING, round(number * days, 3))
    if words in ("", "v"):
        return "number", (_DURING, number)
    if re.fullmatch(_FOLLOW_UP, words):
        return "follow-up", (_DURING, number)
    # "Round 2" follows "Round 1", but "2 left" or "Feb 24" says nothing about order.
    is_series = before.isalpha() and not after and not iso_dates([f"{before} 2000"])
    return (f"series {before}", (_DURING, number)) if is_series else None
