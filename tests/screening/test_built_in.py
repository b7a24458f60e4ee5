"""The whole route with the built-in model."""

import io

import pandas as pd
import pydicom
import pytest

import retina
from tests.imaging.makers import EXACT, eye


def test_of_a_dicom_header_only_the_laterality_reaches_the_outputs(tmp_path):
    dataset = pydicom.dcmread(io.BytesIO(EXACT["dicom"](eye(600))))
    dataset.PatientName, dataset.PatientID, dataset.PatientBirthDate = "Secret^Name", "Secret-1", "19470203"
    dataset.ImageLaterality = "L"
    photos, out = tmp_path / "photos", tmp_path / "results"
    photos.mkdir()
    dataset.save_as(photos / "whole")
    (photos / "cut").write_bytes((photos / "whole").read_bytes()[:5000])

    results = retina.screen(photos, out=out, jobs=1).set_index("path")
    assert results.status.to_dict() == {"cut": "error", "whole": "scored"}
    assert results.laterality["whole"] == "left"
    assert results.filter(regex="^p_").loc["whole"].sum() == pytest.approx(1, abs=1e-4)
    written = b"".join(file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert b"Secret" not in written and b"19470203" not in written


def test_awkward_files_get_their_status_and_the_same_eye_the_same_label(real_data):
    inputs = real_data.parent / "inputs"
    results = retina.screen(inputs).set_index("path")
    assert "scored" not in set(results.status.filter(like="colour_cards/"))
    for path, allowed in pd.read_csv(inputs / "expected.csv", index_col="path").status.items():
        row, reference = results.loc[path], results.loc[path.split("/")[0] + "/reference.png"]
        assert row.status in allowed.split(" or "), path
        if row.status == "scored" and "pal" not in path:
            assert row.label == reference.label, path
            assert (row.filter(regex="^p_") - reference.filter(regex="^p_")).abs().max() <= 0.1, path
