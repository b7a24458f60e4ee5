import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.image_files import eye
from retina.imaging.anatomy.landmarks import Anatomy
from retina.imaging.anatomy.reading import USUAL_SPAN
from retina.imaging.anatomy.scaling import choose_window
from retina.imaging.load import load_field
from retina.imaging.outline import Outline
from tests.imaging.anatomy.marks import FOVEA

ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
ROUND = Outline(np.full(2, 500.0), np.full(2, 500.0), 500 + 500 * np.c_[np.cos(ANGLES), np.sin(ANGLES)], 1.0)


def window(span, fovea=(500, 500)):
    return choose_window(ROUND, Anatomy(fovea, (fovea[0] + span, fovea[1]), "right", span))


def side(span):
    return window(span).extent[0] if window(span) else 1000


def scaled(rgb):
    return load_field(rgb, 256, "anatomy")


def narrow(rgb, radius):
    aperture = cv2.circle(np.zeros(rgb.shape[:2], np.uint8), (FOVEA[0] - 40, FOVEA[1]), radius, 1, -1)
    return rgb * aperture[..., None]


def test_an_ordinary_field_keeps_the_edges_pixels():
    np.testing.assert_array_equal(scaled(eye()).pixels, load_field(eye(), 256, "edge").pixels)


def test_the_scale_has_no_jumps_and_ends_at_a_natural_size():
    spans = np.geomspace(220, 800, 400)
    sides = np.array([side(span) for span in spans])
    steps = np.diff(np.log(sides))
    assert steps.min() >= 0 and steps.max() < 0.01
    assert np.abs(np.log(spans / sides / USUAL_SPAN)).max() < 0.16


@given(span=st.floats(230, 320), x=st.floats(300, 700), y=st.floats(300, 700))
def test_a_wide_field_keeps_its_macula(span, x, y):
    found = window(span, (x, y))
    assert (np.abs((x, y) - found.centre) + 0.7 * span < found.extent / 2).all()


@pytest.mark.parametrize(
    "picture",
    [eye()[60:300, 30:330], np.pad(eye()[45:315, 25:375], ((30, 30), (30, 30), (0, 0))), narrow(eye(), 125)],
    ids=["cropped", "film gate", "30 degrees"],
)
def test_other_frames_show_the_retina_unstretched_and_at_the_usual_size(picture):
    field, whole = scaled(picture), scaled(eye())
    assert field.box[2] == pytest.approx(field.box[3], rel=0.01)
    assert field.diameter == pytest.approx(whole.diameter, rel=0.1)
    lit = np.count_nonzero(picture[..., 0] > 30)
    assert field.mask.mean() * field.diameter**2 == pytest.approx(lit, rel=0.08)
    assert field.pixels[field.mask, 0].min() > 60 and not field.pixels[~field.mask].any()


def test_a_field_that_was_stretched_comes_out_round():
    field = scaled(cv2.resize(eye(), None, fx=0.8, fy=1))
    assert field.box[2] / field.box[3] == pytest.approx(0.8, abs=0.02)


def test_text_beside_a_narrow_field_stays_out():
    rgb = narrow(eye(), 125)
    cv2.putText(rgb, "DOE JANE", (60, 45), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 255), 2)
    field = scaled(rgb)
    assert field.from_original((100, 35)).min() > 0
    assert field.pixels[..., 2].max() < 220


def test_an_unknown_scaling_is_refused():
    with pytest.raises(ValueError, match='"edge" or "anatomy"'):
        load_field(eye(), scaling="disc")


@given(cuts=st.tuples(*[st.integers(0, 100)] * 4))
def test_no_crop_loses_retina_by_taking_it_for_the_surround(cuts):
    top, bottom, left, right = cuts
    crop = eye()[top : 360 - bottom, left : 400 - right]
    field = scaled(crop)
    assert field.mask.mean() * np.prod(field.box[2:]) > 0.88 * np.count_nonzero(crop[..., 0] > 30)
