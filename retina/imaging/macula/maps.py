"""What the network is shown: colour and detail on a square round the fovea."""

import cv2
import numpy as np

from retina.imaging.measures import GRID, Cells

SIDE = 64
WIDTH = 2.0  # in spans from the disc to the fovea: out to the disc and the arcades
CHANNELS = 8
_LOG = np.log(np.arange(256, dtype=np.float32) + 10)  # the offset tames a channel that is nearly black
_OUTSIDE = -2.0  # darker than any pixel
_ROUNDING = 0.03  # squared grey levels; detail fainter than this says more about the file than the eye


def macula_maps(cells: Cells, fovea: np.ndarray, span: np.ndarray) -> np.ndarray:
    """(CHANNELS, SIDE, SIDE) float32. `fovea` and `span` are (x, y) fractions of the field's side."""
    # The field's edge would pass for detail.
    mask = cv2.erode(cells.mask, np.ones((3, 3), np.uint8), borderValue=0)
    inside = (_cut(mask * np.float32(1), fovea, span) > 0.99).astype(np.float32)
    colours = cv2.split(_cut(cells.colours, fovea, span))
    sample = inside[::4, ::4] > 0

    maps = np.empty((CHANNELS, SIDE, SIDE), np.float32)
    for channel, plane in enumerate(colours):
        levels = np.sort(plane[::4, ::4][sample])
        median = levels[len(levels) // 2] if len(levels) else 0
        maps[channel] = cv2.LUT(plane, 3 * (_LOG - _LOG[median]))
    for channel, energy in enumerate((cells.fine, cells.middle, cells.grain), start=3):
        maps[channel] = 0.5 * np.log(_cut(energy, fovea, span) + np.float32(_ROUNDING))
    maps[6] = np.arcsinh(_cut(cells.skew / (cells.middle + np.float32(_ROUNDING)), fovea, span))
    maps[7] = cv2.LUT(colours[1], _LOG - _LOG[80] - np.float32(_OUTSIDE))
    maps *= inside
    maps[7] += _OUTSIDE
    return maps


def share_in_view(cells: Cells, fovea: np.ndarray, span: np.ndarray, radius: float) -> float:
    """How much of the retina within `radius` spans of the fovea lies inside the field."""
    x, y = np.floor((fovea + radius * span * _SPIRAL) * GRID).astype(int).T
    on_grid = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < GRID)
    return np.count_nonzero(cells.mask[y[on_grid], x[on_grid]]) / len(_SPIRAL)


def _cut(plane: np.ndarray, fovea: np.ndarray, span: np.ndarray) -> np.ndarray:
    step = WIDTH * span * len(plane) / SIDE
    first = fovea * len(plane) - 0.5 - step * (SIDE - 1) / 2
    placing = np.array([[step[0], 0, first[0]], [0, step[1], first[1]]])
    return cv2.warpAffine(plane, placing, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _spiral(count: int) -> np.ndarray:
    """(count, 2) points spread evenly over the unit disc, as a sunflower's seeds are."""
    radius, angle = np.sqrt((np.arange(count) + 0.5) / count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


_SPIRAL = _spiral(200)
