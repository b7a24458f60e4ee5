"""The size of the largest druse, and its AREDS class."""

from collections.abc import Sequence

import cv2
import numpy as np

from retina.lesions.outlines import Outline, elongation

_INTERMEDIATE_UM, _LARGE_UM = 63, 125  # where the classes begin
_PIXELS_ACROSS = 3  # a druse needs as many for its size to be told
_CANDIDATES = 12  # the widest druse is among so many with the largest outlines
_NEARLY = 0.95  # of the highest confidence
_STREAK = 1.7  # the elongation of a reflex along a vessel or around the fovea
_ZOOM = 3
_CORE = 0.8  # the peak is the mean of what lies so far along the way from edge to centre
_FRAYING = 1.12
_ABOVE_NOISE = 0.5  # in SDs of the ground: the edge of a faint druse must not run out into it
_SLACK, _GROUND = 1.25, 4  # pixels: how far a druse may pass its outline, and the width of its ring of ground


def widest_druse(drusen: Sequence[Outline], rgb: np.ndarray) -> float:
    """In pixels of the view, of which `rgb` is the picture. 0 if there is none."""
    if not drusen:
        return 0.0
    # One false outline would set the class of the whole eye, so only the surest count.
    least = _NEARLY * max(druse.confidence for druse in drusen)
    largest = sorted((druse.pixels for druse in drusen if druse.confidence >= least), key=len)[-_CANDIDATES:]
    compact = [pixels for pixels in largest if elongation(pixels) < _STREAK] or largest
    return max(_width(pixels, rgb) for pixels in compact)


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
    radius = min((len(pixels) / np.pi) ** 0.5, 8)
    foot = max(_SLACK, 0.7 * radius)  # a soft druse fades out over most of its radius again
    corner = np.maximum(pixels.min(axis=0) - int(foot + _GROUND), 0)
    right, bottom = pixels.max(axis=0) + int(foot + _GROUND) + 1
    green = rgb[corner[1] : bottom, corner[0] : right, 1].astype(np.float32)
    outside = np.ones(green.shape, np.uint8)
    outside[pixels[:, 1] - corner[1], pixels[:, 0] - corner[0]] = 0
    beyond = _distances(outside)
    around = green[(beyond > foot) & (beyond <= foot + _GROUND)]
    low, ground, high = np.percentile(around, (16, 50, 84)) if len(around) else [green.min()] * 3

    fine, reach = (
        cv2.resize(plane, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_CUBIC)
        for plane in (green, beyond)
    )
    fine = cv2.GaussianBlur(fine, (0, 0), _ZOOM * max(0.4, 0.15 * radius))
    peak = np.percentile(fine[reach < 0.5], 90)
    for _ in range(2):  # the second time, the peak no longer depends on how tight the outline was
        edge = ground + max((peak - ground) / 2, _ABOVE_NOISE * (high - low) / 2)
        bright = np.pad((fine >= edge) & (reach <= _SLACK), 1).view(np.uint8)
        depths = _distances(bright)
        _, inscribed, _, centre = cv2.minMaxLoc(depths)
        peak = fine[depths[1:-1, 1:-1] >= _CORE * inscribed].mean()
    # Noise frays the edge and shrinks the largest circle inside it. For a round druse the area is steadier.
    area = cv2.floodFill(bright, None, centre, 2)[0]
    return 2 * min(_FRAYING * inscribed, (area / np.pi) ** 0.5) / _ZOOM


def _distances(picture: np.ndarray) -> np.ndarray:
    """From each pixel to the nearest zero."""
    return cv2.distanceTransform(picture, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
