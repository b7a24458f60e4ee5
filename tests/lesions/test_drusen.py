import cv2
import numpy as np
import pytest

from retina.lesions.columns import DRUSE
from retina.lesions.drusen import widest_druse
from retina.lesions.outlines import Outline


def painted(width, steepness=4, slip=0, confidence=0.99, x=40.3):
    """Its outline, which is `slip` pixels too wide all round, and the light that it adds."""
    rows, columns = (np.indices((320, 640)) + 0.5) / 4
    light = 30 * 0.5 ** (np.hypot(columns - x, rows - 40) * 2 / width).clip(max=3) ** steepness
    rows, columns = np.indices((80, 160)) + 0.5
    pixels = np.argwhere(np.hypot(columns - x, rows - 40) <= width / 2 + slip)[:, ::-1]
    return Outline(DRUSE, pixels, confidence), cv2.resize(light, (160, 80), interpolation=cv2.INTER_AREA)


def widest(*drusen):
    outlines, lights = zip(*drusen, strict=True)
    green = 90 + sum(lights) + np.random.default_rng(0).normal(0, 1.5, (80, 160))
    return widest_druse(outlines, np.dstack([green.round().astype(np.uint8)] * 3))


@pytest.mark.parametrize("steepness", [2, 4, 40])
@pytest.mark.parametrize("width", [3.5, 6, 9, 20])
def test_the_width_is_at_half_the_peak_whatever_the_edge_and_the_outline(width, steepness):
    for slip in (-0.5, 0, 1):
        assert widest(painted(width, steepness, slip)) == pytest.approx(width, abs=0.5 + 0.05 * width)


def test_neither_a_doubtful_patch_nor_a_streak_outweighs_a_plain_druse():
    assert widest(painted(4), painted(12, confidence=0.8, x=110)) == pytest.approx(4, abs=0.7)
    light = np.zeros((80, 160))
    light[20:50, 105:115] = 30
    streak = Outline(DRUSE, np.argwhere(light)[:, ::-1], 0.99), light
    assert widest(painted(4), streak) == pytest.approx(4, abs=0.7)
