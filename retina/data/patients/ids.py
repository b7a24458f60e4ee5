"""Ids that may be one person's, however they were typed."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from retina.data.columns import value_key
from retina.data.groups import connected, same_value_pairs

_ACCENTS = re.compile("[\u0300-\u036f]")
_NUMBER_OR_WORD = re.compile(r"\d+|[^\W\d_]+")


def same_id_pairs(ids: Iterable[str]) -> list[tuple[int, int]]:
    """Rows whose ids differ at most in letter case, accents, leading zeros, spaces and punctuation.

    No one spelling would do: 01-002 may be written as 1-2 or as 01002.
    """
    plain = [_ACCENTS.sub("", unicodedata.normalize("NFD", value_key(text).casefold())) for text in ids]
    run_together = ["".join(_NUMBER_OR_WORD.findall(text)) for text in plain]
    return [
        *same_value_pairs(map(_without_zeros, plain)),
        *same_value_pairs(map(_without_zeros, run_together)),
    ]


def people(ids: pd.Series) -> pd.Series:
    """A number for each row that has an id, shared by the spellings of one id."""
    given = ids[ids != ""]
    return pd.Series(connected(len(given), same_id_pairs(given)), given.index)


def spellings(ids: pd.Series) -> list[list[str]]:
    """The spellings of each id that has several."""
    distinct = ids.drop_duplicates()
    person = people(distinct)
    repeated = person[person.duplicated(keep=False)]
    return [list(written) for _, written in distinct[repeated.index].groupby(repeated)]


def _without_zeros(text: str) -> str:
    parts = _NUMBER_OR_WORD.findall(text)
    return " ".join(_plain_number(part) if part.isdecimal() else part for part in parts) or text


def _plain_number(digits: str) -> str:
    return "".join(str(int(digit)) for digit in digits).lstrip("0") or "0"  # int reads any script's digits
