"""What the outlining network is shown, in use and in training alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

_LOG = np.log(np.arange(256, dtype=np.float32) + 8)  # the offset keeps the noise in shadows down
_CELLS = 64  # along each side of the coarse maps
_VESSEL_SCALE = 256  # the side at which the vessels' contrast is measured
_LEAST_CONTRAST = 0.004  # so that a featureless picture is not amplified into a pattern
_MOST_RISE = 0.1  # in the log of green
_DISC_REACH = 0.09  # of the side: a little more than the optic disc's radius


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What changes slowly across a square picture of the retina."""

    maps: np.ndarray  # (cells, cells, 4) float32: the log of each colour's ground, and nearness to the disc
    contrast: float  # of the vessels, in the log of green. Hazy eyes and flat cameras have little


def find_backdrop(rgb: np.ndarray, mask: np.ndarray, disc: np.ndarray | None) -> Backdrop:
    """`mask` is uint8, of any size. `disc` is (x, y) in fractions of the side."""
    small = cv2.resize(rgb, (2 * _VESSEL_SCALE,) * 2, interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(small, (_VESSEL_SCALE,) * 2, interpolation=cv2.INTER_AREA)
    lit = cv2.erode(cv2.resize(mask, (_VESSEL_SCALE,) * 2), np.ones((3, 3), np.uint8))

    nearness = np.zeros((_CELLS, _CELLS), np.float32)
    if disc is not None:
        x, y = (np.arange(_CELLS) + 0.5) / _CELLS - disc[:, None]
        nearness[:] = np.exp(-(x**2 + y[:, None] ** 2) / _DISC_REACH**2)
    return Backdrop(np.dstack([_ground(small, lit), nearness]), _vessel_contrast(small, lit))


def fill_planes(
    planes: np.ndarray, rgb: np.ndarray, mask: np.ndarray, maps: Sequence[np.ndarray], contrast: float
) -> None:
    """Write onto `blank_planes`, from a backdrop's four maps at the size of `rgb`.

    Three planes hold each colour against its ground, in units that follow the vessels' contrast, so they
    change little with the exposure or the camera. The fourth rises at the disc and is -1 outside the mask.
    """
    for plane, colour, ground in zip(planes, cv2.split(rgb), maps, strict=False):
        light = cv2.LUT(colour, _LOG)
        cv2.copyTo(cv2.addWeighted(light, 0.1 / contrast, ground, -0.1 / contrast, 0, light), mask, plane)
    cv2.copyTo(maps[3], mask, planes[3])


def blank_planes(*shape: int) -> np.ndarray:
    """(4, rows, columns) float32 with no retina in it, after any other axes."""
    planes = np.zeros((*shape[:-2], 4, *shape[-2:]), np.float32)
    planes[..., 3, :, :] = -1
    return planes


def _ground(rgb: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """A median, so that a large lesion is not taken for the ground around it."""
    cover = cv2.resize(lit.astype(np.float32), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)[..., None]
    light = cv2.resize(cv2.copyTo(rgb, lit), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
    nearby = cv2.GaussianBlur(light, (0, 0), 2) / (cv2.GaussianBlur(cover, (0, 0), 2)[..., None] + 1e-6)
    filled = cv2.convertScaleAbs(light + (1 - cover) * nearby)
    ground = cv2.LUT(cv2.medianBlur(filled, 9), _LOG)
    # A massive plaque outweighs even that median, so the ground may rise only a little above a wider one.
    wide = cv2.medianBlur(cv2.resize(filled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 13)
    rise = ground - cv2.resize(cv2.LUT(wide, _LOG), (_CELLS, _CELLS))
    ground -= rise * (1 - _MOST_RISE / np.maximum(rise[..., 1:2], _MOST_RISE))
    return cv2.GaussianBlur(ground, (0, 0), 1)


def _vessel_contrast(rgb: np.ndarray, lit: np.ndarray) -> float:
    green = cv2.extractChannel(rgb, 1)
    darkness = cv2.max(cv2.LUT(cv2.medianBlur(green, 5), _LOG) - cv2.LUT(green, _LOG), 0)
    inner = cv2.erode(lit, np.ones((9, 9), np.uint8))
    return 2 * cv2.mean(darkness, inner)[0] + _LEAST_CONTRAST
