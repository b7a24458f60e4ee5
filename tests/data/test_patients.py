from pathlib import Path

import pandas as pd
import pytest

from retina.data.manifest import inspect_manifest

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
    assert found.frame["patient"].nunique() == 5 and "患者" not in found.frame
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
    assert set(found.frame["patient"]) == {""} and not found.notes


def test_nothing_is_guessed_about_our_own_manifests():
    manifests = list((Path(__file__).parents[2] / "data_manifests").glob("*.csv"))
    assert manifests and not any(inspect_manifest(path).notes for path in manifests)
