"""From files to people."""

import io
import os
import time

import numpy as np
import openpyxl
import pandas as pd
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retina.errors import RetinaError
from retina.model.held_out import HeldOut
from retina.screening import recognising
from retina.screening.people.visits import Severity, visits_of
from retina.screening.people.whose import Photograph, Whose
from tests.imaging.makers import EXACT, eye
from tests.screening.fakes import BrightSpotModel

PATTERN = "{patient}/{visit}/{eye}*"
CLASSES = ("normal", "exudates", "drusen")


def table(clinic, name="patients.csv"):
    return pd.read_csv(clinic.out / name, dtype=str, keep_default_na=False)


@pytest.fixture
def cohort(clinic):
    """1 gains a lesion, 2 is normal, 3 has a damaged photograph and 10 has one eye."""
    for name in ["1/v1/OD", "1/v1/OS", "1/v2/OD", "1/v2/OS 2", "2/v1/OD", "2/v1/OS", "3/v1/OS", "10/v1/OD"]:
        clinic.add(f"{name}.jpg")
    clinic.add("1/v2/OS 1.jpg", dot=True), clinic.add("3/v1/OD.jpg", b""), clinic.add("stray.jpg")
    clinic.add("2/v1/OS notes.pdf", b"%PDF-1.7")
    return clinic


def test_a_pattern_gives_a_row_for_each_patient_and_visit(cohort, capsys):
    results = cohort.screen(pattern=PATTERN)
    assert "1/v1/OD.jpg: patient 1, visit v1, right eye" in capsys.readouterr().err
    assert results.review["stray.jpg"] == "no patient" and results.status["stray.jpg"] == "scored"
    assert results.refer[["1/v2/OS 1.jpg", "1/v2/OS 2.jpg", "3/v1/OD.jpg"]].tolist() == [
        "yes",
        "no",
        "retake",
    ]
    columns = ["patient", "visit", "label", "refer", "worse_eye", "left_label", "right_label", "change"]
    assert table(cohort)[columns].to_numpy().tolist() == [
        ["1", "v1", "normal", "no", "", "normal", "normal", ""],
        ["1", "v2", "exudates", "yes", "left", "exudates", "normal", "left normal to exudates"],
        ["2", "v1", "normal", "no", "", "normal", "normal", ""],
        ["3", "v1", "incomplete", "retake", "", "normal", "ungradable", ""],
        ["10", "v1", "incomplete", "retake", "", "missing", "normal", ""],
    ]
    assert table(cohort, "referrals.csv").patient.tolist() == ["1", "3", "10"]
    prevalence = table(cohort, "prevalence.csv").query("lesion == 'exudates' and visit == 'v2'")
    assert prevalence[["people", "labelled"]].to_numpy().tolist() == [["1", "1"]]

    cohort.screened()
    cohort.screen()
    assert cohort.screened() == 1  # the PDF
    assert not (cohort.out / "referrals.csv").exists()
    assert (cohort.out / "earlier/patients-1.csv").exists()


def test_a_sheet_brings_its_columns_and_rows_for_its_missing_files(clinic):
    clinic.add("a.jpg"), clinic.add("b.jpg"), clinic.add("c.jpg"), clinic.add("unlisted.jpg")
    sheet = clinic.root / "sheet.csv"
    sheet.write_text(
        "Clinic list\nStudy ID;Eye;Photo;Visit date;HbA1c;Refer\n007;OS;a.jpg;31/01/2024;=1+1;x\n"
        "7;OD;b.jpg;31/01/2024;=1+1;y\n8;OS;c.jpg;01/02/2024;48;\n8;OD;gone.jpg;01/02/2024;48;\n"
    )
    results = clinic.screen(sheet=sheet, by="hba1c")
    assert results.status["gone.jpg"] == "error" and results.review["unlisted.jpg"] == "no patient"
    assert (results.laterality["b.jpg"], results.review["b.jpg"]) == ("right", "looks like the other eye")
    patients = table(clinic).set_index("visit")
    assert patients.label.to_dict() == {"2024-01-31": "normal", "2024-02-01": "incomplete"}
    assert patients["Refer (sheet)"]["2024-01-31"] == "x; y"
    assert set(table(clinic, "prevalence.csv").by) == {"", "HbA1c"}
    cells = [cell for row in openpyxl.load_workbook(clinic.out / "patients.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}

    alone = clinic.screen([], sheet=sheet, data=clinic.photos, out=clinic.root / "alone")
    assert list(alone.index) == ["a.jpg", "b.jpg", "c.jpg", "gone.jpg"]


def test_a_listed_name_that_is_in_two_folders_goes_to_nobody_by_guess(clinic):
    monday, tuesday = clinic.add("monday/1.jpg").parent, clinic.add("tuesday/1.jpg", dot=True).parent
    (sheet := clinic.root / "sheet.csv").write_text("Patient,Photo\n7,1.jpg")
    with pytest.raises(RetinaError, match=r"'1\.jpg' could be .*monday.* or .*tuesday"):
        clinic.screen([monday, tuesday], sheet=sheet)
    for paths in ([monday, tuesday], [monday]):
        results = clinic.screen(paths, sheet=sheet, data=tuesday)
        assert results.index.is_unique and len(results) == 2
        assert results.query("patient == '7'").label.item() == "exudates"


def test_pseudonyms_keep_a_person_linked_and_let_nothing_of_the_sheet_through(clinic):
    rows = ["File,Patient ID,Eye,Date,Surname,Sex"]
    for number, day in enumerate(["2024-03-05", "2023-03-05"]):
        clinic.add(f"Secret{number}.jpg", dot=not number)
        rows.append(f"Secret{number}.jpg,Secret-9,L,{day},Secretson,F")
    (sheet := clinic.root / "sheet.csv").write_text(
        "\n".join([*rows, "Secret-gone.jpg,Secret-8,R,,Secreti,M"])
    )
    clinic.screen(sheet=sheet, pseudonymise=True)
    first = table(clinic)
    clinic.screen(sheet=sheet, pseudonymise=True)
    assert table(clinic).equals(first) and "Surname" not in first and set(first.Sex) == {"F", "M"}
    key = pd.read_csv(clinic.root / "results-key-patients.csv", index_col="patient").pseudonym
    own = first[first.patient == key["Secret-9"]]
    assert own[["visit", "left_label"]].to_numpy().tolist() == [
        ["visit 1", "normal"],
        ["visit 2", "exudates"],
    ]
    workbook = openpyxl.load_workbook(clinic.out / "patients.xlsx")
    written = repr([list(sheet.values) for sheet in workbook]).encode()
    written += b"".join(file.read_bytes() for file in clinic.out.rglob("*") if file.is_file())
    assert b"Secret" not in written and b"03-05" not in written


def test_dicom_ids_are_used_only_on_request_and_only_as_pseudonyms(clinic):
    for name, patient, side in [
        ("a", "Secret1", "L"),
        ("b", "Secret1", "R"),
        ("c", "Secret2", "L"),
        ("d", "ANON", "L"),
    ]:
        dataset = pydicom.dcmread(io.BytesIO(EXACT["dicom"](eye(600))))
        dataset.PatientID, dataset.ImageLaterality, dataset.StudyDate = patient, side, "20240305"
        dataset.save_as(clinic.photos / name)
    assert clinic.screen().patient.isna().all()
    patient = clinic.screen(dicom_ids=True).patient
    assert patient["a"] == patient["b"] != patient["c"] and pd.isna(patient["d"])
    assert not any(b"Secret" in file.read_bytes() for file in clinic.out.rglob("*") if file.is_file())


def test_one_photograph_under_two_patients_is_flagged(clinic):
    clinic.add("2/v1/OS.jpg", clinic.add("1/v1/OS.jpg").read_bytes())
    assert set(clinic.screen(pattern=PATTERN).review) == set(table(clinic).review) == {"also filed elsewhere"}


@pytest.mark.parametrize("other", ["2/v1", "1/v2"])
@pytest.mark.parametrize(("dot", "refer"), [(False, "retake"), (True, "yes")])
def test_one_photograph_under_two_patients_or_visits_gives_neither_a_result(clinic, other, dot, refer):
    clinic.add(f"{other}/OS.jpg", clinic.add("1/v1/OS.jpg", dot=dot).read_bytes())
    clinic.add("1/v1/OD.jpg"), clinic.add(f"{other}/OD.jpg")
    clinic.screen(pattern=PATTERN)
    rows = table(clinic)[["label", "refer", "left_label", "right_label", "lesions"]].to_numpy().tolist()
    assert rows == [["incomplete", refer, "filed twice", "normal", ""]] * 2
    prevalence = table(clinic, "prevalence.csv")
    assert set(prevalence.labelled) == {"0"} and prevalence.one_eye.equals(prevalence.people)
    assert "2 files hold a photograph that is also filed" in (clinic.out / "report.html").read_text("utf-8")


def test_a_copy_within_a_visit_is_harmless_but_a_lesion_that_may_be_theirs_is_not(clinic):
    for patient in "12":
        clinic.add(f"{patient}/v1/OD.jpg")
        clinic.add(f"{patient}/v1/OS copy.jpg", clinic.add(f"{patient}/v1/OS.jpg").read_bytes())
    clinic.add("2/v1/OS 2.jpg", clinic.add("3/v1/OS.jpg", dot=True).read_bytes())
    clinic.screen(pattern=PATTERN)
    assert table(clinic).label.tolist() == ["normal", "incomplete", "incomplete"]
    assert table(clinic).refer.tolist() == ["no", "yes", "yes"]


def test_one_photograph_filed_as_both_eyes_makes_nobody_normal(clinic):
    clinic.add("1/v1/OD.jpg", clinic.add("1/v1/OS.jpg").read_bytes())
    assert set(clinic.screen(pattern=PATTERN).label) == {"normal"}
    assert table(clinic)[["label", "refer"]].to_numpy().tolist() == [["incomplete", "retake"]]


def test_a_sheet_that_grades_one_photograph_as_both_eyes_makes_nobody_normal(clinic):
    clinic.add("1/OD.jpg", clinic.add("1/OS.jpg").read_bytes())
    sheet = clinic.root / "people.csv"
    sheet.write_text("Study ID,Grade OD,Grade OS\n1,normal,normal")
    clinic.screen(pattern="{patient}/{eye}", sheet=sheet)
    assert table(clinic).own_grade.tolist() == ["incomplete"]


def test_a_blank_study_date_leaves_the_patterns_visit(clinic):
    for visit in ("baseline", "month 6"):
        dataset = pydicom.dcmread(io.BytesIO(EXACT["dicom"](eye(600))))
        dataset.PatientID, dataset.StudyDate, dataset.StudyDescription = "Secret", "", visit
        (clinic.photos / "1" / visit).mkdir(parents=True)
        dataset.save_as(clinic.photos / "1" / visit / "OS.dcm")
    assert list(clinic.screen(pattern=PATTERN, dicom_ids=True).visit) == ["baseline", "month 6"]


def test_another_sensitivity_refers_again_without_scoring(clinic, monkeypatch):
    lesion = np.concatenate([np.linspace(0, 0.2, 100), np.linspace(0.01, 1, 200)])
    scores = np.column_stack([1 - lesion, lesion / 2, lesion / 2])
    labels = np.array([0] * 100 + [1, 2] * 100)
    monkeypatch.setattr(
        BrightSpotModel, "held_out", HeldOut(scores, labels, np.full(300, "a"), np.arange(300))
    )
    clinic.add("a.jpg")  # whose probability of a lesion is 0.1
    assert [clinic.screen(sensitivity=asked).refer.item() for asked in (0.95, 0.8)] == ["yes", "no"]
    assert clinic.screened() == 1 and "It spared" in (clinic.out / "report.html").read_text("utf-8")


def test_an_untouched_file_is_not_read_again_but_a_disguised_change_is_seen(clinic, monkeypatch):
    monkeypatch.setattr(recognising, "_SETTLED_NANOSECONDS", 0)
    plain, dotted = clinic.add("a.jpg").read_bytes(), clinic.add("a.jpg", dot=True).read_bytes()
    size = max(len(plain), len(dotted))
    file = clinic.add("a.jpg", plain.ljust(size, b"\0"))
    clinic.screen()
    with monkeypatch.context() as patch:
        patch.delattr(recognising, "file_content_id")
        assert clinic.screen().label.item() == "normal"
    before = file.stat()
    time.sleep(0.02)
    file.write_bytes(dotted.ljust(size, b"\0"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.name == "nt" or clinic.screen().label.item() == "exudates"


def test_a_sheet_of_patients_adds_its_columns_to_a_pattern(cohort, tmp_path):
    (tmp_path / "people.csv").write_text("Study ID,Sex\n01,F\n02,M\n")
    cohort.screen(pattern=PATTERN, sheet=tmp_path / "people.csv", by="sex")
    assert table(cohort).Sex.tolist() == ["F", "F", "M", "", ""]
    assert {"F", "M"} <= set(table(cohort, "prevalence.csv").value)


def test_a_sheets_grade_of_a_person_is_normal_only_with_both_eyes(clinic):
    for patient in "1234":
        clinic.add(f"{patient}/OD.jpg"), clinic.add(f"{patient}/OS.jpg")
    sheet = clinic.root / "people.csv"
    sheet.write_text("Study ID,Grade OD,Grade OS\n1,normal,normal\n2,CG,normal\n3,drusen,\n4,,")
    clinic.screen(pattern="{patient}/{eye}", sheet=sheet)
    assert table(clinic).own_grade.tolist() == ["normal", "incomplete", "drusen", ""]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "{patient}/{eye}.png"}, "No file fits"),
        ({"pattern": PATTERN, "by": "sex"}, "no column 'sex'"),
        ({"data": "."}, "Add --list"),
        ({"sensitivity": 95}, "give 0.95"),
        ({"dicom_ids": True}, "No file has a DICOM"),
    ],
)
def test_a_slip_is_named_before_any_work(cohort, options, message):
    with pytest.raises(RetinaError, match=message):
        cohort.screen(**options)
    assert not cohort.out.exists()


@given(
    st.lists(
        st.tuples(st.sampled_from(["left", "right", None]), st.sampled_from(["", "other", *CLASSES])),
        min_size=1,
        max_size=5,
    )
)
def test_nobody_is_normal_unless_both_eyes_were_seen_and_nothing_was_found(shots):
    photographs = [
        Photograph(
            "",
            Whose("p"),
            side,
            label,
            (0.4, 0.3, 0.3),
            {"": "retake", "normal": "no"}.get(label, "yes"),
            (),
            {},
        )
        for side, label in shots
    ]
    [visit] = visits_of(photographs, Severity(CLASSES))
    found = {label for _, label in shots} - {"", "normal"}
    is_clear = not found and {("left", "normal"), ("right", "normal")} <= set(shots)
    assert (visit.label == "normal") == (visit.refer == "no") == is_clear
    assert (visit.label in found) == (visit.refer == "yes") == bool(found)


def test_graders_columns_become_the_persons_own_grade_and_the_prevalence(clinic):
    rows = ["Study ID,Eye,Photo,Drusen G1,Exudates G1,Drusen G2,Exudates G2"]
    for patient, drusen in enumerate(["Y,N,Y,N", "N,N,N,N", "N,N,N,N", "N,N,N,N"], 1):
        for side in ("OD", "OS"):
            rows.append(f"{patient},{side},{clinic.add(f'{patient}{side}.jpg').name},{drusen}")
    (sheet := clinic.root / "sheet.csv").write_text("\n".join(rows))
    clinic.screen(sheet=sheet)
    assert table(clinic).own_grade.tolist() == ["drusen", "normal", "normal", "normal"]
    drusen = pd.read_csv(clinic.out / "prevalence.csv", index_col="lesion").loc["drusen"]
    assert (drusen.labelled, drusen.prevalence) == (0, pytest.approx(0.25))


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["F", "Female", "f", "m", "M", ""], {"female": "3", "m": "2"}),
        (["Leeds", "LEEDS", *"abcdefghijklm"], {"Leeds": "2"} | dict.fromkeys("abcdefghijklm", "1")),
    ],
)
def test_prevalence_has_one_group_however_its_name_is_typed(clinic, cells, groups):
    rows = [f"{n},{clinic.add(f'{n}.jpg').name},{cell}" for n, cell in enumerate(cells)]
    (sheet := clinic.root / "sheet.csv").write_text("\n".join(["Patient,Photo,Kind", *rows]))
    clinic.screen(sheet=sheet, by="kind")
    found = table(clinic, "prevalence.csv").query("value != '' and lesion == 'drusen'")
    assert dict(zip(found.value, found.people, strict=True)) == groups
