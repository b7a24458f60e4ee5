from itertools import product

import openpyxl
import pytest

from retina.data.graders.cells import Grade
from retina.data.graders.vote import (
    ANOTHER_FINDING,
    CANNOT_GRADE,
    DISAGREED,
    NOT_GRADED,
    RULES,
    SEVERAL,
    Verdict,
    decide,
)
from retina.data.manifest import inspect_manifest, read_manifest
from retina.data.roster.listed import read_roster
from retina.errors import RetinaError

TWO = "Drusen G1,Exudates G1,Drusen G2,Exudates G2"
ROWS = ["N,no,n,No", "Y,no,Y,No", "Y,no,n,No", "CG,CG,CG,CG", "Y,yes,Y,Yes", "N,yes,,", ",,,", "Y,N,N,Y"]
EXPECTED = ["normal", "drusen", "drusen", CANNOT_GRADE, SEVERAL, "exudates", NOT_GRADED, DISAGREED]
AS_LABELS = [
    *("normal,Normal", "drusen,Drusen", "drusen,normal", "CG,cannot grade", "both,Drusen + hard exudates"),
    *("exudates,", ",", "drusen,exudates"),
]


@pytest.fixture
def sheet(tmp_path, touch):
    touch(*(f"{n}.jpg" for n in range(9)))

    def save(header, rows, files=None):
        lines = [f"{n}.jpg,{row}" for n, row in zip(files or range(len(rows)), rows, strict=True)]
        (tmp_path / "grades.csv").write_text("\n".join(["Our study", f"Photo,{header}", *lines]), "utf-8")
        return tmp_path / "grades.csv"

    return save


def outcomes(path, **options):
    found = inspect_manifest(path, **options)
    assert not found.problems
    return [cause or label for cause, label in zip(found.causes, found.frame["label"], strict=True)]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (TWO, ROWS),
        ("g1_drusen,g1_hard_exudates,g2_drusen,g2_hard_exudates", ROWS),
        ("Drusen (Ash),Exudates (Ash),Drusen (Birch),Exudates (Birch)", ROWS),
        ("DrusenR1,ExudatesR1,DrusenR2,ExudatesR2", ROWS),
        ("Drusen? (Y/N),Exudates? (Y/N),Drusen? (Y/N),Exudates? (Y/N)", ROWS),
        ("Grader 1,Grader 2", AS_LABELS),
        ("Label AB,Label CD", AS_LABELS),
        ("Ash,Birch", AS_LABELS),
        ("Grade 1,Grade 2,Grader 1,Grader 2", [f"{row},Ash,Birch" for row in AS_LABELS]),
    ],
)
def test_a_column_for_each_grader(sheet, header, rows):
    assert outcomes(sheet(header, rows)) == EXPECTED


@pytest.mark.parametrize(
    ("header", "rows"), [("Drusen,Exudates", ROWS), ("Grade", AS_LABELS), ("label", AS_LABELS)]
)
def test_a_row_for_each_grader(sheet, header, rows):
    cells = [row.split(",") for row in rows]
    half = len(cells[0]) // 2
    long = [",".join(["A", *row[:half]]) for row in cells] + [",".join(["B", *row[half:]]) for row in cells]
    path = sheet(f"Grader,{header}", long, files=[*range(8), *(f"./{n}" for n in range(8))])
    assert outcomes(path) == EXPECTED
    roster = read_roster(path)
    assert list(roster.frame["findings"]) == [
        "normal",
        "drusen",
        "drusen",
        "",
        "drusen;exudates",
        "exudates",
        "",
        "",
    ]
    assert roster.own_columns == []


def test_graders_named_above_their_columns(sheet, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Photo", "Grader 1", None, "Grader 2"])
    book.active.append([None, "Drusen", "Exudates", "Drusen", "Exudates"])
    book.active.merge_cells("A1:A2")
    for n, row in enumerate(ROWS):
        book.active.append([f"{n}.jpg", *row.split(",")])
    book.save(tmp_path / "grades.xlsx")
    assert outcomes(tmp_path / "grades.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("rule", "disputed"),
    [
        ("any", ["drusen", SEVERAL]),
        ("Leave out", [DISAGREED, DISAGREED]),
        ("G1", ["drusen", "drusen"]),
        ("g2", ["normal", "exudates"]),
    ],
)
def test_rules_change_only_the_disputed(sheet, rule, disputed):
    expected = [*EXPECTED[:2], disputed[0], *EXPECTED[3:7], disputed[1]]
    assert outcomes(sheet(TWO, ROWS), disagreement=rule) == expected


@pytest.mark.parametrize(
    ("header", "rows", "labels", "expected"),
    [
        ("Drusen,Exudates", ["1,0", "0.0,0", "N,", "Y,"], {}, ["drusen", "normal", NOT_GRADED, NOT_GRADED]),
        ("Drusen,Exudates", ["x,", ","], {}, ["drusen", NOT_GRADED]),
        ("Drusen,Exudates", ["x,", ","], {"blank": "no"}, ["drusen", "normal"]),
        ("Drusen,Exudates", ["+,-", "-,-"], {}, ["drusen", "normal"]),
        ("Drusen,Exudates", ["2,1", "9,1"], {"1": "no", "2": "yes", "9": "CG"}, ["drusen", CANNOT_GRADE]),
        ("Drusen,Exudates", ["Y,Y"], {"both": "exudates"}, ["exudates"]),
        ("Drusen,Exudates,Normal", [",,1", "1,0,1", "0,0,0"], {}, ["normal", "drusen", ANOTHER_FINDING]),
        ("Drusen,Exudates,Soft exudates", ["N,N,Y", "N,Y,Y"], {}, [ANOTHER_FINDING, "exudates"]),
        (
            "Soft drusen,Hard drusen,Exudates",
            ["N,Y,N", "N,,N", "N,N,N"],
            {},
            ["drusen", NOT_GRADED, "normal"],
        ),
        ("Drusen,Drusen size,Drusen AI", ["Y,1,N", "N,0,Y"], {}, ["drusen", "no drusen"]),
        (f"{TWO},Gradable", ["N,N,N,N,no", "N,N,N,N,yes"], {}, [CANNOT_GRADE, "normal"]),
        (TWO, ["CG,CG,N,N", "CG,CG,Y,N", "Y,,N,N"], {}, [CANNOT_GRADE, "drusen", "drusen"]),
        (
            f"{TWO},Drusen adjudicated",
            ["Y,N,N,N,N", "Y,Y,N,Y,N", "Y,N,Y,N,"],
            {"blank": "no"},
            ["normal", "exudates", "drusen"],
        ),
        (f"{TWO},Drusen adj", ["Y,N,N,N,N"], {}, ["normal"]),
        (f"{TWO},Adj", ["Y,N,Y,N,normal"], {}, ["normal"]),
        ("G1,G2,Adj", ["drusen,drusen,normal"], {}, ["normal"]),
        ("Grade AB,Grade CD,Grade ADJ", ["drusen,drusen,normal"], {}, ["drusen"]),
        ("Drusen AB,Drusen ADJ", ["Y,N"], {}, ["drusen"]),
        (f"{TWO},Final", ["Y,N,N,N,normal", "Y,N,N,N,"], {}, ["normal", "drusen"]),
        (f"{TWO},label", ["Y,N,maybe,N,normal"], {}, ["normal"]),
        (f"{TWO},label", ["Y,N,N,N,mild"], {}, ["mild"]),
        (f"{TWO},Diagnosis", ["Y,N,Y,N,diabetes"], {}, ["drusen"]),
        ("G1,G2,G3", ["normal,drusen,exudates", "normal,normal,drusen"], {}, [DISAGREED, "normal"]),
        (
            "G1,G2",
            ["0,1", "0,0", "9,9"],
            {"0": "normal", "1": "drusen", "9": "CG"},
            ["drusen", "normal", CANNOT_GRADE],
        ),
        ("G1,G2", ["no drusen,no drusen", "mild,severe"], {}, ["no drusen", DISAGREED]),
        ("label,drusen,exudates", ["both,Y,Y", "normal,Y,N"], {}, ["both", "normal"]),
    ],
)
def test_cells(sheet, header, rows, labels, expected):
    assert outcomes(sheet(header, rows), labels=labels) == expected


def test_a_key_under_the_table_is_no_image(sheet):
    path = sheet(f"{TWO},Study ID", [f"{row},{n // 2}" for n, row in enumerate(ROWS)])
    path.write_text(path.read_text("utf-8") + "\n,,,,,CG = cannot grade", "utf-8")
    assert outcomes(path) == EXPECTED


def test_named_columns(sheet):
    path = sheet("DRU_A,HE_A,DRU_B,HE_B", ROWS)
    columns = dict(zip(TWO.split(","), ["DRU_A", "HE_A", "DRU_B", "HE_B"], strict=True))
    assert outcomes(path, columns=columns) == EXPECTED


@pytest.mark.parametrize(
    ("header", "rows", "options", "message"),
    [
        (TWO, ["N,N,N,N", "Y,N,maybe,N"], {}, "(?s)row 4, 1.jpg: 'maybe' is neither yes nor no.*maybe=yes"),
        (TWO, ROWS, {"labels": {"both": "Normal"}}, "cannot count as normal"),
        (TWO, ROWS, {"disagreement": "G3"}, "'G3' is no rule"),
        (TWO, [",,,"], {}, "no image has a grade"),
        ("Drusen OD,Drusen OS", ["Y,N"], {}, "grade two eyes, but each row names one photograph"),
        ("Drusen V1,Exudates V1,Drusen V2,Exudates V2", ROWS, {}, "no column 'label'"),
    ],
)
def test_refusals(sheet, header, rows, options, message):
    with pytest.raises(RetinaError, match=message):
        read_manifest(sheet(header, rows), **options)


def test_rows_of_one_image_must_not_contradict_each_other(sheet):
    rows = ["A,1,normal", "B,2,normal", "A,3,normal", "A,3,both"]
    assert inspect_manifest(sheet("Grader,patient,label", rows, files=[0, 0, 1, 1])).problems == [
        "row 3, 0.jpg: listed for two different patients",
        "row 5, 1.jpg: graded twice by one grader, in different ways",
    ]


def test_agreement_is_told(sheet):
    note = inspect_manifest(sheet(TWO, ROWS)).notes[-1]
    assert "disagreed on 2 of the 6 images" in note
    # Drusen is NYYYY against NYNYN: 3/5 agree, and 11/25 would by chance.
    assert "drusen was 60.0% in 5 images (Cohen's kappa 0.29, 95% interval -" in note
    assert f"1 image {SEVERAL}" in note


def test_a_roster_uses_only_grades_that_it_understands(sheet):
    def findings(*args, **options):
        return list(read_roster(sheet(*args), **options).frame["findings"])

    assert findings("Diagnosis", ["drusen; exudates", "no drusen", "drusen?", "CG"]) == [
        "drusen;exudates",
        "",
        "",
        "",
    ]
    assert findings(TWO, ["N,N,maybe,N", "N,N,N,N"]) == ["", "normal"]
    assert findings("Drusen", ["Y", "N"]) == ["", ""]
    assert findings("Drusen", ["Y", "N"], labels={"no drusen": "normal"}) == ["drusen", "normal"]


def test_no_rule_calls_an_eye_normal_unless_most_who_looked_did():
    normal = Grade()
    kinds = [normal, Grade(cannot_grade=True), Grade(frozenset({"drusen"}), frozenset({"exudates"}))]
    kinds += [
        Grade(frozenset(seen)) for seen in (["drusen"], ["exudates"], ["other"], ["drusen", "exudates"])
    ]
    for rule, size in product(RULES, range(5)):
        for grades in product(kinds, repeat=size):
            verdict = decide(grades, rule)
            assert verdict == decide(grades[::-1], rule)
            assert verdict != Verdict() or 2 * grades.count(normal) > size


def test_other_examinations_that_are_normal_are_no_graders(sheet):
    path = sheet("Lens,ECG", ["normal,normal", "cataract,normal", "normal,other"])
    assert list(read_roster(path).frame["findings"]) == ["", "", ""]
    with pytest.raises(RetinaError, match="no column 'label'"):
        read_manifest(path)
    beside_grades = sheet("Grade,Lens", ["drusen,normal", ",normal"])
    assert list(read_roster(beside_grades).frame["findings"]) == ["drusen", ""]


@pytest.mark.parametrize(
    ("header", "diseased", "healthy", "labels"),
    [("Diagnosis", "AMD", "Normal", {"AMD": "drusen"}), ("Drusen,Exudates", "x,", ",", {"blank": "no"})],
)
def test_a_roster_uses_no_grades_that_cover_only_one_kind_of_eye(sheet, header, diseased, healthy, labels):
    path = sheet(header, [diseased] * 3 + [healthy] * 5)
    roster = read_roster(path)
    assert set(roster.frame["findings"]) == {""} and "No grade was used" in roster.notes[-1]
    assert list(read_roster(path, labels=labels).frame["findings"]) == ["drusen"] * 3 + ["normal"] * 5
