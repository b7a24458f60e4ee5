"""Whatever the bytes, reading gives the right rows or a clear error."""

import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retina.data.manifest import read_manifest
from retina.errors import RetinaError

NAMES = ["a.jpg", "b, c.jpg", "d;e.jpg", "Müller.jpg"]
HEADER = ["path", "label", "patient", "note"]
AWKWARD = "ab 01,;|\"'éüßñ€"
PLAIN_ROWS = [HEADER, *([name, "normal", "7", ""] for name in NAMES)]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    for name in NAMES:
        (folder / name).touch()
    return folder / "manifest"


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


@st.composite
def tables(draw):
    rows = st.tuples(
        st.sampled_from(NAMES),
        st.sampled_from(["normal", "Ödem", "None", "1"]),
        st.sampled_from(["007", "NA", "1e5", "TRUE", "", "Zoë"]),
        st.text(AWKWARD, max_size=12).map(str.strip),
    )
    return [list(row) for row in draw(st.lists(rows, min_size=1, max_size=6))]


@settings(max_examples=200)
@given(
    tables(),
    st.permutations(range(4)),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.lists(st.lists(st.text(AWKWARD, max_size=8), max_size=5), max_size=3),
)
def test_text_comes_back_as_written(manifest, rows, order, separator, newline, quoting, encoding, titles):
    shuffled = [[row[at] for at in order] for row in [HEADER, *rows]]
    text = as_text(titles + shuffled, delimiter=separator, lineterminator=newline, quoting=quoting)
    manifest.write_bytes(text.encode(encoding))
    assert read_manifest(manifest)[HEADER].to_numpy().tolist() == rows


@given(tables())
def test_a_workbook_comes_back_as_written(manifest, rows):
    manifest.write_bytes(as_workbook([HEADER, *rows]))
    assert read_manifest(manifest)[HEADER].to_numpy().tolist() == rows


EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 8),
        st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b",", b"/", b"..", b"9" * 300]),
    ),
    min_size=1,
    max_size=4,
)


def edited(content, edits):
    for share, removed, inserted in edits:
        at = int(share * len(content))
        content = content[:at] + inserted + content[at + removed :]
    return content


def assert_usable_or_refused(manifest, content):
    manifest.write_bytes(content)
    try:
        frame = read_manifest(manifest)
    except RetinaError as error:
        assert str(error).startswith(str(manifest))
    else:
        assert len(frame) and frame["label"].ne("").all()
        assert set(frame["file"]) <= {str(manifest.parent / name) for name in NAMES}


@settings(max_examples=200)
@given(EDITS)
def test_damaged_text(manifest, edits):
    assert_usable_or_refused(manifest, edited(as_text(PLAIN_ROWS).encode(), edits))


@settings(max_examples=60)
@given(EDITS, st.sampled_from(["", "sheet1.xml", "workbook.xml", "styles.xml"]))
def test_damaged_workbooks(manifest, edits, part):
    whole, damaged = as_workbook(PLAIN_ROWS), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(whole)) as source, zipfile.ZipFile(damaged, "w") as target:
        for name in source.namelist():
            target.writestr(name, edited(source.read(name), edits if name.endswith(f"/{part}") else []))
    assert_usable_or_refused(manifest, damaged.getvalue() if part else edited(whole, edits))
