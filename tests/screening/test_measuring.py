"""`--measure`, with the built-in model on synthetic eyes."""

import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import retina
from retina.data.synthetic.samples import make_samples
from retina.errors import RetinaError
from retina.lesions.columns import MEASUREMENTS
from retina.screening import run, worker
from retina.screening.measuring import Measurer
from tests.in_process import InProcess

NAMES = {"normal": "001-left-normal", "exudates": "002-right-exudates", "drusen": "003-left-drusen"}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return make_samples(tmp_path_factory.mktemp("samples"), patients_per_class=1, size=800).parent


@pytest.fixture
def photos(samples, tmp_path):
    (tmp_path / "photos").mkdir()
    for label, name in NAMES.items():
        shutil.copy(samples / f"images/synthetic-{name}.jpg", tmp_path / f"photos/Secret-{label}.jpg")
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def screen(photos, out, monkeypatch):
    monkeypatch.setattr(run, "Workers", InProcess)
    return partial(retina.screen, photos, out=out, jobs=1, quiet=True)


def test_tables_and_masks_agree_with_each_other_and_with_what_was_painted(screen, samples, out):
    results = screen(measure=True).set_index("label")
    lesions = pd.read_csv(out / "lesions.csv")
    normal = results.loc["normal"]
    assert (normal.exudate_mm2, normal.drusen_mm2, normal.oedema_grade) == (0, 0, 0)
    assert normal[["mask", "haemorrhage_count"]].isna().all() and normal.path not in set(lesions.path)
    for label, prefix, kind, code in (
        ("exudates", "exudate", "exudate", 1),
        ("drusen", "drusen", "druse", 2),
    ):
        row = results.loc[label]
        own = lesions[(lesions.path == row.path) & (lesions.kind == kind)]
        outlined = np.asarray(Image.open(out / row["mask"])) == code
        assert row[f"{prefix}_count"] == len(own) > 10
        assert row[f"{prefix}_mm2"] == pytest.approx(own.area_mm2.sum(), rel=0.01)
        assert row[f"{prefix}_mm2"] == pytest.approx(
            outlined.sum() * row.microns_per_pixel**2 / 1e6, rel=0.05
        )

    painted = np.asarray(Image.open(samples / "masks/synthetic-002-right.png")) > 0
    outlined = np.asarray(Image.open(out / results["mask"]["exudates"])) == 1
    assert 2 * (painted & outlined).sum() / (painted.sum() + outlined.sum()) > 0.6


def test_measuring_a_finished_screening_keeps_its_labels_and_resumes(screen, out, monkeypatch):
    before, evidence = screen(), (out / "evidence.csv").read_bytes()
    monkeypatch.setattr(worker, "_outcome_of", None)  # no eye is labelled again
    after = screen(measure=True)
    pd.testing.assert_frame_equal(after[before.columns], before)
    assert (out / "evidence.csv").read_bytes() == evidence and not (out / "earlier").exists()

    mask = out / after["mask"].dropna().iloc[0]
    mask.unlink()
    pd.testing.assert_frame_equal(screen(measure=True), after)
    assert mask.exists()

    monkeypatch.setattr(worker, "read_eye", None)  # nothing more needs reading
    pd.testing.assert_frame_equal(screen(), before)
    assert {file.name for file in (out / "earlier").iterdir()} == {"results-1.csv", "lesions-1.csv"}
    pd.testing.assert_frame_equal(screen(measure=True), after)


def test_a_failure_to_measure_is_an_error_row_that_is_tried_again(screen, monkeypatch):
    screen()
    with monkeypatch.context() as patch:
        patch.setattr(Measurer, "measure", lambda *_: np.empty(2**60, np.uint8))
        assert screen(measure=True).reason.str.contains("out of memory").all()
    assert screen(measure=True).exudate_mm2.notna().all()


def test_another_scale_measures_again(screen, out):
    own = screen(measure=True).set_index("label").loc["exudates"]
    given = (
        screen(measure=True, microns_per_pixel=1.1 * own.microns_per_pixel).set_index("label").loc["exudates"]
    )
    assert (own.scale_from, given.scale_from) == ("disc to fovea", "given")
    assert given.exudate_mm2 == pytest.approx(1.21 * own.exudate_mm2, rel=0.01)
    assert (out / "earlier/results-1.csv").exists()
    for options in ({"microns_per_pixel": 10}, {"measure": True, "microns_per_pixel": 0.01}):
        with pytest.raises(RetinaError, match="--microns-per-pixel"):
            screen(**options)


def test_pseudonyms_hide_every_name_and_a_removed_file_leaves_no_mask(screen, photos, out):
    results = screen(measure=True, pseudonymise=True)
    assert set(pd.read_csv(out / "lesions.csv").path) < set(results.path)
    files = [file for file in out.rglob("*") if file.is_file()]
    assert not any("Secret" in file.name or b"Secret" in file.read_bytes() for file in files)
    (photos / "Secret-drusen.jpg").unlink()
    screen(measure=True, pseudonymise=True)
    assert (len(list(out.rglob("*.png"))), len(list(out.rglob("*.svg")))) == (1, 2)


def test_python_measures_and_draws_as_a_screening_does(screen, photos):
    model, files = retina.load_model(), sorted(photos.iterdir())
    columns = [name for name in MEASUREMENTS if name != "mask"]
    predicted = model.predict(files, measure=True)
    pd.testing.assert_frame_equal(predicted[columns], screen(measure=True)[columns], check_dtype=False)

    ax = model.plot(files[0], Figure().add_subplot(), measure=True)
    assert f"drusen: {predicted.drusen_count[0]:.0f}," in str([*ax.get_legend().get_texts()])
    assert "not been compared with graders" in ax.texts[0].get_text()
    middle = ax.collections[0].get_segments()[0][:-1].mean(axis=0)
    assert middle == pytest.approx(predicted.loc[0, ["fovea_x", "fovea_y"]].to_numpy(float), abs=3)
