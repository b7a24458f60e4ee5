"""The small copy of a picture that the landmark network reads, in use and in training alike."""

from dataclasses import dataclass

import cv2
import numpy as np

SIDE = 128
LOG = np.log(np.arange(256, dtype=np.float32) + 6)  # the offset keeps the noise in shadows down
_COARSE = 16
_LEAST_CONTRAST = 0.012  # so that a featureless picture is not amplified into a pattern


@dataclass(frozen=True)
class Sketch:
    """The lit region, centred in a square that just holds it. It needs no round edge."""

    rgb: np.ndarray  # (side, side, 3) uint8
    mask: np.ndarray  # (side, side) uint8, 1 where lit
    corner: np.ndarray  # of the square in the picture, (x, y)
    extent: float  # the square's side in the picture's pixels


def draw_sketch(rgb: np.ndarray, hull: np.ndarray, side: int = SIDE) -> Sketch:
    """`hull` is the convex polygon around the lit region of `rgb`."""
    low, high = hull.min(axis=0), hull.max(axis=0)
    extent = max(float((high - low).max()), 1.0)
    corner = (low + high - extent) / 2
    # Sampling twice as finely and then averaging aliases little, at a fraction of the cost of a full average.
    step = extent / (2 * side)
    to_picture = np.column_stack([step * np.eye(2), corner + step / 2 - 0.5])
    fine = cv2.warpAffine(rgb, to_picture, (2 * side,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    lit = np.zeros((side, side), np.uint8)
    cv2.fillConvexPoly(lit, np.rint((hull - corner) * side / extent - 0.5).astype(np.int32), 1)
    mask = cv2.erode(lit, np.ones((3, 3), np.uint8))
    return Sketch(cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA), mask, corner, extent)


def planes(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(4, side, side) float32: local contrast in red and in green, the shading of green, and the mask.

    No plane changes with the exposure or the colour balance, which differ from camera to camera.
    """
    lit = mask.astype(np.float32)
    cover = _coarse(lit) + 1e-4
    result = np.empty((4, *mask.shape), np.float32)
    for index in (0, 1):
        light = cv2.LUT(cv2.extractChannel(rgb, index), LOG) * lit
        shading = cv2.resize(_coarse(light) / cover, mask.shape)
        contrast = (light - shading) * lit
        typical = cv2.norm(contrast, cv2.NORM_L1) / max(cv2.countNonZero(mask), 1)
        contrast *= 0.25 / (typical + _LEAST_CONTRAST)
        result[index] = 4 * contrast / (1 + np.abs(contrast))
    result[2] = (shading - cv2.mean(light, mask)[0]) * lit
    result[3] = lit
    return result


def _coarse(plane: np.ndarray) -> np.ndarray:
    small = cv2.resize(plane, (_COARSE, _COARSE), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (5, 5), 1.0)
