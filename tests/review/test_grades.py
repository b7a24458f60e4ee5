"""No grade is lost, and each reaches the tables."""

import sqlite3
from datetime import datetime
from pathlib import Path

import pytest

from retina._io import spreadsheet
from retina.data.manifest import read_manifest
from retina.errors import RetinaError
from retina.screening.grades.sample import random_order
from retina.screening.listing import Listed
from tests.review.grader import Grader, table

PATTERN = "{patient}/{eye}*"


@pytest.fixture
def out(clinic):
    clinic.add("a.jpg"), clinic.add("b.jpg", dot=True)
    clinic.screen()
    return clinic.out


def test_a_grade_is_in_the_table_when_it_is_acknowledged_and_gone_when_taken_back(out):
    grader = Grader(out)
    grader.grade("a.jpg", "drusen", note='=1+1,\n"faint"\0')
    [(who, note, time)] = table(out, "grader", "note", "time")
    assert (who, note) == ("AB", '=1+1, "faint"') and datetime.fromisoformat(time).tzinfo
    assert "'=1+1" in (out / "grades.csv").read_text("utf-8")
    grader.grade("b.jpg", "normal"), grader.grade("b.jpg", "", replaces="normal")
    grader.grade("b.jpg", "glaucoma", status=404)
    assert table(out) == [("a.jpg", "drusen")]


def test_two_tabs_and_two_graders_never_overwrite_each_other(out):
    one, second_tab, other = Grader(out), Grader(out, "ab"), Grader(out, "CD")
    one.grade("a.jpg", "drusen")
    assert "became: drusen" in second_tab.grade("a.jpg", "normal", status=409).text
    second_tab.grade("a.jpg", "drusen")  # as when a reply was lost
    [state] = other.grade("a.jpg", "normal").json["changes"].values()
    assert state["disputed"] and [grade["grader"] for grade in state["others"]] == ["AB"]
    second_tab.grade("b.jpg", "both")
    assert table(out, "label", "grader") == [("both", "ab"), ("drusen", "AB"), ("normal", "CD")]
    assert not Grader(out, "Final").grade("a.jpg", "normal").json["changes"][one.content("a.jpg")]["disputed"]


def test_grades_follow_content_through_new_names_screenings_and_models(clinic, out):
    grader = Grader(out)
    grader.grade("a.jpg", "normal"), grader.grade("b.jpg", "both")
    (clinic.photos / "a.jpg").rename(clinic.photos / "c.jpg")
    dotted = (clinic.photos / "b.jpg").read_bytes()
    clinic.add("b.jpg", ending=b"another patient")
    clinic.model.write_text("normal drusen exudates")
    clinic.screen()
    assert table(out) == [("c.jpg", "normal")]
    assert len(table(out, name="earlier/grades-1.csv")) == 2

    grader.grade("a.jpg", "drusen", replaces="normal")  # in a page from before that screening
    edition = grader.ask("/news").json["edition"]
    grader.catch_up()
    assert grader.ask("/news").json["edition"] != edition
    clinic.add("back.jpg", dotted), clinic.add("copy.jpg", dotted)
    clinic.screen()
    assert table(out) == [("back.jpg", "both"), ("c.jpg", "drusen")]


def test_a_table_held_by_excel_waits_and_an_edited_one_is_kept(out, monkeypatch):
    grader = Grader(out)
    grader.grade("a.jpg", "normal")
    with monkeypatch.context() as excel:
        excel.setattr(Path, "replace", lambda *_: (_ for _ in ()).throw(PermissionError()))
        [problem] = grader.grade("b.jpg", "exudates").json["problems"]
    assert "grades are saved" in problem and len(table(out)) == 1
    (out / "grades.csv").write_text("my own remarks")
    grader.catch_up()
    [notice] = grader.ask("/news").json["problems"]
    assert len(table(out)) == 2 and "earlier/grades-1.csv" in notice
    assert (out / "earlier/grades-1.csv").read_text() == "my own remarks"


def test_a_grade_that_a_full_disk_refuses_is_not_acknowledged(out, monkeypatch):
    grader, connect = Grader(out), sqlite3.connect
    grader.grade("a.jpg", "normal")

    def without_room(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")  # no more than it has
        return database

    with monkeypatch.context() as disk:
        disk.setattr(sqlite3, "connect", without_room)
        reply = grader.grade("b.jpg", "drusen", note="𝄞" * 1000, status=507)
    assert "disk is full" in reply.text and table(out) == [("a.jpg", "normal")]
    grader.grade("b.jpg", "exudates")


def test_the_table_is_a_manifest_with_patients_and_only_single_classes(clinic):
    said = {
        "7/OD.jpg": ["normal", "normal"],
        "7/OS.jpg": ["normal", "exudates"],
        "8/OD.jpg": ["drusen", "exudates"],
        "8/OS.jpg": ["both"],
        "9/OD.jpg": ["cannot grade"],
        "9/OS.jpg": ["other"],
        "10/OD.jpg": ["drusen"],
    }
    for name in said:
        clinic.add(name)
    clinic.screen(pattern=PATTERN)
    graders = Grader(clinic.out), Grader(clinic.out, "C. D.")
    for name, labels in said.items():
        for grader, label in zip(graders, labels, strict=False):
            grader.grade(name, label)
    frame = read_manifest(clinic.out / "grades.csv")
    assert frame[["path", "label", "patient"]].to_numpy().tolist() == [
        ["7/OD.jpg", "normal", "7"],
        ["7/OS.jpg", "exudates", "7"],
        ["10/OD.jpg", "drusen", "10"],
    ]
    assert list(frame["file"]) == [str(clinic.photos / name) for name in frame["path"]]

    expected = [
        ("10", "normal", "drusen", "", "drusen"),
        ("7", "normal", "exudates", "exudates", "normal"),
        ("8", "normal", "drusen; exudates", "drusen; exudates", "graders disagree"),
        ("9", "normal", "other", "other", "cannot grade"),
    ]
    for bring_up_to_date in (graders[0].catch_up, lambda: clinic.screen(pattern=PATTERN, sensitivity=0.9)):
        bring_up_to_date()
        columns = ("patient", "right_label", "grade", "left_grade", "right_grade")
        assert table(clinic.out, *columns, name="patients.csv") == expected
        assert set(table(clinic.out, "refer", name="referrals.csv")) == {("yes",)}
        assert len(table(clinic.out, "patient", name="referrals.csv")) == 4
        assert "<b>4</b><span>patients to refer" in (clinic.out / "report.html").read_text("utf-8")
        assert set(table(clinic.out, "graded", "method", name="prevalence.csv")) == {("4", "graded sample")}
        assert '"drusen; exudates"' in (clinic.out / "report.html").read_text("utf-8")
    assert not (clinic.out / "earlier").exists()


def test_a_patient_is_normal_only_once_every_photograph_is_graded_so(clinic):
    clinic.add("7/OD.jpg"), clinic.add("7/OS.jpg"), clinic.add("7/OS again.jpg", dot=True)
    clinic.screen(pattern=PATTERN)
    grader, found = Grader(clinic.out), []
    for name in ("7/OD.jpg", "7/OS.jpg", "7/OS again.jpg"):
        grader.grade(name, "normal"), grader.catch_up()
        found += table(clinic.out, "grade", name="patients.csv")
    assert found == [("incomplete",), ("incomplete",), ("normal",)]


def test_the_manifest_follows_a_renamed_file_and_refuses_a_replaced_one(clinic, out):
    Grader(out).grade("a.jpg", "normal")
    renamed = (clinic.photos / "a.jpg").rename(clinic.photos / "z.jpg")
    clinic.add("a.jpg", dot=True)
    assert read_manifest(out / "grades.csv")["file"].item() == str(renamed)
    (clinic.root / "archive/deep").mkdir(parents=True)
    moved = renamed.rename(clinic.root / "archive/deep/1.jpg")
    with pytest.raises(RetinaError, match="holds another photograph"):
        read_manifest(out / "grades.csv", clinic.photos)
    assert read_manifest(out / "grades.csv", clinic.root / "archive")["file"].item() == str(moved)


def test_the_tables_of_two_screenings_can_be_joined_though_they_share_a_name(clinic):
    joined, expected = "", []
    for day, grader, label in [("monday", "AB", "normal"), ("tuesday", "CD", "drusen")]:
        file, out = clinic.add(f"{day}/IMG1.jpg"), clinic.root / day
        clinic.screen(file.parent, out=out)
        Grader(out, grader).grade("IMG1.jpg", label)
        joined += (out / "grades.csv").read_text("utf-8-sig")
        expected.append([str(file), label])
    (clinic.root / "all.csv").write_text(joined, "utf-8")
    assert read_manifest(clinic.root / "all.csv")[["file", "label"]].to_numpy().tolist() == expected


def test_a_final_grade_added_by_hand_needs_only_the_name(out):
    Grader(out).grade("a.jpg", "normal")
    with (out / "grades.csv").open("a") as file:
        file.write("a.jpg,drusen,,,,Final")
    assert read_manifest(out / "grades.csv")["label"].tolist() == ["drusen"]


def test_the_sample_is_even_keeps_patients_whole_and_holds_its_order_as_the_screening_grows():
    photographs = [Listed(f"{n}.jpg", f"content {n}", 0, "", "", patient=str(n // 2)) for n in range(4000)]
    order = random_order(photographs)
    assert {len(group) for group in order} == {2}
    from_first_half = sum(int(group[0].patient) < 1000 for group in order[:400])
    assert abs(from_first_half - 200) < 3 * 9  # three standard deviations
    assert random_order(photographs[:1000]) == [group for group in order if int(group[0].patient) < 500]


def test_error_rates_count_the_sample_only_as_far_as_its_first_gap(clinic):
    for number in range(4):
        clinic.add(f"{number}.jpg", dot=True)
    clinic.screen()
    grader = Grader(clinic.out)
    first, second, third, _ = (group[0].name for group in grader.desk.table.order)
    grader.grade(first, "drusen")
    sentences = grader.grade(third, "normal").json["sample"]
    assert "referred 1 of 1 (100%; 95% interval 21% to 100%)" in sentences and "spared" not in sentences
    assert dict(table(clinic.out, "path", "sample")) == {first: "yes", third: "no"}
    assert "spared 0 of 2" in grader.grade(second, "normal").json["sample"]


def test_a_sorted_table_is_matched_by_name_and_a_scrambled_one_is_refused(out):
    a, b = spreadsheet.read_rows(out / "results.csv")
    spreadsheet.write_rows(out / "results.csv", [*a, "mine"], [b.values(), a.values()])
    assert [(row[0], row[-1][-1][0][0]) for row in Grader(out).rows()] == [("a.jpg", 0), ("b.jpg", 1)]
    spreadsheet.write_rows(out / "results.csv", list(a), [(b | {"path": "a.jpg"}).values(), b.values()])
    with pytest.raises(RetinaError, match="no longer matches"):
        Grader(out)


def test_a_faulty_row_of_the_sheet_does_not_hide_its_files_answer(clinic):
    clinic.add("a.jpg", dot=True)
    (sheet := clinic.root / "sheet.csv").write_text("Patient,Photo\n1,a.jpg\n1,a.jpg,stray")
    clinic.screen(sheet=sheet)
    screening = Grader(clinic.out).desk.screening
    assert screening.findings["a.jpg"].answer.refer == "yes" and len(screening.unscored) == 1


@pytest.mark.parametrize("name", ["", " - ", "A\0B", "x" * 100])
def test_a_grader_needs_a_name(out, name):
    with pytest.raises(RetinaError, match="--grader"):
        Grader(out, name)


def test_a_grade_of_a_photograph_filed_twice_clears_nobody_but_refers(clinic):
    for first, second in [("1/OD", "1/OS"), ("2/OS", "3/OS"), ("4/OS", "5/OS")]:
        clinic.add(f"{second}.jpg", clinic.add(f"{first}.jpg").read_bytes())
    clinic.add("2/OD.jpg"), clinic.screen(pattern=PATTERN)
    grader = Grader(clinic.out)
    for name, label in [("1/OD", "normal"), ("2/OD", "normal"), ("2/OS", "normal"), ("4/OS", "drusen")]:
        grader.grade(f"{name}.jpg", label)
    grader.catch_up()
    assert table(clinic.out, "patient", "grade", "refer", name="patients.csv") == [
        ("1", "incomplete", "retake"),
        ("2", "incomplete", "retake"),
        ("3", "", "retake"),
        ("4", "", "yes"),
        ("5", "", "yes"),
    ]


@pytest.mark.parametrize("name", ["ADJ", "Dr Arbitman", "final year student"])
def test_a_name_that_only_looks_like_an_adjudicators_overrules_nobody(clinic, name):
    clinic.add("1/OD.jpg"), clinic.screen(pattern=PATTERN)
    Grader(clinic.out).grade("1/OD.jpg", "drusen")
    grader = Grader(clinic.out, name)
    [state] = grader.grade("1/OD.jpg", "normal").json["changes"].values()
    grader.catch_up()
    assert state["disputed"] and table(clinic.out, "grade", "refer", name="patients.csv") == [
        ("drusen", "yes")
    ]
    assert read_manifest(clinic.out / "grades.csv").label.tolist() == ["drusen"]


def test_graders_whose_names_differ_only_in_vowel_marks_are_two(out):
    Grader(out, "रीना").grade("a.jpg", "drusen"), Grader(out, "रानी").grade("a.jpg", "normal")
    assert table(out, "label", "grader") == [("drusen", "रीना"), ("normal", "रानी")]
