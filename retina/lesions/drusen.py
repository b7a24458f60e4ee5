"""The size of the largest druse, and its AREDS class."""

from collections.abc import Sequence

import cv2
import numpy as np

from retina.lesions.outlines import Outline

_INTERMEDIATE_UM, _LARGE_UM = 63, 125  # where the classes begin
_PIXELS_ACROSS = 3  # a druse needs as many for its size to be told
_CANDIDATES = 12  # the widest druse is among so many with the largest outlines
_SURE = 0.9
_ZOOM = 3
_FRAYING = 1.2
_ABOVE_NOISE = 0.8  # in SDs of the ground: the edge of a faint druse must not run out into it
_SLACK, _GROUND = 2, 5  # pixels beyond an outline: the druse may reach the first, and its ground the second


def widest_druse(drusen: Sequence[Outline], rgb: np.ndarray) -> float:
    """In pixels of the view, of which `rgb` is the picture. 0 if there is none."""
    # One false outline would set the class of the whole eye, so doubtful ones count only if all are.
    sure = [druse for druse in drusen if druse.confidence >= _SURE] or drusen
    largest = sorted((druse.pixels for druse in sure), key=len)[-_CANDIDATES:]
    return max((_width(pixels, rgb) for pixels in largest), default=0.0)


def size_class(width_um: float, pixel_um: float) -> str | None:
    """None if pixels of that size cannot tell."""
    if pixel_um <= _INTERMEDIATE_UM / _PIXELS_ACROSS:
        return "small" if width_um < _INTERMEDIATE_UM else "intermediate" if width_um < _LARGE_UM else "large"
    is_plainly_large = pixel_um <= _LARGE_UM / _PIXELS_ACROSS and width_um >= _LARGE_UM + pixel_um
    return "large" if is_plainly_large else None


def _width(pixels: np.ndarray, rgb: np.ndarray) -> float:
    """The shortest way across at half of the druse's brightness, so a chain of small ones is not a large one.

    It is read from the picture, since an outline is a pixel out either way, and a class is four pixels wide.
    """
    corner = np.maximum(pixels.min(axis=0) - _GROUND, 0)
    right, bottom = pixels.max(axis=0) + _GROUND + 1
    green = rgb[corner[1] : bottom, corner[0] : right, 1].astype(np.float32)
    outside = np.ones(green.shape, np.uint8)
    outside[pixels[:, 1] - corner[1], pixels[:, 0] - corner[0]] = 0
    beyond = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    around = green[beyond > _SLACK]
    ground, noise = (np.median(around), around.std()) if len(around) else (green.min(), 0)
    peak = np.percentile(green[beyond == 0], 90)
    edge = ground + max((peak - ground) / 2, _ABOVE_NOISE * noise)

    fine, reach = (
        cv2.resize(plane, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_CUBIC)
        for plane in (green, beyond)
    )
    fine = cv2.GaussianBlur(fine, (0, 0), _ZOOM / 2)
    bright = np.pad((fine >= edge) & (reach <= _SLACK), 1)
    inscribed = 2 * float(
        cv2.distanceTransform(bright.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).max()
    )
    # Noise frays the edge and shrinks the largest circle inside it. For a round druse the area is steadier.
    area = np.count_nonzero(bright) / _ZOOM**2
    return min(_FRAYING * inscribed / _ZOOM, 2 * (area / np.pi) ** 0.5)
