import cv2
import numpy as np
import pytest
from skimage.data import retina

from retina.imaging.field import find_field


@pytest.fixture(scope="package")
def field():
    """scikit-image's CC0 fundus photograph, with sensor noise so that no patch is blank."""
    photograph = cv2.resize(retina(), (256, 256), interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(0).integers(-2, 3, photograph.shape)
    return find_field(np.clip(photograph + noise, 0, 255).astype(np.uint8), 256)
