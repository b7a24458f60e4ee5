from pathlib import Path

import pandas as pd
import pytest

from retina.data.folds import patient_groups
from retina.data.manifest import combine, inspect_manifest

PEOPLE = ["4", "4", "5", "5", "6", "6", "7", "8"]


@pytest.fixture
def inspect(tmp_path):
    def inspect_columns(columns):
        sheet = {"path": [f"{n}.jpg" for n in range(len(PEOPLE))], "label": "normal"} | columns
        pd.DataFrame(sheet).to_csv(tmp_path / "list.csv", index=False)
        return inspect_manifest(tmp_path / "list.csv")

    return inspect_columns


@pytest.mark.parametrize(
    "heading",
    [
        *("Patient ID", "subject", "Patient #", "ID", "Study no.", "StudyID", "Patient name", "Surname"),
        *("NHS number", "Patienten-Nr", "record_id", "Case", "Paciente", "Pt. Ref"),
    ],
)
def test_fellow_eyes_stay_together_whatever_their_column_is_headed(inspect, heading):
    assert list(inspect({heading: PEOPLE, "Age": PEOPLE}).frame["patient"]) == PEOPLE


def test_ids_are_known_by_their_form_and_the_user_is_told(inspect):
    found = inspect({"patient": "", "患者": [f"P{person}" for person in PEOPLE]})
    assert found.frame["patient"].nunique() == 5
    assert "'患者'" in found.notes[0]


def test_a_patient_is_preferred_to_an_examination(inspect):
    assert list(inspect({"Exam ID": list("11234567"), "Name": PEOPLE}).frame["patient"]) == PEOPLE


def test_file_names_serve_when_no_column_does(inspect):
    names = [f"img/{person}_{eye}.jpg" for person, eye in zip(PEOPLE, ["left", "right"] * 4, strict=True)]
    assert list(inspect({"path": names}).frame["patient"]) == PEOPLE


@pytest.mark.parametrize(
    "columns",
    [
        {"Patient age": PEOPLE, "Camera ID": PEOPLE, "Choroid": PEOPLE, "No of drusen": PEOPLE},
        {"ID": list("12345678"), "Ward no": list("11112222")},
        {"path": [f"cam1_left_{n}.jpg" for n in range(8)]},
    ],
)
def test_what_is_no_patient_is_left_as_it_is(inspect, columns):
    found = inspect(columns)
    assert set(found.frame["patient"]) == {""} and "No column" in found.notes[0]


def test_nothing_is_guessed_about_our_own_manifests():
    manifests = list((Path(__file__).parents[3] / "data_manifests").glob("*.csv"))
    assert manifests and not any("If that is wrong" in inspect_manifest(path).notes[0] for path in manifests)


PAIRS = [n // 2 for n in range(24)]
SIDES = [("left", "OS"), ("right", "OD")] * 12


@pytest.fixture
def sheet(tmp_path):
    def inspect_sheet(cells, columns=None, name="list.csv"):
        cells = {"path": [f"{n}.jpg" for n in range(24)], "label": "normal"} | cells
        pd.DataFrame(cells).to_csv(tmp_path / name, index=False)
        return inspect_manifest(tmp_path / name, columns=columns)

    return inspect_sheet


def grouped(frame):
    return list(pd.factorize(patient_groups(frame))[0])


def paths(form):
    return [form.format(n=n, p=n // 2 + 1, side=side, code=code) for n, (side, code) in enumerate(SIDES)]


@pytest.mark.parametrize("per_image", ["Case ID", "patient", "Subject no"])
@pytest.mark.parametrize("beside", ["NHS number", "Name", "Kennung", "Clinic number"])
def test_an_id_for_each_image_yields_to_a_column_that_repeats(sheet, per_image, beside):
    found = sheet({per_image: range(24), beside: [99900 + n for n in PAIRS]})
    assert grouped(found.frame) == PAIRS
    assert f"'{per_image}'" in found.notes[0] and f"'{beside.lower()}'" in found.notes[0]
    assert "9990" not in found.notes[0]


def test_a_case_for_each_visit_yields_too(sheet):
    people = [n // 4 for n in range(24)]
    assert grouped(sheet({"Case ID": PAIRS, "NHS no": people}).frame) == people


def test_a_column_that_the_user_named_stands_with_a_warning(sheet):
    found = sheet({"Case ID": range(24), "NHS number": PAIRS}, columns={"patient": "Case ID"})
    assert grouped(found.frame) == list(range(24)) and "Going by the column 'nhs number'" in found.notes[0]


def test_a_sound_patient_column_is_named_and_left_alone(sheet):
    found = sheet({"Patient ID": PAIRS, "Ward no": [n // 4 for n in range(24)]})
    assert grouped(found.frame) == PAIRS
    assert found.notes == ["list.csv: Patients were taken from the column 'Patient ID'."]


@pytest.mark.parametrize(
    "form",
    [
        *("P{p:03}/{side}.jpg", "P{p:03}/IMG{n}.jpg", "normal/{p}/visit {n}/{code}.jpg", "P{p}/{side}/1.jpg"),
        *("{code}_{p:03}.jpg", "{side}-P{p}_{n}.jpg", "{side}/{p}.jpg", "fundus_{code}_{p}.jpg"),
        *("batch{n}/{p}_{side}.jpg", "P{p}/1_{side}.jpg", "P{p}/202401{n:02}_{code}.jpg"),
    ],
)
@pytest.mark.parametrize("given", [{}, {"Case ID": range(24)}])
def test_patients_are_read_from_paths(sheet, form, given):
    found = sheet({"path": paths(form)} | given)
    assert grouped(found.frame) == PAIRS and " names " in found.notes[0]


@pytest.mark.parametrize("gap", ["", "?", "unknown"])
@pytest.mark.parametrize("clue", [{"path": paths("{p}_{side}.jpg")}, {"Study no": PAIRS}])
def test_ids_that_are_partly_filled_in_are_completed(sheet, clue, gap):
    ids = ["A", "A", "B", gap, gap, "C", *[gap] * 18]
    frame = sheet({"patient": ids} | clue).frame
    assert grouped(frame) == PAIRS and list(frame["patient"][:6]) == list("AABBCC")


@pytest.mark.parametrize(
    "cells",
    [
        {"path": paths("{p}_{side}.jpg")},
        {"path": paths("P{p}/{side}.jpg")},
        {"Case ID": range(24), "NHS number": PAIRS},
        {"patient": [f"{person:03}" if n % 2 else person for n, person in enumerate(PAIRS)]},
    ],
)
def test_a_list_of_left_eyes_is_matched_with_a_list_of_right_eyes(sheet, cells):
    both = pd.DataFrame({"path": paths("{n}.jpg")} | cells)
    halves = (both[::2], both[1::2])
    frames = [sheet(half.to_dict("list")).frame for half in halves]
    frame, notes = combine(list(zip([Path("left.csv"), Path("right.csv")], frames, strict=True)))
    assert grouped(frame) == [*range(12), *range(12)] and len(notes) == 1
