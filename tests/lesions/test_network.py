from dataclasses import replace

import numpy as np
import pytest

from retina.imaging.load import load_field
from retina.lesions.network import backdrop_of, score_pixels
from retina.lesions.view import draw_view
from tests.imaging.makers import eye


@pytest.fixture(scope="module")
def spotted():
    """A synthetic eye's field and view, with yellow spots that fall on every part of a tile."""
    field = load_field(eye(900), scaling="anatomy")
    view = draw_view(field)
    centres = [(400 + 33 * number, 330 + 47 * (number % 5)) for number in range(8)]
    rows, columns = np.indices(view.mask.shape)
    spots = np.any([np.hypot(columns - x, rows - y) < 4 for x, y in centres], axis=0)
    rgb = (view.rgb * (1 + spots[..., None] * [0.25, 0.5, 0.1])).clip(0, 255).astype(np.uint8)
    return field, replace(view, rgb=rgb), spots


def bright_chances(field, view, least):
    scores, picture = score_pixels(field, view, least), np.zeros(view.mask.shape)
    picture[scores.pixels[:, 1], scores.pixels[:, 0]] = scores.chances[:, :2].sum(axis=1)
    return picture


def test_scores_lie_on_the_spots_to_within_half_a_pixel(spotted):
    field, view, spots = spotted
    chances = bright_chances(field, view, 0.1)

    def overlap(shift):
        return chances[np.roll(spots, shift, (0, 1))].mean()

    assert overlap((0, 0)) > 0.7
    assert all(overlap(shift) < overlap((0, 0)) for shift in [(0, 1), (1, 0), (0, -1), (-1, 0)])


def test_the_tiles_that_are_skipped_hold_nothing(spotted):
    field, view, _ = spotted
    sparse, dense = (bright_chances(field, view, least) > 0.7 for least in (0.3, 1e-6))
    assert (sparse != dense).sum() <= 0.01 * dense.sum()


def test_a_featureless_picture_has_no_scores(spotted):
    field, view, _ = spotted
    assert not len(score_pixels(field, replace(view, rgb=np.full_like(view.rgb, 90)), 0.3).pixels)


def test_a_massive_plaque_is_not_taken_for_the_ground(spotted):
    field, view, _ = spotted
    rows, columns = np.indices(view.mask.shape)
    plaque = np.hypot(columns - 500, rows - 430) < 90
    rgb = (view.rgb * (1 + plaque[..., None] * [0.4, 0.9, 0.1])).clip(0, 255).astype(np.uint8)
    without, under = (backdrop_of(field, each).maps[..., 1] for each in (view, replace(view, rgb=rgb)))
    assert (under - without).max() < np.log(1.9) / 2
