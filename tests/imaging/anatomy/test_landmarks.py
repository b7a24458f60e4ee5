import cv2
import numpy as np
import pytest
import skimage.data

from benchmarks.image_files import eye, jpeg
from retina.data.synthetic import damage
from retina.imaging.anatomy.landmarks import Anatomy
from retina.imaging.load import load_field
from tests.imaging.anatomy.marks import DISC, FOVEA, SPAN

HALF_A_DISC = 0.2 * SPAN


def anatomy(rgb):
    return load_field(rgb, 128).anatomy


def distance(found, expected):
    return np.hypot(*np.subtract(found, expected))


def test_the_marks_used_here_are_the_palest_and_darkest_places():
    green = cv2.GaussianBlur(eye()[..., 1], (0, 0), 8)
    assert distance(cv2.minMaxLoc(green)[3], DISC) < 10
    assert distance(np.add(cv2.minMaxLoc(green[120:240, 140:260])[2], (140, 120)), FOVEA) < 6


@pytest.mark.parametrize(("degrees", "side"), [(0, "left"), (25, "left"), (90, None), (180, "right")])
@pytest.mark.parametrize("mirrored", [False, True])
def test_landmarks_and_side_follow_the_picture(degrees, side, mirrored):
    matrix = cv2.getRotationMatrix2D((200, 180), degrees, 1) + np.array([[0, 0, 0], [0, 0, 20]])
    if mirrored:
        matrix[0] = (0, 0, 399) - matrix[0]
        side = {"left": "right", "right": "left"}.get(side)
    found = anatomy(cv2.warpAffine(eye(), matrix, (400, 400)))
    assert distance(found.fovea, matrix @ (*FOVEA, 1)) < HALF_A_DISC / 3
    assert distance(found.disc, matrix @ (*DISC, 1)) < HALF_A_DISC / 3
    assert (found.side, found.view) == (side, "fundus")


def test_a_mirrored_picture_has_exactly_mirrored_landmarks():
    found, mirrored = anatomy(eye()), anatomy(cv2.flip(eye(), 1))
    for (x, y), other in ((found.fovea, mirrored.fovea), (found.disc, mirrored.disc)):
        assert distance((400 - x, y), other) < 0.1


def test_positions_are_the_originals_however_it_was_decoded_or_scaled():
    by_edge, by_anatomy = (load_field(jpeg(eye(1200)), 256, scaling) for scaling in ("edge", "anatomy"))
    assert by_edge.anatomy == by_anatomy.anatomy
    assert distance(by_edge.anatomy.fovea, np.multiply(FOVEA, 3)) < HALF_A_DISC
    assert by_edge.anatomy.span == pytest.approx(3 * SPAN, rel=0.06)


@pytest.mark.parametrize("name", damage.HIDING)
def test_a_hidden_fovea_is_placed_from_the_vessels(name):
    found = anatomy(damage.HIDING[name](eye(), complex(*FOVEA), SPAN, np.random.default_rng(0)))
    assert found.view == "fundus"
    assert distance(found.fovea, FOVEA) < HALF_A_DISC


def test_a_fovea_outside_the_frame_is_not_made_up():
    found = anatomy(eye()[40:320, :160])
    assert found.fovea is None
    assert distance(found.disc, np.subtract(DISC, (0, 40))) < HALF_A_DISC


def test_without_the_disc_the_span_is_estimated():
    found = anatomy(eye()[60:300, 110:350])
    assert found.disc is None
    assert distance(found.fovea, np.subtract(FOVEA, (110, 60))) < HALF_A_DISC
    assert found.span == pytest.approx(SPAN, rel=0.25)


@pytest.mark.parametrize("name", ["colorwheel", "logo"])
def test_other_subjects_have_no_anatomy(name):
    assert anatomy(getattr(skimage.data, name)()[..., :3]) == Anatomy(view="other")


def test_a_montage_is_a_wide_field():
    montage = np.zeros((760, 800, 3), np.uint8)
    for left, top in [(0, 200), (400, 200), (200, 0), (200, 400), (200, 200)]:
        np.copyto(montage[top : top + 360, left : left + 400], eye(), where=eye()[..., :1] > 30)
    assert anatomy(montage).view == "widefield"


def test_a_camera_without_blue_is_not_taken_for_a_laser_scanner():
    yellowish = (eye() * (0.6, 1.2, 0)).astype(np.uint8)
    assert anatomy(yellowish).view == "fundus"
    yellowish[..., 1] = yellowish[..., 1] * np.linspace(0.7, 1.4, 400)
    assert anatomy(yellowish).view == "widefield"


def test_real_ultra_widefield_pictures_are_recognised_even_when_cropped(real_data):
    files = sorted((real_data / "widefield").glob("*.jpg"))
    pictures = [cv2.imread(str(file))[..., ::-1] for file in files]
    pictures += [rgb[250:-250, 300:-300] for rgb in pictures]
    assert {anatomy(rgb).view for rgb in pictures} == {"widefield"}
