"""The field of view, cut out of a picture and scaled to a standard square."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from retina.imaging.outline import Outline, find_outline

_RIM = 0.008  # of the diameter: the edge fades into the surround, and would pass for structure
_SAME_SIZE = 0.015  # a field this close to the size asked for is copied, since resampling blurs small lesions


@dataclass(frozen=True, eq=False)
class Field:
    """One eye, with the whole field of view mapped to the circle inscribed in a square.

    Positions in the square are (x, y) fractions of its side. Positions in the original are (x, y) pixels
    from the top left corner of the upright picture, so the first pixel's centre is (0.5, 0.5).
    """

    pixels: np.ndarray  # (size, size, 3) uint8 RGB, black outside the mask
    mask: np.ndarray  # (size, size) bool
    box: tuple[float, float, float, float]  # the square in the original: left, top, width, height
    original_size: tuple[int, int]  # width, height
    roundness: float = 1.0  # the share of the circle along which the picture has an edge
    laterality: str | None = None  # "left" or "right", where the file says

    @property
    def diameter(self) -> float:
        """In original pixels; the shorter axis if the field was stretched."""
        return min(self.box[2:])

    def to_original(self, fractions: ArrayLike) -> np.ndarray:
        """Map (..., 2) positions in the square to the original."""
        return np.asarray(fractions) * self.box[2:] + self.box[:2]

    def from_original(self, pixels: ArrayLike) -> np.ndarray:
        """Map (..., 2) positions in the original to the square."""
        return (np.asarray(pixels) - self.box[:2]) / self.box[2:]


def find_field(rgb: np.ndarray, size: int = 512) -> Field:
    """Cut the field out of a (height, width, 3) uint8 picture. Raises Ungradable if the picture is blank."""
    return cut_field(rgb, find_outline(rgb), size, (rgb.shape[1], rgb.shape[0]))


def cut_field(
    rgb: np.ndarray,
    outline: Outline,
    size: int,
    original_size: tuple[int, int],
    laterality: str | None = None,
) -> Field:
    """Cut `outline` out of `rgb`, which may be a reduced copy of the original."""
    shape = np.array(rgb.shape[1::-1])
    extent = np.maximum(np.rint(2 * outline.radii), 1)
    extent[np.abs(extent / size - 1) <= _SAME_SIZE] = size
    corner = np.rint(outline.centre - extent / 2)
    scale = size / extent

    # Only the part inside the frame is resampled, into the whole pixels nearest to where it belongs.
    start, stop = np.maximum(corner, 0).astype(int), np.minimum(corner + extent, shape).astype(int)
    block = 2 ** max(0, int(np.log2(extent.min() / size)))
    stop -= (stop - start) % block  # so that every halving pairs whole pixels
    left, top = np.minimum(np.rint((start - corner) * scale), size - 1).astype(int)
    width, height = np.maximum(np.rint((stop - corner) * scale) - (left, top), 1).astype(int)
    part = _resample(rgb[start[1] : stop[1], start[0] : stop[0]], int(width), int(height))
    scale = (width, height) / (stop - start)
    corner = start - (left, top) / scale

    mask = _mask((outline.hull - corner) * scale, size)
    pixels = np.zeros((size, size, 3), np.uint8)
    window = np.s_[top : top + height, left : left + width]
    cv2.copyTo(part, mask[window], pixels[window])
    box = np.concatenate([corner, size / scale]) * np.tile(original_size / shape, 2)
    return Field(pixels, mask.view(bool), tuple(box.tolist()), original_size, outline.roundness, laterality)


def _resample(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize with about the sharpness and anti-aliasing of area averaging, in a third of its time."""
    if rgb.shape[:2] == (height, width):
        return rgb
    # Halving by 2 x 2 means is what a JPEG decoder does at reduced size, so all formats come out alike.
    while rgb.shape[0] >= 2 * height and rgb.shape[1] >= 2 * width:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    ratios = np.array([rgb.shape[1] / width, rgb.shape[0] / height])
    if ratios.max() > 1.15:
        # A pixel already averages over its own width; add only the blur that the wider pixel lacks.
        sigma_x, sigma_y = 0.42 * np.sqrt(np.maximum(ratios**2 - 1, 0.01))
        taps = 3 if ratios.max() < 2 else 7
        rgb = cv2.GaussianBlur(rgb, (taps, taps), sigmaX=sigma_x, sigmaY=sigma_y)
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_CUBIC)


def _mask(hull: np.ndarray, size: int) -> np.ndarray:
    """The inscribed circle within the lit polygon, both without their rim, as zeros and ones."""
    polygon = cv2.approxPolyDP((hull - 0.5).astype(np.float32), size / 1000, closed=True)
    polygon = np.rint(polygon).astype(np.int32)
    mask = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(mask, polygon, 1)
    cv2.polylines(mask, [polygon], isClosed=True, color=0, thickness=max(2, round(1.5 * _RIM * size)))
    return np.bitwise_and(mask, _disc(size), out=mask)


@lru_cache(maxsize=4)
def _disc(size: int) -> np.ndarray:
    squares = ((np.arange(size) + 0.5) / size - 0.5) ** 2
    return (squares[:, None] + squares <= (0.5 - _RIM) ** 2).view(np.uint8)
