import cv2
import numpy as np
import pytest
from skimage.data import retina

from retina.imaging.field import find_field


@pytest.fixture(scope="package")
def photograph():
    """The field of scikit-image's CC0 fundus photograph, with sensor noise so that no patch is blank."""

    def at_size(size):
        pixels = cv2.resize(retina(), (size, size), interpolation=cv2.INTER_AREA)
        noise = np.random.default_rng(0).integers(-2, 3, pixels.shape)
        return find_field(np.clip(pixels + noise, 0, 255).astype(np.uint8), size)

    return at_size


@pytest.fixture(scope="package")
def field(photograph):
    return photograph(256)
