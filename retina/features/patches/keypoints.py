"""Patches centred on Harris corners or SIFT keypoints. Only a keypoint's position is used."""

import math
from collections import deque
from itertools import pairwise

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.features.flatten import flatten
from retina.features.patches.sampling import grid_corners
from retina.features.settings import PatchSettings
from retina.imaging.field import Field

# The camera's own blur, then three octaves of three levels. Larger blobs would not fit in a patch.
_SIGMAS = [0.5] + [0.8 * 2 ** (level / 3) for level in range(12)]
_LEAST_RESPONSE = np.float32(1)
# Ratio of the principal curvatures beyond which a blob is a piece of vessel.
_MOST_ELONGATION = 10


def detection_image(field: Field) -> np.ndarray:
    """Flattened green as uint8. It has no rim to detect, and one threshold suits every camera."""
    return np.clip(128.5 + 10 * flatten(field)[..., 1], 0, 255).astype(np.uint8)


def keypoint_corners(image: np.ndarray, fits: np.ndarray, settings: PatchSettings) -> np.ndarray:
    """Corners of the patches on the strongest keypoints, row by row.

    An image without keypoints gets a grid of about as many patches, so that it is still described.
    """
    half = settings.patch_size // 2
    centres = np.roll(fits, (half, half), axis=(0, 1))
    strength = _DETECTORS[settings.sampling](image)
    found = np.flatnonzero((strength > 0) & centres)
    if not len(found):
        stride = math.ceil(math.sqrt(np.count_nonzero(fits) / settings.keypoints))
        return grid_corners(fits, stride)[: settings.keypoints]
    strongest = found[np.argsort(-strength.ravel()[found], kind="stable")[: settings.keypoints]]
    y, x = np.divmod(np.sort(strongest), image.shape[1])
    return (np.column_stack([x, y]) - half).astype(np.int32)


def _harris(image: np.ndarray) -> np.ndarray:
    """The corner response at its local maxima, 0 elsewhere."""
    response = cv2.cornerHarris(image, blockSize=3, ksize=3, k=0.04)
    return response * (response == cv2.dilate(response, np.ones((5, 5), np.uint8)))


def _sift(image: np.ndarray) -> np.ndarray:
    """The difference-of-Gaussians response at its extrema in position and scale (Lowe, 2004), 0 elsewhere.

    Patches need whole-pixel positions only, so OpenCV's doubled image, sub-pixel fit and orientations,
    which take nine tenths of its time, are left out.
    """
    strength = np.zeros(image.shape, np.float32)
    blurred: np.ndarray = image.astype(np.float32)
    differences: deque[np.ndarray] = deque(maxlen=3)
    for level, (before, sigma) in enumerate(pairwise(_SIGMAS)):
        step = math.sqrt(sigma**2 - before**2)
        taps = 2 * math.ceil(3 * step) + 1
        previous, blurred = blurred, cv2.GaussianBlur(blurred, (taps, taps), step)
        if level:
            differences.append(np.subtract(blurred, previous, out=previous))
        if len(differences) == 3:
            _mark_extrema(*differences, strength)
    return strength


@kernel
def _mark_extrema(finer: np.ndarray, level: np.ndarray, coarser: np.ndarray, strength: np.ndarray) -> None:
    is_blob = np.empty(level.shape[1] - 2, np.bool_)
    for y in range(len(level) - 2):
        # A pass without branches, which vectorises, leaves few pixels for the full test.
        for x in range(len(is_blob)):
            value = level[y + 1, x + 1]
            sides = level[y + 1, x], level[y + 1, x + 2], level[y, x + 1], level[y + 2, x + 1]
            peak, pit = value > max(max(sides), _LEAST_RESPONSE), value < min(min(sides), -_LEAST_RESPONSE)
            is_blob[x] = peak | pit
        for x in map(int, np.flatnonzero(is_blob)):
            value = level[y + 1, x + 1]
            xx = level[y + 1, x] + level[y + 1, x + 2] - 2 * value
            yy = level[y, x + 1] + level[y + 2, x + 1] - 2 * value
            xy = (level[y, x] + level[y + 2, x + 2] - level[y, x + 2] - level[y + 2, x]) / 4
            keep = (xx + yy) ** 2 * _MOST_ELONGATION < (_MOST_ELONGATION + 1) ** 2 * (xx * yy - xy * xy)
            for row in range(y, y + 3):
                for column in range(x, x + 3):
                    for neighbour in (finer[row, column], level[row, column], coarser[row, column]):
                        keep &= (value - neighbour) * value >= 0
            if keep:
                strength[y + 1, x + 1] = max(strength[y + 1, x + 1], abs(value))


_DETECTORS = {"harris": _harris, "sift": _sift}
