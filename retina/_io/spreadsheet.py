"""Tables in which users' text stays text when a spreadsheet opens them."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retina._io.files import replacing

if TYPE_CHECKING:
    import pandas as pd

# A cell can also start after a semicolon, tab or line break, depending on the spreadsheet's language.
# Text that already has apostrophes there gets one more, which is what lets `restore` be exact.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA_AHEAD = r"(?='* *[=+\-@])"
_FORMULA = re.compile(_CELL_START + _FORMULA_AHEAD)
_PROTECTED = re.compile(_CELL_START + "'" + _FORMULA_AHEAD)
_has_sign = re.compile(r"[=+\-@]").search  # several times quicker than finding no formula
NOT_ALLOWED_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_TAB, _WIDEST_COLUMN, _ROWS_MEASURED = 31, 60, 300


def protect(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Other values are unchanged."""
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) and _has_sign(value) else value


def restore(value: Any) -> Any:
    """Undo `protect`."""
    return _PROTECTED.sub(r"\1", value) if isinstance(value, str) else value


def write_rows(
    path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]], *, bom: bool = False
) -> None:
    """Write a CSV file row by row. Excel needs the `bom` to show letters outside ASCII."""
    encoding = "utf-8-sig" if bom else "utf-8"
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(protect, header))
        writer.writerows(map(protect, row) for row in rows)


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    """Read a CSV file written here, row by row, as text."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file)
        header = [restore(name) for name in next(reader, [])]
        for row in reader:
            yield dict(zip(header, map(restore, row) if "'" in "".join(row) else row, strict=False))


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table without its index; a missing value is an empty cell."""
    write_rows(path, list(table.columns), rows_of(table))


def rows_of(table: pd.DataFrame) -> list[list[Any]]:
    """With None for a missing value."""
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def read_csv(path: Path, text: Collection[str] = ()) -> pd.DataFrame:
    """Read a CSV file written here.

    The columns named in `text` stay text, even `007`, `NA` and the empty cell. In the others an empty cell is
    NaN.
    """
    import pandas as pd

    header = pd.read_csv(path, nrows=0).columns
    as_text = [name for name in header if restore(name) in text]
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(as_text, str),
        keep_default_na=False,
        na_values={name: [""] for name in header if name not in as_text},
    )
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(restore)
    return table.rename(columns=restore)


def write_sheets(path: Path, sheets: Mapping[str, Iterable[Iterable[Any]]]) -> None:
    """Write an XLSX workbook from each sheet's rows, of which the first is the header."""
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "nan_inf_to_errors": True}
    with replacing(path) as scratch, scratch.open("wb") as file, Workbook(file, options) as workbook:
        bold = workbook.add_format({"bold": True})
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(_tab_name(title, workbook.sheetnames))
            sheet.freeze_panes(1, 0)
            rows = iter(rows)
            first_rows = [list(row) for row in islice(rows, _ROWS_MEASURED)]
            for column, width in enumerate(_column_widths(first_rows)):
                sheet.set_column(column, column, width)
            for number, row in enumerate(chain(first_rows, rows)):
                for column, value in enumerate(row):
                    if value == "" or value is None:
                        continue
                    if isinstance(value, str):  # so that neither a formula nor a link is made of it
                        sheet.write_string(number, column, _plain_text(value), None if number else bold)
                    else:
                        sheet.write(number, column, value)


def _tab_name(title: str, taken: Iterable[str]) -> str:
    """Excel wants them short, different in more than letter case, and without some punctuation."""
    plain = " ".join(re.sub(r"[\\/*?\[\]']", " ", _plain_text(title).replace(":", ",")).split())
    used = {name.lower() for name in taken}
    endings = chain([""], (f" {number}" for number in count(2)))
    names = (plain[: _LONGEST_TAB - len(ending)] + ending for ending in endings)
    return next(name for name in names if name.lower() not in used)


def _column_widths(rows: list[list[Any]]) -> list[int]:
    """In characters. A note under a table has a row to itself, and may run across the columns."""

    def length(value: Any) -> int:
        return len(f"{value:.8g}" if isinstance(value, float) else str(value))

    whole_rows = [row for row in rows if len(row) == len(rows[0])]
    return [min(_WIDEST_COLUMN, 3 + max(map(length, cells))) for cells in zip(*whole_rows, strict=True)]


def _plain_text(text: str) -> str:
    # The library takes text between <r> and </r> for markup.
    return NOT_ALLOWED_IN_XML.sub("\ufffd", text + " " if text.endswith("</r>") else text)
