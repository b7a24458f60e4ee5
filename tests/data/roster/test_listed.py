from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from retina.data.roster import listed
from retina.data.roster.listed import read_roster
from retina.data.roster.roster import COLUMNS
from retina.data.roster.spelling import side_of, usual_spellings
from retina.errors import RetinaError


@pytest.fixture
def read(tmp_path, touch):
    touch(*(f"{n}.jpg" for n in range(24)))

    def read_sheet(text="", options=None, **columns):
        if columns:
            rows = zip(*columns.values(), strict=True)
            lines = [",".join([f"{n}.jpg", *map(str, row)]) for n, row in enumerate(rows)]
            text = "\n".join([",".join(["Photo", *columns]), *lines])
        (tmp_path / "list.csv").write_text(text, encoding="utf-8")
        return read_roster(tmp_path / "list.csv", **(options or {}))

    return read_sheet


def test_a_clinical_sheet(read, tmp_path):
    roster = read(
        "Our cohort;;\n\nStudy ID;DOB;Exam date;Eye;Photo;HbA1c;Findings;Diagnosis\n"
        "001;01/02/1950;13/02/2024;OD;0.jpg;7,1;x;Drusen\n"
        "1;01/02/1950;01/03/2024;Left;.\\1.JPG;7,2;;glaucoma\n"
        "2;;n/a;RE;gone.jpg;;;\n"
        "3;;;;;;;\n"
        ";;;;;%;;\n"
        "OD means right eye\n"
    )
    assert list(roster.frame) == [*COLUMNS, "DOB", "HbA1c", "Findings 2", "Diagnosis"]
    assert roster.own_columns == list(roster.frame)[len(COLUMNS) :]
    assert roster.frame[list(COLUMNS)].to_numpy().tolist() == [
        ["0.jpg", str(tmp_path / "0.jpg"), "", "001", "2024-02-13", "right", "drusen"],
        [".\\1.JPG", str(tmp_path / "1.jpg"), "", "001", "2024-03-01", "left", ""],
        ["gone.jpg", "", listed.MISSING, "2", "", "right", ""],
        ["", "", listed.UNNAMED, "3", "", "", ""],
    ]
    assert "patients from 'Study ID', visits from 'Exam date', eyes from 'Eye'" in roster.notes[0]
    assert "taken for one person: 1 patient" in roster.notes[1]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["File", "Patient", "Date", "Side"])
    book.active.append(["a.jpg", 7, datetime(2024, 2, 1, 9, 30), "L"])
    book.save(tmp_path / "list.xlsx")
    frame = read_roster(tmp_path / "list.xlsx").frame
    assert frame[["patient", "visit", "eye"]].to_numpy().tolist() == [["7", "2024-02-01", "left"]]


@pytest.mark.parametrize(
    "ids", [("1", "001", "1.0"), ("P-07", "p7", "P 007"), ("01-002", "1-2"), ("943 476 5919", "9434765919")]
)
def test_spellings_of_one_id(ids):
    assert len(set(usual_spellings(ids).values())) == 1


@pytest.mark.parametrize(
    "ids",
    [
        ("1-12", "11-2", "112"),
        ("1 12", "11 2", "112"),
        ("1.1", "1.01", "1.10", "11"),
        ("1", "-1", "1+", "10", "1.000"),
        ("a01b2", "a1b02"),
        ("Ann Ely", "Anne Ly"),
        ("1001 20002", "10012 0002"),
    ],
)
def test_ids_that_could_be_two_people(ids):
    assert len(set(usual_spellings(ids).values())) == len(ids)


def test_sides():
    assert {
        side_of(cell) for cell in ("OD", "r", "RE", "Right eye", "O.D.", "\uff2f\uff24", "Right (OD)")
    } == {"right"}
    assert {side_of(cell) for cell in ("OS", "L", "le", "LEFT", "Lt")} == {"left"}
    assert {side_of(cell) for cell in ("OU", "both", "L/R", "1", "not left", "")} == {""}


PAIRS = [f"9990{n // 2}" for n in range(12)]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Case ID": range(12), "NHS number": PAIRS}, PAIRS),
        ({"Study ID": range(12), "NHS number": PAIRS}, PAIRS),
        ({"Study ID": ["AMD1"] * 12, "ID": PAIRS}, PAIRS),
        ({"StudyID": range(12)}, list(map(str, range(12)))),
        ({"Kennung": [f"P{n}" for n in PAIRS]}, [f"P{n}" for n in PAIRS]),
        ({"Postcode": PAIRS, "Family ID": PAIRS, "Initials": PAIRS, "Pressure": PAIRS}, [""] * 12),
        ({"Patient": ["unknown", "?", "7"]}, ["", "", "7"]),
    ],
)
def test_the_patient_column(read, columns, expected):
    assert list(read(**columns).frame["patient"]) == expected


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Visit": ["V1", "v01"], "Date": ["01/02/2024"] * 2}, ["v01", "v01"]),
        ({"Visit": ["extra", "extra"], "Date": ["2024-01-02", "2 Feb 2024"]}, ["2024-01-02", "2024-02-02"]),
        ({"Date of birth": ["1990-01-02"], "Date graded": ["2024-01-02"]}, [""]),
        ({"Date": ["1950-01-02"]}, [""]),
        ({"Date of visit (dd/mm/yyyy)": ["01/02/2024"]}, ["2024-02-01"]),
    ],
)
def test_the_visit_column(read, columns, expected):
    assert list(read(**columns).frame["visit"]) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Date": ["01/01/2024", "01/02/2024"]}, r"row 3: the date '01/02/2024' could be .*dd/mm/yyyy"),
        ({"Date": ["31/02/2024"]}, "row 2: '31/02/2024' under 'Date' is not a possible date"),
        ({"Date": [f"2024-{n:02}-03" for n in range(1, 10)] + ["13/03/2024"]}, "swapped their day and month"),
        ({"Study ID": [1, 1, 2, 2], "NHS no": [5, 6, 6, 5]}, "'Study ID', 'NHS no'"),
        ({"Patient": ["9.99E+11"]}, "row 2: .* rounded"),
        ({"Name": ["A Ash", "A Ash"], "DOB": ["1950", "1961"]}, "row 3: .* two people"),
    ],
)
def test_what_cannot_be_known_is_refused(read, columns, message):
    with pytest.raises(RetinaError, match=message):
        read(**columns)


def test_named_columns_and_labels(read):
    options = {"columns": {"patient": "Who", "visit": "When", "label": "G"}, "labels": {"1": "drusen"}}
    frame = read(options=options, Who=["a"], When=["x"], G=[1]).frame
    assert frame[["patient", "visit", "findings"]].to_numpy().tolist() == [["a", "x", "drusen"]]
    with pytest.raises(RetinaError, match="date of birth"):
        read(options={"columns": {"visit": "D.O.B."}}, **{"D.O.B.": ["1990-01-02"]})


def test_files_listed_twice(read, touch):
    touch("x.png", "x.tif")
    frame = read(
        "file,patient,eye\n0.jpg,1,\n./0.jpg,01,L\n1.jpg,2,L\n1.jpg,3,L\n2.jpg,4,L\n2.jpg,4,R\nx,5,L\n3.jpg,6,L,x"
    ).frame
    assert [(Path(row.file).name, row.patient, row.eye, row.fault) for row in frame.itertuples()] == [
        ("0.jpg", "01", "left", ""),
        ("1.jpg", "2", "left", listed.CONTESTED),
        ("1.jpg", "3", "left", listed.CONTESTED),
        ("2.jpg", "4", "left", listed.CONTESTED),
        ("2.jpg", "4", "right", listed.CONTESTED),
        ("", "5", "left", listed.AMBIGUOUS),
        ("3.jpg", "6", "left", listed.MISFIT),
    ]


def test_a_formulas_error_is_nobodys_id(read):
    assert read(Patient=["#REF!", "#REF!", "#DIV/0!", "#7"]).frame["patient"].tolist() == ["", "", "", "#7"]
