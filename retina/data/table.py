"""A spreadsheet as people save it (CSV, TSV or XLSX) to rows of text under a header."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from retina._io.spreadsheet import restore
from retina.errors import RetinaError

MAX_BYTES = 100_000_000  # also of a workbook once unpacked
MAX_ROWS = 200_000
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 10_000_000
MAX_TITLE_ROWS = 100
_HEADER_LENGTH = 20_000  # characters of a line that are enough to tell its separator

Row = tuple[int, list[str]]  # the number that the user sees beside the row, and its cells
HeaderScore = Callable[[list[str]], int]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]  # none is empty; one may be shorter or longer than the header
    above: list[Row]  # titles, as a rule


def decode(content: bytes) -> str:
    """Text as Excel and Notepad save it: by its byte-order mark, else UTF-8, else Western Windows."""
    if not content:  # of which the library would complain
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def tidy(text: str) -> str:
    """Text without the spaces and invisible marks that pasting leaves around it."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", re.sub("[\ufeff\u200b\u200e\u200f\u202a\u202c]", "", text)).strip()


def read_table(path: Path, header_score: HeaderScore) -> Table:
    """Read the rows under the header, which is the first row that `header_score` rates highest.

    Looking for the header also settles the separator or the sheet, so neither is guessed from statistics.
    """
    if not path.is_file():
        raise RetinaError(f"{path}: there is no such file. Give the path of a CSV, TSV or XLSX file.")
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path, f"{MAX_BYTES // 10**6} MB")
    content = path.read_bytes()
    is_workbook = content.startswith(b"PK\x03\x04")
    rows = (_workbook_rows if is_workbook else _text_rows)(path, content, header_score)
    if not rows:
        raise RetinaError(f"{path}: the file is empty. It needs a header, then one row for each image.")
    widest = max(len(cells) for _, cells in rows)
    if len(rows) > MAX_ROWS or widest > MAX_COLUMNS or len(rows) * widest > MAX_CELLS:
        raise _too_large(path, f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells")
    start = max(range(min(len(rows), MAX_TITLE_ROWS)), key=lambda index: header_score(rows[index][1]))
    header = rows[start][1]
    # Tables that were pasted one under another repeat their header.
    return Table(header, [row for row in rows[start + 1 :] if row[1] != header], rows[:start])


def _too_large(path: Path, limit: str) -> RetinaError:
    return RetinaError(f"{path}: the table is over the limit of {limit}. Delete what is unused, or split it.")


def _not_a_table(path: Path) -> RetinaError:
    return RetinaError(
        f"{path}: this is not a CSV, TSV or XLSX file, or it is damaged or has a password. "
        "Open it in your spreadsheet program and save it as XLSX or as CSV UTF-8."
    )


def _filled(rows: Iterator[Row]) -> Iterator[Row]:
    for number, cells in rows:
        tidied = [tidy(restore(cell) if "'" in cell else cell) for cell in cells]
        if any(tidied):
            yield number, tidied


def _best_score(rows: list[Row], header_score: HeaderScore) -> int:
    return max((header_score(cells) for _, cells in rows[:MAX_TITLE_ROWS]), default=0)


def _text_rows(path: Path, content: bytes, header_score: HeaderScore) -> list[Row]:
    text = decode(content)
    if "\0" in text:
        raise _not_a_table(path)
    lines = list(io.StringIO(text.rstrip("\x1a"), newline=None))
    top = list(islice((line[:_HEADER_LENGTH] for line in lines if line.strip(",;\t|\n ")), MAX_TITLE_ROWS))

    def fit(separator: str) -> tuple[int, int]:
        rows = list(_filled(_line_by_line(top, separator)))
        return _best_score(rows, header_score), sum(len(cells) > 1 for _, cells in rows)

    def bounded(rows: Iterator[Row]) -> list[Row]:
        return list(islice(_filled(rows), MAX_ROWS + 1))

    try:
        separator = max(",;\t|", key=fit)
        try:
            return bounded(_records(lines, separator))
        except csv.Error:
            # A quotation mark typed by hand must not swallow the rows after it.
            return bounded(_line_by_line(lines, separator))
    except csv.Error as error:
        raise _not_a_table(path) from error


def _records(lines: list[str], separator: str) -> Iterator[Row]:
    return enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1)


def _line_by_line(lines: list[str], separator: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        yield number, next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _workbook_rows(path: Path, content: bytes, header_score: HeaderScore) -> list[Row]:
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_BYTES:
            raise _too_large(path, f"{MAX_BYTES // 10**6} MB unpacked")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except RetinaError:
        raise
    except Exception as error:  # the zip, XML and openpyxl layers each have failures of their own
        raise _not_a_table(path) from error

    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    if sum(sheet.max_row * sheet.max_column for sheet in visible) > MAX_CELLS:
        raise _too_large(path, f"{MAX_CELLS:,} cells")
    sheets = {sheet.title: rows for sheet in visible if (rows := list(_filled(_sheet_rows(sheet))))}
    scores = {title: _best_score(rows, header_score) for title, rows in sheets.items()}
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]] > 0:
        raise RetinaError(
            f"{path}: more than one sheet could be the list of images ({', '.join(best)}). "
            "Put all the rows on one sheet, or hide the sheets that are not to be used."
        )
    return sheets[best[0]] if best else []


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    grid = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    # A patient's id is often merged down over both eyes; left blank, the second eye would leave its patient.
    for merged in sheet.merged_cells.ranges:
        for row in grid[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
    return enumerate(grid, 1)


def _shown(cell: Any) -> str:
    """A cell as the user sees it: the number 7 in the format 000 is the id 007."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(digits)
    return str(value)
