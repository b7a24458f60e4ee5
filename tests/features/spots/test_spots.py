from dataclasses import replace

import cv2
import numpy as np
import pytest

from retina.features.spots.camera import another_camera
from retina.features.spots.describe import describe_spots

PLACES = np.array([[330, 200], [300, 330], [380, 260]])


def painted(field, gain):
    blobs = np.zeros(field.mask.shape, np.float32)
    blobs[PLACES[:, 1], PLACES[:, 0]] = 1
    blobs = cv2.GaussianBlur(blobs, (0, 0), 2)
    pixels = field.pixels * (1 + gain * blobs / blobs.max())[..., None]
    return replace(field, pixels=np.clip(pixels, 0, 255).astype(np.uint8))


def distances(places, found):
    return np.linalg.norm(places[:, None] - (found.positions * 512 - 0.5), axis=2).min(axis=1)


@pytest.mark.parametrize(("gain", "dark"), [(0.5, False), (-0.5, True)])
def test_painted_spots_are_among_the_strongest_found(photograph, gain, dark):
    assert distances(PLACES, describe_spots(painted(photograph(512), gain), 8, dark=dark)).max() <= 1.5


def test_a_mirrored_eye_has_the_same_descriptors(photograph):
    field = painted(photograph(512), 0.5)
    mirrored = replace(field, pixels=field.pixels[:, ::-1].copy(), mask=field.mask[:, ::-1].copy())
    first, second = (describe_spots(eye, 20, dark=False) for eye in (field, mirrored))
    np.testing.assert_allclose(first.positions[:, 0], 1 - second.positions[:, 0], atol=1e-6)
    np.testing.assert_allclose(first.values, second.values, atol=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_another_camera_moves_spots_as_it_says(photograph, seed):
    view, turn = another_camera(painted(photograph(512), 0.5), np.random.default_rng(seed))
    assert distances(PLACES @ turn[:, :2].T + turn[:, 2], describe_spots(view, 8, dark=False)).max() <= 2


def test_a_blank_field_still_gives_one_finite_descriptor(field):
    found = describe_spots(replace(field, pixels=np.full_like(field.pixels, 90)), 160, dark=False)
    assert len(found.values) == 1 and np.isfinite(found.values).all()
