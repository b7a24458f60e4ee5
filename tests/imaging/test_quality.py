import cv2
import numpy as np
import pytest
import skimage.data

from retina.data.synthetic.changes import AFTERWARDS, HARMLESS, blur, compress, fog, gain
from retina.imaging import reasons
from retina.imaging.field import find_field
from retina.imaging.quality import ungradable_reason
from tests.imaging.makers import eye

EYE = eye(600)
DISC = EYE[..., :1] > 20


def reason(rgb, size=512):
    return ungradable_reason(find_field(np.clip(rgb, 0, 255).astype(np.uint8), size))


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_changes_leave_an_eye_gradable(change):
    assert reason(HARMLESS[change](EYE)) is None


@pytest.mark.parametrize("size", [128, 256, 384, 512, 1024])
def test_an_eye_is_gradable_at_any_working_size(size):
    assert reason(EYE, size) is None


def test_the_smallest_field_is_300_pixels():
    assert reason(eye(312)) is None
    assert reason(eye(296)) == reasons.TOO_SMALL


@pytest.mark.parametrize("finish", AFTERWARDS)
@pytest.mark.parametrize("sigma", [3, 5, 10])
def test_blur_is_refused_even_under_noise_or_compression(sigma, finish):
    assert reason(AFTERWARDS[finish](blur(EYE, sigma))) == reasons.BLURRED


@pytest.mark.parametrize("finish", AFTERWARDS)
def test_haze_is_refused(finish):
    assert reason(AFTERWARDS[finish](fog(EYE, 0.88))) == reasons.BLURRED


@pytest.mark.parametrize(
    ("factor", "expected"), [(0.03, reasons.TOO_DARK), (0.15, reasons.TOO_DARK), (3, reasons.TOO_BRIGHT)]
)
def test_bad_exposure_is_refused(factor, expected):
    assert reason(gain(EYE, (factor,) * 3)) == expected


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.8, 1, 0.5), (0, 1, 0)])
def test_monochrome_is_refused_however_it_is_tinted(tint):
    assert reason(compress(gain(EYE[..., [1, 1, 1]], tint), 85)) == reasons.MONOCHROME


def test_half_an_eye_is_refused():
    assert reason(EYE * (np.arange(600) < 300)[:, None]) == reasons.PARTLY_HIDDEN


@pytest.mark.parametrize("in_a_disc", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "astronaut",
        "chelsea",
        "coffee",
        "rocket",
        "immunohistochemistry",
        "hubble_deep_field",
        "colorwheel",
        "logo",
    ],
)
def test_other_photographs_are_refused(name, in_a_disc):
    rgb = cv2.resize(getattr(skimage.data, name)()[..., :3], EYE.shape[1::-1])
    assert reason(rgb * DISC if in_a_disc else rgb) is not None


@pytest.mark.parametrize(("grain", "strength"), [(1, 0), (0.1, 10), (2, 40), (6, 100)])
def test_an_orange_disc_is_refused(grain, strength):
    texture = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(EYE.shape), (0, 0), grain)
    assert reason(DISC * ((200, 100, 40) + strength * texture)) is not None


def test_screenshots_crops_and_swapped_channels_are_not_fundus_photographs():
    screenshot = np.full((700, 900, 3), 240, np.uint8)
    screenshot[:60] = (40, 60, 120)
    for line in range(15):
        cv2.putText(
            screenshot, "Worklist for the morning clinic", (30, 100 + 40 * line), 0, 1.4, (0, 0, 0), 2
        )
    for rgb in (screenshot, EYE[100:450, 120:480], EYE[..., ::-1]):
        assert reason(rgb) == reasons.NOT_A_FUNDUS
