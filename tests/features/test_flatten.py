from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion, gaussian_filter

from retina.features.flatten import BACKGROUND_SIGMA, LOG, flatten
from retina.imaging.field import find_field


@pytest.mark.parametrize("size", [301, 512])
def test_equals_the_masked_gaussian_at_full_resolution(field, size):
    field = find_field(field.pixels, size)
    weight, log = field.mask[..., None] * 1.0, LOG[field.pixels]
    blurred, covered = (
        gaussian_filter(image, BACKGROUND_SIGMA * size, axes=(0, 1), mode="constant")
        for image in (log * weight, weight)
    )
    expected = (log - blurred / np.maximum(covered, 1e-12))[field.mask]
    flat = flatten(field)
    assert np.abs(flat[field.mask] - expected / np.abs(expected).mean()).mean() < 0.03
    assert np.abs(flat[field.mask]).mean() == pytest.approx(1, abs=1e-3)
    assert not flat[~field.mask].any()


def test_the_rim_does_not_ring(field):
    noise = np.random.default_rng(0).integers(-5, 6, field.pixels.shape)
    pixels = ((noise + np.array([180, 100, 50])) * field.mask[..., None]).astype(np.uint8)
    rim = field.mask & ~binary_erosion(field.mask, iterations=4)
    assert abs(flatten(replace(field, pixels=pixels))[rim].mean()) < 0.05


def test_a_blank_field_stays_blank(field):
    pixels = (field.mask[..., None] * [200, 90, 30]).astype(np.uint8)
    assert np.abs(flatten(replace(field, pixels=pixels))).max() < 0.01


def test_exposure_and_tint_change_little(field):
    tinted = replace(field, pixels=np.rint(field.pixels * [0.6, 0.9, 0.7]).astype(np.uint8))
    assert np.corrcoef(flatten(field).ravel(), flatten(tinted).ravel())[0, 1] > 0.98
