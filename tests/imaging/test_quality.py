from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data

from retina.data.synthetic.changes import AFTERWARDS, HARMLESS, blur, compress, fog, gain
from retina.data.synthetic.damage import HIDING, rim_shadow
from retina.data.synthetic.lesions import paint_exudates
from retina.data.synthetic.scars import scar
from retina.imaging import reasons
from retina.imaging.field import find_field
from retina.imaging.quality import judge
from tests.imaging.makers import eye

EYE = eye(600)
DISC = EYE[..., :1] > 20
FOVEA, SPAN = 300 + 267j, 205
DISTANCE = np.abs(np.arange(600) + 1j * np.arange(540)[:, None] - FOVEA)[..., None] / SPAN
CAUSES = {
    "shadow": reasons.MACULA_IN_SHADOW,
    "glare": reasons.MACULA_UNDER_GLARE,
    "smear": reasons.MACULA_SMEARED,
    "noise": reasons.MACULA_IN_NOISE,
}


def quality(rgb, size=512, scaling="anatomy"):
    return judge(find_field(np.clip(rgb, 0, 255).astype(np.uint8), size, scaling))


def reason(rgb, size=512, scaling="anatomy"):
    return quality(rgb, size, scaling).reason


def covered(rgb, cause):
    """Written apart from the simulators that the network was trained with."""
    fault = {
        "shadow": 0.1 * rgb,
        "glare": 0.15 * rgb + 210,
        "smear": cv2.GaussianBlur(rgb, (0, 0), 8),
        "noise": rgb + np.random.default_rng(0).normal(0, 35, rgb.shape),
    }[cause]
    cover = np.clip((0.6 - DISTANCE) / 0.2, 0, 1)
    return (1 - cover) * rgb + cover * fault


@pytest.mark.parametrize("scaling", ["edge", "anatomy"])
@pytest.mark.parametrize("cause", CAUSES)
def test_a_hidden_macula_is_refused_with_its_cause(cause, scaling):
    found = quality(covered(EYE, cause), scaling=scaling)
    assert (found.reason, found.other_finding) == (CAUSES[cause], 0)


@pytest.mark.parametrize("cause", ["glare", "noise"])
def test_glare_and_noise_are_not_taken_for_lesions(cause):
    assert not quality(covered(EYE, cause)).lesions_may_show


@pytest.mark.parametrize("cause", HIDING)
def test_faults_of_any_shape_do_not_pass_for_a_healthy_macula(cause):
    rng = np.random.default_rng(0)
    found = [quality(HIDING[cause](EYE, FOVEA, SPAN, rng)) for _ in range(10)]
    assert sum(not each.reason and not each.is_abnormal for each in found) <= 2


def test_a_shadow_at_the_rim_is_harmless():
    rng = np.random.default_rng(0)
    found = [quality(rim_shadow(EYE, FOVEA, SPAN, rng)) for _ in range(10)]
    assert sum(bool(each.reason) or each.is_abnormal for each in found) <= 1


def test_exudates_show_beside_a_shadow():
    rgb, rng = EYE.astype(np.float32), np.random.default_rng(0)
    for place in (FOVEA + 110j, FOVEA - 110j, FOVEA + 110):
        paint_exudates(rgb, place, rng)
    found = quality(covered(rgb, "shadow"))
    assert (found.reason, found.lesions_may_show) == (reasons.MACULA_IN_SHADOW, True)


def test_a_large_lesion_is_an_other_finding_and_a_healthy_macula_is_not():
    rng = np.random.default_rng(0)
    assert sum(quality(scar(EYE, FOVEA, SPAN, rng)).is_abnormal for _ in range(10)) >= 8
    assert quality(EYE).other_finding < 0.1


def test_a_crop_is_gradable_unless_the_model_needs_the_round_edge():
    crop = EYE[90:450, 60:480]
    assert reason(crop) is None
    assert reason(crop, scaling="edge") == reasons.NO_ROUND_EDGE


@pytest.mark.parametrize("width", [260, 315])
def test_a_macula_beyond_or_on_the_frame_is_refused(width):
    assert reason(EYE[:, :width]) == reasons.MACULA_OUT_OF_FRAME


@pytest.mark.parametrize(
    ("view", "expected"), [("widefield", reasons.WIDEFIELD), ("other", reasons.NOT_A_FUNDUS)]
)
def test_no_lesion_overrules_the_wrong_kind_of_picture(view, expected):
    field = find_field(EYE)
    found = judge(replace(field, anatomy=replace(field.anatomy, view=view)))
    assert (found.reason, found.lesions_may_show) == (expected, False)


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_changes_leave_an_eye_gradable(change):
    assert reason(HARMLESS[change](EYE)) is None


@pytest.mark.parametrize("size", [128, 256, 384, 512, 1024])
def test_an_eye_is_gradable_at_any_working_size(size):
    assert reason(EYE, size) is None


def test_the_smallest_field_is_300_pixels():
    assert reason(eye(312), scaling="edge") is None
    assert reason(eye(296), scaling="edge") == reasons.TOO_SMALL


@pytest.mark.parametrize("finish", AFTERWARDS)
@pytest.mark.parametrize("sigma", [3, 5, 10])
def test_blur_is_refused_even_under_noise_or_compression(sigma, finish):
    assert reason(AFTERWARDS[finish](blur(EYE, sigma))) == reasons.BLURRED


@pytest.mark.parametrize("finish", AFTERWARDS)
def test_haze_is_refused(finish):
    assert reason(AFTERWARDS[finish](fog(EYE, 0.88))) in (reasons.BLURRED, reasons.MACULA_UNDER_GLARE)


@pytest.mark.parametrize(
    ("factor", "expected"), [(0.03, reasons.TOO_DARK), (0.15, reasons.TOO_DARK), (3, reasons.TOO_BRIGHT)]
)
def test_bad_exposure_is_refused(factor, expected):
    assert reason(gain(EYE, (factor,) * 3)) == expected


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.8, 1, 0.5), (0, 1, 0)])
def test_monochrome_is_refused_however_it_is_tinted(tint):
    assert reason(compress(gain(EYE[..., [1, 1, 1]], tint), 85)) == reasons.MONOCHROME


def test_half_an_eye_is_refused():
    assert reason(EYE * (np.arange(600) < 300)[:, None]) == reasons.MACULA_OUT_OF_FRAME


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


def test_screenshots_and_swapped_channels_are_not_fundus_photographs():
    screenshot = np.full((700, 900, 3), 240, np.uint8)
    screenshot[:60] = (40, 60, 120)
    for line in range(15):
        cv2.putText(
            screenshot, "Worklist for the morning clinic", (30, 100 + 40 * line), 0, 1.4, (0, 0, 0), 2
        )
    for rgb in (screenshot, EYE[..., ::-1]):
        assert reason(rgb) == reasons.NOT_A_FUNDUS
