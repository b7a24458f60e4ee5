"""What the eye's anatomy adds to a screening: landmarks, the side, the label `other` and its flags."""

import io

import numpy as np
import pandas as pd
import pydicom
import pytest

import retina
from retina.imaging import quality
from retina.imaging.load import load_rgb
from retina.imaging.quality import Quality
from tests.imaging.makers import EXACT, eye
from tests.screening.clinic import photograph


def test_landmarks_and_the_side_follow_the_picture_in_any_format(clinic):
    rgb = load_rgb(photograph())
    clinic.add("left.jpg"), clinic.add("right.png", EXACT["png"](np.ascontiguousarray(rgb[:, ::-1])))
    left, right = (row for _, row in clinic.screen().iterrows())
    assert (left.laterality, right.laterality) == ("left", "right")
    # The sample photograph's fovea is at its centre, and its disc is the brightest region.
    assert np.hypot(left.fovea_x - 390, left.fovea_y - 308) < 25
    assert rgb[int(left.disc_y), int(left.disc_x), 1] > np.percentile(rgb[..., 1], 97)
    assert [right.fovea_x, right.disc_x] == pytest.approx([710 - left.fovea_x, 710 - left.disc_x], abs=12)


@pytest.mark.parametrize(("tag", "side", "is_flagged"), [("L", "left", False), ("R", "right", True)])
def test_a_tag_overrides_the_picture_and_a_disagreement_is_flagged(clinic, tag, side, is_flagged):
    dataset = pydicom.dcmread(io.BytesIO(EXACT["dicom"](eye(600))))
    dataset.ImageLaterality = tag
    dataset.save_as(clinic.photos / "eye.dcm")
    row = clinic.screen().iloc[0]
    assert (row.laterality, row.review == "looks like the other eye") == (side, is_flagged)


def test_an_abnormal_macula_is_the_label_other_or_a_flag_beside_a_lesion(clinic, monkeypatch):
    monkeypatch.setattr(quality, "judge", lambda field: Quality(None, True, 0.9))
    clinic.add("dot.jpg", dot=True), clinic.add("plain.jpg")
    results = clinic.screen()
    assert list(results.label) == ["exudates", "other"]
    assert list(results.review.fillna("")) == ["abnormal macula", ""]
    assert list(results.filter(regex="^p_").sum(axis=1)) == pytest.approx([1, 1])
    assert list(results.other_finding) == [0.9, 0.9]


def test_a_poor_picture_is_never_normal_but_may_show_a_lesion(clinic, monkeypatch):
    monkeypatch.setattr(quality, "judge", lambda field: Quality("Hazy.", True))
    monkeypatch.setattr("retina.model.verdict._PLAIN", 0.8)
    clinic.add("dot.jpg", dot=True), clinic.add("plain.jpg")
    results = clinic.screen()
    assert list(results.status) == ["scored", "ungradable"]
    assert (results.review["dot.jpg"], results.reason["plain.jpg"]) == ("poor picture", "Hazy.")


def test_an_evaluation_counts_other_as_no_lesion_and_also_apart(tmp_path, monkeypatch):
    from retina.data.synthetic.samples import make_samples
    from retina.study import evaluate
    from tests.in_process import InProcess

    monkeypatch.setattr(evaluate, "Workers", InProcess)
    monkeypatch.setattr(evaluate, "judge", lambda field: Quality(None, True, 0.9))
    study = retina.evaluate(make_samples(tmp_path, patients_per_class=1), quiet=True)
    called_normal = study.predictions["predicted"] == "normal"
    pd.testing.assert_series_equal(
        study.predictions["screening_label"] == "other", called_normal, check_names=False
    )
    assert called_normal.any() and f"as having no lesion: {called_normal.sum()} image" in repr(study)
