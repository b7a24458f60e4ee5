import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retina.imaging.errors import Ungradable, Unreadable
from retina.imaging.field import find_field
from retina.imaging.load import load_field
from tests.imaging.makers import difference, eye, jpeg, saved


def disc(centre, radii, shape=(600, 800), colour=(180, 90, 40), surround=0):
    y, x = np.ogrid[: shape[0], : shape[1]]
    inside = np.hypot((x + 0.5 - centre[0]) / radii[0], (y + 0.5 - centre[1]) / radii[1]) <= 1
    return np.where(inside[..., None], np.uint8(colour), np.uint8(surround))


@given(
    x=st.floats(340, 460),
    y=st.floats(270, 330),
    radius=st.floats(170, 340),
    stretch=st.sampled_from([1, 1, 0.75, 0.9]),
    colour=st.sampled_from([(180, 90, 40), (14, 6, 2), (255, 220, 170)]),
    surround=st.sampled_from([0, 3, 128, 255]),
)
def test_the_whole_ellipse_is_found_and_the_mask_holds_no_surround(x, y, radius, stretch, colour, surround):
    field = find_field(disc((x, y), (radius * stretch, radius), colour=colour, surround=surround), 256)
    corners = [[x - radius * stretch, y - radius], [x + radius * stretch, y + radius]]
    np.testing.assert_allclose(field.to_original([[0, 0], [1, 1]]), corners, atol=0.02 * radius)
    assert np.abs(field.pixels[field.mask].astype(int) - colour).max() < 30
    assert not field.pixels[~field.mask].any()
    assert field.mask.mean() > 0.65


@given(x=st.integers(250, 550), y=st.integers(150, 450), size=st.sampled_from([300, 512, 700]))
def test_a_spot_maps_back_to_where_it_was(x, y, size):
    rgb = disc((400, 300), (370, 370))
    rgb[y - 3 : y + 3, x - 3 : x + 3, 2] = 240
    field = find_field(rgb, size)
    moments = cv2.moments(cv2.subtract(field.pixels[..., 2].copy(), 60))
    spot = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / size
    np.testing.assert_allclose(field.to_original(spot), (x, y), atol=0.3)
    np.testing.assert_allclose(field.from_original(field.to_original(spot)), spot)


def test_text_notch_and_letterbox_stay_out_of_the_field():
    rgb = disc((480, 300), (290, 290))
    cv2.rectangle(rgb, (670, 80), (700, 110), (180, 90, 40), -1)
    rgb[:60] = rgb[-60:] = 0
    cv2.putText(rgb, "DOE JANE 1950-01-01", (300, 45), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2)
    cv2.putText(rgb, "ID 12345 OS", (5, 300), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
    field = find_field(rgb)
    assert field.box == pytest.approx((190, 10, 580, 580), abs=4)
    assert (field.pixels[field.mask, 2] < 60).all()
    assert not field.mask[:45].any()


def test_a_deep_shadow_does_not_shrink_the_field():
    rgb = (disc((400, 300), (280, 280)) * np.linspace(-0.5, 1.3, 800).clip(0.04)[:, None]).astype(np.uint8)
    assert find_field(rgb).box == pytest.approx((120, 20, 560, 560), abs=4)


def test_a_field_of_nearly_the_right_size_is_not_resampled():
    rgb = disc((300, 300), (254, 254))
    rgb[..., 1] = np.random.default_rng(0).integers(0, 90, rgb.shape[:2]) * (rgb[..., 0] > 0)
    field = find_field(rgb)
    left, top = map(int, field.box[:2])
    np.testing.assert_array_equal(
        field.pixels[field.mask], rgb[top : top + 512, left : left + 512][field.mask]
    )


@pytest.mark.parametrize("radius", [220, 300, 500])
def test_detail_too_fine_to_show_does_not_alias(radius):
    rgb = disc((radius + 10, radius + 10), (radius, radius), shape=(2 * radius + 20,) * 2)
    rgb[:, ::2, 1] = 0  # stripes of ±45 levels
    assert find_field(rgb, 256).pixels[100:150, 60:200, 1].std() < 45 / 3


def test_reduced_decoding_gives_the_pixels_of_full_decoding():
    reduced, full = load_field(jpeg(eye(1400)), 256), load_field(saved(eye(1400), "BMP"), 256)
    assert reduced.box == pytest.approx(full.box, abs=0.005 * 1400)
    assert difference(reduced.pixels, full.pixels) < 2


def test_a_small_field_in_a_large_frame_keeps_its_detail():
    framed = load_field(jpeg(np.pad(eye(), ((800, 800), (800, 800), (0, 0)))), 384)
    alone = load_field(jpeg(eye()), 384)
    detail = [cv2.Laplacian(field.pixels[100:280, 100:280, 1], cv2.CV_32F).std() for field in (framed, alone)]
    assert detail[0] == pytest.approx(detail[1], rel=0.15)


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_has_no_field(level):
    with pytest.raises(Ungradable):
        find_field(np.full((400, 400, 3), level, np.uint8))


@pytest.mark.parametrize("size", [128, 200, 400])
def test_the_detail_is_the_same_square_at_a_finer_scale(size):
    field = load_field(eye(700), size)
    assert 1.25 * size <= min(field.detail.shape[:2]) <= max(field.detail.shape[:2]) < 2 * size
    reduced = cv2.resize(field.detail, (size, size), interpolation=cv2.INTER_AREA)
    assert difference(reduced[field.mask], field.pixels[field.mask]) < 1


def test_there_is_no_detail_where_the_file_has_none():
    assert load_field(eye(), 360).detail is None


def test_an_array_gives_the_field_of_its_file():
    mirrored = eye()[:, ::-1]
    np.testing.assert_array_equal(load_field(mirrored).pixels, load_field(saved(mirrored, "BMP")).pixels)


@pytest.mark.parametrize("array", [eye()[..., 0], eye() / 255, eye().transpose(2, 0, 1), eye()[:0]])
def test_an_array_of_the_wrong_kind_is_told_what_it_should_be(array):
    with pytest.raises(Unreadable, match=r"\(height, width, 3\) uint8") as caught:
        load_field(array)
    assert str(array.shape) in str(caught.value) and caught.value.file is None
