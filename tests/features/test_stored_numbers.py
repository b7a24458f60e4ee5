"""A saved model holds no descriptor code, so it is wrong, without any error, once that code changes.

These figures are not an oracle: they record what model format 1 was trained on. If one moves, undo the
change, or see "What a stored model relies on" in docs/contributing/architecture.md.
"""

from functools import cache

import numpy as np
import pytest
from skimage.data import retina

from retina.features.describe import describe
from retina.features.settings import DESCRIPTORS
from retina.imaging.field import find_field

# For each scale: the length of a descriptor, then the mean and root mean square of one mix of its values.
RECORDED = {
    "raw": [(192, 0.0068497, 0.22257)],
    "flattened": [(192, 0.051514, 3.249), (192, 0.040869, 3.5427)],
    "sift": [(128, 0.61449, 0.83625)],
    "hog": [(36, 1.0907, 1.1654)],
    "lbp": [(59, 1.3086, 1.3279)],
    "bright_spots": [(171, -1.2222, 4.3164)],
    "dark_spots": [(171, -10.428, 11.01)],
    "blind": [(71, 13.941, 13.941)],
}


def summary(values):
    mixed = values @ np.cos(np.arange(values.shape[1]) ** 2)
    return values.shape[1], mixed.mean(), np.sqrt(np.mean(mixed**2))


@cache
def exact_field():
    """Made without interpolation, whose rounding depends on the processor and would reorder faint spots."""
    photograph = retina()
    kept = np.arange(512) * len(photograph) // 512
    return find_field(photograph[np.ix_(kept, kept)])


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_descriptors_give_the_numbers_that_saved_models_expect(name):
    found = [summary(scale.values) for scale in describe(exact_field(), DESCRIPTORS[name]())]
    assert name in RECORDED, f"Record the new descriptor: {np.round(found, 5).tolist()}"
    for (length, *figures), (expected_length, mean, size) in zip(found, RECORDED[name], strict=True):
        assert length == expected_length
        # Other processors and versions of OpenCV round differently.
        assert figures == pytest.approx([mean, size], abs=0.005 * size)


def test_a_large_photograph_is_reduced_to_the_sharpness_that_saved_models_expect():
    field = find_field(retina())
    steps = np.diff(field.pixels[128:384, 128:384, 1].astype(float))
    assert field.diameter == pytest.approx(1396, abs=2)
    assert np.sqrt(np.mean(steps**2)) == pytest.approx(2.931, rel=0.01)
