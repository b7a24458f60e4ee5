import numpy as np
import openpyxl
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from retina._io import spreadsheet

NAMES = [
    "=1+1",
    "+a",
    "-a",
    "@a",
    " =a",
    "\t=a",
    "a;=b",
    "'=a",
    "007",
    "NA",
    "",
    "眼底 é",
    'a,"b"\nc',
    "a\rb",
]


@settings(max_examples=300)
@given(st.text("=+-@' ;\t\r\na"))
def test_protected_text_is_no_formula_and_is_restored_exactly(text):
    protected = spreadsheet.protect(text)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in protected.split(";"))
    assert spreadsheet.restore(protected) == text


def test_a_table_survives_csv(tmp_path):
    table = pd.DataFrame({"path": NAMES, "=p": [np.nan, *np.linspace(-1, 1, len(NAMES) - 1)], "fold": -1})
    spreadsheet.write_csv(tmp_path / "t.csv", table)
    read = spreadsheet.read_csv(tmp_path / "t.csv", text=["path"])
    pd.testing.assert_frame_equal(read, table, check_exact=True)


def test_xlsx_cells_are_text_or_numbers_and_never_formulas(tmp_path):
    table = pd.DataFrame({"path": ["=1+1", "007", "a\x01"], "p": [0.5, np.nan, -1]})
    spreadsheet.write_sheets(
        tmp_path / "t.xlsx",
        {"a/b": [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]},
    )
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert list(sheet.values) == [("path", "p"), ("=1+1", 0.5), ("007", None), ("a\ufffd", -1)]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


def test_a_workbook_takes_no_text_for_markup_or_a_link(tmp_path):
    texts = ["<r><t>x</t></r>", "https://example.org", "{=1+1}"]
    spreadsheet.write_sheets(tmp_path / "t.xlsx", {"t": [texts]})
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active[1]
    assert [(cell.value.strip(), cell.hyperlink) for cell in cells] == [(text, None) for text in texts]


def test_columns_fit_their_cells_and_tabs_have_names_that_excel_takes(tmp_path):
    rows = [["a", "b"], ["x" * 20, 1 / 3], [], ["a long note " * 20]]
    titles = ["Class " + "x" * 40, "class " + "X" * 41, "a/b: [c]'"]
    spreadsheet.write_sheets(tmp_path / "t.xlsx", dict.fromkeys(titles, rows))
    workbook = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert workbook.sheetnames == ["Class " + "x" * 25, "class " + "X" * 23 + " 2", "a b, c"]
    assert [int(workbook.active.column_dimensions[column].width) for column in "AB"] == [23, 13]
