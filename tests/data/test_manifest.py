from pathlib import Path

import openpyxl
import pytest

from retina.data import table
from retina.data.manifest import combine, read_manifest
from retina.errors import RetinaError

CLEAN = "path,label,patient\nimg/a.jpg,normal,007\nimg/é.jpg,drusen,NA\nimg/c.jpg,normal,7\n"
EXPECTED = [("a.jpg", "normal", "007"), ("é.jpg", "drusen", "NA"), ("c.jpg", "normal", "7")]


@pytest.fixture
def read(tmp_path, touch):
    touch("img/a.jpg", "img/é.jpg", "img/c.jpg")

    def read_content(content, **options):
        path = tmp_path / "list.csv"
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifest(path, **options)

    return read_content


def essentials(frame):
    return [(Path(row.file).name, row.label, row.patient) for row in frame.itertuples()]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "titles": "Our study, 2024; final\n\nsep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "spaces": CLEAN.replace(",", " , \xa0"),
    "letter case": CLEAN.upper(),
    "full stop": CLEAN.replace("normal", "Normal.", 1),
    "usual headings": CLEAN.replace("path,label,patient", "File Name,Diagnosis,Patient_ID"),
    "no extensions": CLEAN.replace(".jpg", ""),
    "bare names": CLEAN.replace("img/", ""),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,3,\n",
    "repeated header": CLEAN.replace("img/c", "path,label,patient\nimg/c"),
    "header sorted down": "img/a.jpg,normal,007\npath,label,patient\nimg/é.jpg,drusen,NA\nimg/c.jpg,normal,7",
    "unclosed quote": CLEAN.replace("patient", "patient,note").replace("007", '007,"big'),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_however_it_was_saved_it_reads_the_same(read, how):
    found = [(name.lower(), *rest) for name, *rest in essentials(read(SAVED_AS[how]))]
    assert found == EXPECTED


def test_a_workbook_reads_as_it_is_shown(read):
    book = workbook(["Title"], ["Path", "Label", "Patient"], ["img/a.jpg", 0, 7], ["img/c.jpg", 1.0, None])
    book.active["C3"].number_format = "000"
    book.active.merge_cells("C3:C4")
    book.create_sheet("Notes", 0).append(["Graded in May"])
    frame = read(book, labels={"0": "normal", "1": "AMD"})
    assert essentials(frame) == [("a.jpg", "normal", "007"), ("c.jpg", "AMD", "007")]


def test_a_second_sheet_of_images_is_not_dropped(read):
    book = workbook(["path", "label"], ["img/a.jpg", "normal"])
    book.copy_worksheet(book.active).title = "Cases"
    with pytest.raises(RetinaError, match=r"more than one sheet.*Cases"):
        read(book)


def test_named_columns_outrank_those_with_our_names(read):
    frame = read(
        "Foto;Befund;label;file;Nr\nimg/a.jpg;GESUND;x;y;1\nimg/c.jpg;Andere;x;y;1",
        columns={"path": "foto", "label": "Befund", "patient": "nr"},
        labels={"gesund": "normal"},
    )
    assert essentials(frame) == [("a.jpg", "normal", "1"), ("c.jpg", "Andere", "1")]
    assert frame.loc[0, ["label 2", "file 2"]].tolist() == ["x", "y"]


def test_own_class_names_take_their_commonest_spelling(read):
    frame = read("path,label\nimg/a.jpg,wet amd\nimg/c.jpg,Wet  AMD\nimg/é.jpg,Wet AMD")
    assert set(frame["label"]) == {"Wet AMD"}


@pytest.mark.parametrize("name", ["玻璃膜疣", "ñ≥", "Норма"])
def test_a_little_text_in_any_script_is_not_taken_for_another_encoding(read, name):
    assert read(f"path,label\nimg/a.jpg,{name}")["label"][0] == name


def test_every_faulty_row_is_listed_by_its_number(read):
    with pytest.raises(RetinaError) as raised:
        read("path,label\nimg/a.jpg,\n\ngone.jpg,x\n,x\nimg/c.jpg,N/A\nimg/c.jpg,x,y\nimg/c.jpg,x")
    lines = str(raised.value).splitlines()
    assert "5 of 6 rows" in lines[0]
    starts = ["2, img/a.jpg: no label", "4, gone.jpg: file not found", "5, (blank): no path", "6,", "7,"]
    assert all(line.startswith(f"  row {start}") for line, start in zip(lines[1:6], starts, strict=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("path,label\n", "no rows"),
        ("path,grade\nimg/a.jpg,1", "no column 'label'.*'grade'"),
        ("path,class,diagnosis\nimg/a.jpg,1,2", "more than one column could be the label"),
        ('path,label,note\nimg/a.jpg,x,"big\nimg/c.jpg,y,5"\n', "stray quotation mark"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "save it as XLSX"),
        (b"PK\x03\x04 cut short", "damaged"),
        ("path,label\nimg/a.jpg," + "x" * 200_000, "not a CSV"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_cannot_be_read_says_why(read, content, cause):
    with pytest.raises(RetinaError, match=cause):
        read(content)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_a_table_over_a_limit_is_refused_and_not_cut_short(read, monkeypatch, limit):
    monkeypatch.setattr(table, limit, 2)
    for content in (CLEAN, workbook(*(line.split(",") for line in CLEAN.splitlines()))):
        with pytest.raises(RetinaError, match="over the limit"):
            read(content)


def test_a_full_path_from_another_computer_counts_from_the_data_folder(read, tmp_path):
    assert essentials(read("path,label\nD:\\work\\img\\a.jpg,x", data_dir=tmp_path / "img"))[0][0] == "a.jpg"
    with pytest.raises(RetinaError, match="file not found"):
        read("path,label\nD:\\work\\other\\a.jpg,x", data_dir=tmp_path / "img")


@pytest.mark.parametrize("written", ["img/a", "a.jpg"])
def test_a_name_that_fits_two_files_is_refused(read, touch, written):
    touch("img/a.png", "other/a.jpg")
    with pytest.raises(RetinaError, match=r"could be img/a.jpg or"):
        read(f"path,label\n{written},x")


def test_a_missing_file_is_not_replaced_by_a_namesake_below(read, touch):
    touch("top.jpg")
    with pytest.raises(RetinaError, match=r"a.jpg: file not found"):
        read("path,label\ntop.jpg,x\na.jpg,y")


def test_combined_manifests_share_spellings_and_keep_their_sources(read):
    first = read("path,label,age\nimg/a.jpg,AMD,70\nimg/c.jpg,AMD,")
    second = read("path,label,source\nimg/é.jpg,amd,clinic")
    frame, _ = combine([(Path("one.csv"), first), (Path("two.csv"), second)])
    assert frame[["label", "source", "age"]].to_numpy().tolist() == [
        ["AMD", "one", "70"],
        ["AMD", "one", ""],
        ["AMD", "clinic", ""],
    ]


def test_manifests_of_one_name_are_told_apart_without_their_whole_paths(read, tmp_path):
    frame = read("path,label\nimg/a.jpg,AMD")
    paths = ["north/labels.csv", "south/labels.csv", "south/labels.csv", "own.csv", "own.xlsx"]
    sources = combine([(tmp_path / path, frame) for path in paths])[0]["source"]
    assert list(sources) == ["north/labels", "south/labels", "south/labels", "own.csv", "own.xlsx"]
