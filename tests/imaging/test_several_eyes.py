import cv2
import numpy as np
import pytest

from retina.imaging import reasons
from retina.imaging.errors import Unreadable
from retina.imaging.load import load_field
from retina.imaging.quality import judge
from tests.imaging.makers import eye, saved

BLACK, WHITE, BLUE, CREAM = (0, 0, 0), (255, 255, 255), (30, 60, 140), (235, 220, 190)
# Left, top, width and brightness of each eye.
LAYOUTS = {
    "side by side": [(20, 20, 400, 1), (460, 20, 400, 1)],
    "stacked": [(20, 20, 400, 1), (20, 420, 400, 1)],
    "touching": [(0, 0, 400, 1), (392, 0, 400, 1)],
    "touching where they are clipped": [(0, 0, 400, 1), (0, 360, 400, 1)],
    "overlapping": [(0, 0, 400, 1), (330, 0, 400, 1)],
    "grid": [(left, top, 400, 1) for left in (0, 395) for top in (0, 360)],
    "strip": [(left, 0, 400, 1) for left in range(0, 2000, 400)],
    "one small": [(0, 0, 400, 1), (410, 10, 120, 1)],
    "one dim": [(0, 0, 400, 1), (410, 0, 400, 0.2)],
}


def page(layout, colour, keep_black=False):
    width = max(left + side for left, _, side, _ in layout)
    height = max(top + len(eye(side)) for _, top, side, _ in layout)
    rgb = np.full((height + layout[0][1], width + layout[0][0], 3), colour, np.uint8)
    for left, top, side, brightness in layout:
        photograph = eye(side)
        shown = keep_black | (photograph[..., :1] > 30)
        place = rgb[top : top + len(photograph), left : left + side]
        np.copyto(place, (photograph * brightness).astype(np.uint8), where=shown)
    return rgb


def assert_refused(rgb):
    with pytest.raises(Unreadable) as caught:
        load_field(saved(rgb, "JPEG", quality=90))
    assert caught.value.reason == reasons.SEVERAL_PICTURES


@pytest.mark.parametrize("colour", [BLACK, WHITE, BLUE, CREAM], ids=["black", "white", "blue", "cream"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_several_eyes_are_refused_on_any_surround(layout, colour):
    assert_refused(page(LAYOUTS[layout], colour))


@pytest.mark.parametrize("colour", [WHITE, BLUE])
def test_photographs_with_their_own_black_on_a_page_are_refused(colour):
    assert_refused(page(LAYOUTS["side by side"], colour, keep_black=True))


def test_a_red_free_picture_beside_a_colour_one_is_refused():
    assert_refused(np.hstack([eye(), eye()[..., [1, 1, 1]]]))


def with_label(rgb):
    cv2.rectangle(rgb, (430, 20), (740, 200), WHITE, cv2.FILLED)
    cv2.putText(rgb, "OD 45", (440, 130), cv2.FONT_HERSHEY_SIMPLEX, 3, BLACK, 6)


def with_emblem(rgb):
    cv2.circle(rgb, (600, 180), 70, (220, 90, 30), cv2.FILLED)


def with_scan(rgb):
    rgb[60:300, 450:740] = np.random.default_rng(0).integers(40, 200, (240, 290, 1))


def with_shadow_across(rgb):
    rgb[:, 185:215] //= 16


@pytest.mark.parametrize("change", [with_label, with_emblem, with_scan, with_shadow_across])
def test_one_eye_is_not_taken_for_two(change):
    rgb = np.hstack([eye(), np.zeros_like(eye())])
    change(rgb)
    assert load_field(saved(rgb, "BMP")).box[0] < 200


@pytest.mark.parametrize("radius", [120, 135, 150])
def test_the_ring_about_a_wide_shadow_is_one_ungradable_eye(radius):
    rgb = cv2.circle(eye().copy(), (220, 185), radius, BLACK, cv2.FILLED)
    assert judge(load_field(saved(rgb, "BMP"))).reason
