import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import retina
from retina.errors import RetinaError
from retina.imaging.load import load_rgb


@pytest.fixture(scope="module")
def model():
    return retina.load_model()


def test_predict_gives_what_screening_gives(model, files, tmp_path):
    for file in files[:6]:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / "twice.jpg").write_bytes(files[0].read_bytes())
    (tmp_path / "cut.jpg").write_bytes(files[0].read_bytes()[:3000])
    screened = retina.screen(tmp_path, quiet=True)
    predicted = model.predict(tmp_path / name for name in screened["path"])
    assert list(predicted.drop(columns="thumbnail")) == list(screened)
    assert predicted["copy_of"].dropna().item() == str(tmp_path / files[0].name)
    same = screened.columns.drop(["path", "copy_of"])
    pd.testing.assert_frame_equal(predicted[same], screened[same], check_dtype=False, atol=1e-5)


def test_arrays_are_labelled_like_their_files_and_by_the_same_rules(model, files):
    rgb = load_rgb(files[2])
    table = model.predict(
        [files[2], rgb, cv2.GaussianBlur(rgb, (0, 0), 12), np.zeros_like(rgb), "absent.jpg"]
    )
    assert list(table["status"]) == ["scored", "scored", "ungradable", "ungradable", "error"]
    assert table["p_exudates"][0] == table["p_exudates"][1] and table["label"][2:].isna().all()
    assert [len(model.predict(images)) for images in (rgb, files[2], np.stack([rgb] * 2), [])] == [1, 1, 2, 0]


@pytest.mark.parametrize(
    "image", [np.zeros((400, 400)), np.zeros((400, 400, 3)), np.zeros((3, 9, 9), "u1"), 7]
)
def test_other_arrays_are_refused_with_the_remedy(model, image):
    with pytest.raises(RetinaError, match="uint8 array"):
        model.predict(image)


def test_screen_sends_arrays_to_predict(files):
    for images in (load_rgb(files[0]), [load_rgb(files[0])]):
        with pytest.raises(RetinaError, match="predict"):
            retina.screen(images)


def test_the_picture_rings_the_painted_exudates(model, files, manifest):
    ax = model.plot(files[2], Figure().subplots())
    mask = cv2.imread(str(manifest.parent / pd.read_csv(manifest)["mask"][2]), cv2.IMREAD_GRAYSCALE)
    assert ax.get_title().startswith("exudates")
    assert np.linalg.norm(np.argwhere(mask)[:, ::-1] - ax.patches[0].center, axis=1).min() < 5


@pytest.mark.parametrize("count", [0, 2])
def test_a_picture_is_of_one_image(model, files, count):
    with pytest.raises(RetinaError, match="one image at a time"):
        model.plot(files[:count])


def test_saving_replaces_only_a_model(model, tmp_path):
    for _ in range(2):
        model.save(tmp_path / "copy.retina")
    assert retina.load_model(tmp_path / "copy.retina").classes == model.classes
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(RetinaError, match="left alone"):
        model.save(tmp_path / "notes.txt")


def test_the_errors_are_at_hand_after_a_quick_import():
    code = "import sys, retina; retina.errors.RetinaError; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
