"""The field of view, cut out of a picture and scaled to a standard square."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from retina.imaging.anatomy.landmarks import Anatomy, find_anatomy
from retina.imaging.anatomy.scaling import Window, choose_window
from retina.imaging.outline import Outline, find_outline, mend_outline

SCALINGS = ("edge", "anatomy")
_RIM = 0.008  # of the diameter: the edge fades into the surround, and would pass for structure
_SAME_SIZE = 0.015  # a field this close to the size asked for is copied, since resampling blurs small lesions
_FINER = 1.25  # pixels less fine than this, against the field's, would add nothing


@dataclass(frozen=True, eq=False)
class Field:
    """One eye in a square.

    Scaled by "edge", the whole field of view is mapped to the inscribed circle. Scaled by "anatomy", the
    retina is as large as a 45-degree field would have it there, and the mask may have any convex shape.

    Positions in the square are (x, y) fractions of its side. Positions in the original are (x, y) pixels
    from the top left corner of the upright picture, so the first pixel's centre is (0.5, 0.5).
    """

    pixels: np.ndarray  # (size, size, 3) uint8 RGB, black outside the mask
    mask: np.ndarray  # (size, size) bool
    box: tuple[float, float, float, float]  # the square in the original: left, top, width, height
    original_size: tuple[int, int]  # width, height
    roundness: float = 1.0  # the share of the circle along which the picture has an edge
    laterality: str | None = None  # "left" or "right", where the file says
    anatomy: Anatomy | None = None  # in the original's pixels
    scaling: str = "edge"
    # The same square as decoded, if that is finer, and under twice as fine: (rows, columns, 3) uint8 RGB.
    # It is not masked, so it may hold burnt-in text, and must not be shown.
    detail: np.ndarray | None = None
    spacing: tuple[float, float] | None = None  # an original pixel's (width, height) in mm, if the file says

    @property
    def diameter(self) -> float:
        """The square's side in original pixels; the shorter one if the field was stretched."""
        return min(self.box[2:])

    def to_original(self, fractions: ArrayLike) -> np.ndarray:
        """Map (..., 2) positions in the square to the original."""
        return np.asarray(fractions) * self.box[2:] + self.box[:2]

    def from_original(self, pixels: ArrayLike) -> np.ndarray:
        """Map (..., 2) positions in the original to the square."""
        return (np.asarray(pixels) - self.box[:2]) / self.box[2:]


@dataclass(frozen=True, eq=False)
class Survey:
    """A picture, which may be a reduced copy of the original, and where its field lies in it."""

    rgb: np.ndarray
    scaling: str
    outline: Outline
    anatomy: Anatomy
    window: Window | None  # None for the square around the outline

    @property
    def extent(self) -> np.ndarray:
        return self.window.extent if self.window else 2 * self.outline.radii


def find_field(rgb: np.ndarray, size: int = 512, scaling: str = "anatomy") -> Field:
    """Cut the field out of a (height, width, 3) uint8 picture. Raises Ungradable if the picture is blank."""
    return cut_field(survey_picture(rgb, scaling), size, (rgb.shape[1], rgb.shape[0]))


def survey_picture(rgb: np.ndarray, scaling: str) -> Survey:
    if scaling not in SCALINGS:
        raise ValueError(f'scaling must be "edge" or "anatomy", not {scaling!r}')
    outline = find_outline(rgb)
    mended = mend_outline(rgb, outline)
    anatomy = find_anatomy(rgb, mended.hull)
    if scaling == "edge":
        return Survey(rgb, scaling, outline, anatomy, window=None)
    return Survey(rgb, scaling, mended, anatomy, choose_window(mended, anatomy))


def cut_field(
    survey: Survey, size: int, original_size: tuple[int, int], laterality: str | None = None
) -> Field:
    rgb, outline, window = survey.rgb, survey.outline, survey.window
    shape = np.array(rgb.shape[1::-1])
    extent = np.maximum(np.rint(survey.extent), 1)
    extent[np.abs(extent / size - 1) <= _SAME_SIZE] = size
    corner = np.rint((window or outline).centre - extent / 2)
    scale = size / extent

    # Only the part inside the frame is resampled, into the whole pixels nearest to where it belongs.
    start, stop = np.maximum(corner, 0).astype(int), np.minimum(corner + extent, shape).astype(int)
    block = 2 ** max(0, int(np.log2(min(extent.min() / size, (stop - start).min()))))
    stop -= (stop - start) % block  # so that every halving pairs whole pixels
    left, top = np.minimum(np.rint((start - corner) * scale), size - 1).astype(int)
    width, height = np.maximum(np.rint((stop - corner) * scale) - (left, top), 1).astype(int)
    decoded = _halve(rgb[start[1] : stop[1], start[0] : stop[0]], int(width), int(height))
    scale = (width, height) / (stop - start)
    corner = start - (left, top) / scale

    mask = _polygon((outline.hull - corner) * scale, size)
    if window is None:
        mask &= _disc(size)
    elif window.has_aperture:
        mask &= _ellipse((outline.centre - corner) * scale, outline.radii * scale, size)
    if window is not None:
        cv2.rectangle(mask, (0, 0), (size - 1, size - 1), color=0, thickness=3)  # filters need a surround
    pixels = np.zeros((size, size, 3), np.uint8)
    inside = np.s_[top : top + height, left : left + width]
    cv2.copyTo(_resample(decoded, int(width), int(height)), mask[inside], pixels[inside])

    enlargement = original_size / shape
    box = np.concatenate([corner, size / scale]) * np.tile(enlargement, 2)
    return Field(
        pixels,
        mask.view(bool),
        tuple(box.tolist()),
        original_size,
        outline.roundness,
        laterality,
        survey.anatomy.enlarged(enlargement),
        survey.scaling,
        _detail(decoded, np.array([left, top]), np.array([width, height]), size),
    )


def _detail(decoded: np.ndarray, place: np.ndarray, extent: np.ndarray, size: int) -> np.ndarray | None:
    """Pad `decoded`, which has that `place` and `extent` in the field's square, to the whole square."""
    fineness = decoded.shape[1::-1] / extent
    if fineness.min() < _FINER:
        return None
    left, top = np.rint(place * fineness).astype(int).tolist()
    right, bottom = np.rint(np.maximum(size - place - extent, 0) * fineness).astype(int).tolist()
    return cv2.copyMakeBorder(decoded, top, bottom, left, right, cv2.BORDER_CONSTANT)


def _halve(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    """Halving by 2 x 2 means is what a JPEG decoder does at reduced size, so all formats come out alike."""
    while rgb.shape[0] >= 2 * height and rgb.shape[1] >= 2 * width:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return rgb


def _resample(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize with about the sharpness and anti-aliasing of area averaging, in a third of its time."""
    if rgb.shape[:2] == (height, width):
        return rgb
    ratios = np.array([rgb.shape[1] / width, rgb.shape[0] / height])
    if ratios.max() > 1.15:
        # A pixel already averages over its own width; add only the blur that the wider pixel lacks.
        sigma_x, sigma_y = 0.42 * np.sqrt(np.maximum(ratios**2 - 1, 0.01))
        taps = 3 if ratios.max() < 2 else 7
        rgb = cv2.GaussianBlur(rgb, (taps, taps), sigmaX=sigma_x, sigmaY=sigma_y)
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_CUBIC)


def _polygon(hull: np.ndarray, size: int) -> np.ndarray:
    """The lit polygon without its rim, as zeros and ones."""
    polygon = cv2.approxPolyDP((hull - 0.5).astype(np.float32), size / 1000, closed=True)
    polygon = np.rint(polygon).astype(np.int32)
    mask = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(mask, polygon, 1)
    cv2.polylines(mask, [polygon], isClosed=True, color=0, thickness=max(2, round(1.5 * _RIM * size)))
    return mask


def _ellipse(centre: np.ndarray, radii: np.ndarray, size: int) -> np.ndarray:
    """An upright ellipse without its rim, as zeros and ones."""
    x, y = ((np.arange(size) + 0.5 - centre[:, None]) / (2 * radii[:, None])) ** 2
    return (x <= (0.5 - _RIM) ** 2 - y[:, None]).view(np.uint8)


@lru_cache(maxsize=4)
def _disc(size: int) -> np.ndarray:
    middle = np.full(2, size / 2)
    return _ellipse(middle, middle, size)
