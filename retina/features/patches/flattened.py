"""Colour patches of the flattened field, with their contrast softly compressed."""

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.core.simd import load, store, zero_of
from retina.features.flatten import flatten
from retina.features.settings import PatchSettings
from retina.features.tiles import colour_tile
from retina.imaging.field import Field

KNEE = 16.0
"""The mean square, in units of the field's contrast, above which a patch is compressed rather than kept."""

_eight_floats = zero_of(32)


def prepare(field: Field) -> np.ndarray:
    return flatten(field)


def margin(patch_size: int) -> int:
    return 0


def extract(image: np.ndarray, corners: np.ndarray, patch_size: int) -> np.ndarray:
    """(n, patch_size * patch_size * 3): each patch over sqrt(KNEE + its mean square).

    Faint patches stay faint, and the optic disc and large vessels do not drown the lesions.
    """
    values = np.empty((len(corners), patch_size * patch_size * 3), np.float32)
    _extract(image.reshape(len(image), -1), corners, patch_size, KNEE, values)
    return values


def salience(image: np.ndarray, corners: np.ndarray, patch_size: int) -> np.ndarray:
    """The bright energy of small blobs in the middle of each patch, in green.

    Lesions are rare, so a uniform sample misses them. Plain brightness would draw noise and the optic
    disc instead: hence the band-pass, and the fourth power.
    """
    green = cv2.extractChannel(image, 1)
    smooth, surround = cv2.GaussianBlur(green, (5, 5), 1), cv2.GaussianBlur(green, (17, 17), 3)
    # Only what is brighter than both its surround and the background: not the gap between two vessels.
    blobs = np.maximum(smooth - np.maximum(surround, 0), 0)
    middle = patch_size // 2
    energy = cv2.sqrBoxFilter(blobs * blobs, cv2.CV_32F, (middle, middle))
    return np.maximum(energy[corners[:, 1] + middle, corners[:, 0] + middle], 0)


def draw(atom: np.ndarray, settings: PatchSettings) -> np.ndarray:
    return colour_tile(atom.reshape(settings.patch_size, settings.patch_size, 3))


@kernel(fastmath=True)
def _extract(rows: np.ndarray, corners: np.ndarray, size: int, knee: float, values: np.ndarray) -> None:
    width, length = 3 * size, values.shape[1]
    zero = _eight_floats(values)
    for n in range(len(corners)):
        corner = corners[n, 1] * rows.shape[1] + 3 * corners[n, 0]
        for step in range(0, width, 8):
            # Rows have at least nine values. The last vector of one may overlap the vector before it.
            i = min(step, width - 8)
            for y in range(size):
                store(values, n * length + y * width + i, load(rows, corner + y * rows.shape[1] + i, zero))
        energy = np.float32(0)
        for j in range(length):
            energy += values[n, j] * values[n, j]
        gain = np.float32(1 / np.sqrt(knee + energy / length))
        for j in range(length):
            values[n, j] *= gain
