"""Small RGB pictures of atoms."""

import cv2
import numpy as np

_GLYPH_TILE_SIDE = 48
# Orange and blue stay apart for colour-blind readers.
_POSITIVE = np.array([255, 214, 140])
_NEGATIVE = np.array([90, 160, 255])

_PATCH = "A tile is a small patch of photograph, with its contrast stretched; mid-grey is no contrast."
_STROKES = "Brighter strokes weigh more; orange is a positive weight and blue a negative one."
_SPOT = (
    "A tile is a spot's colour from its centre outwards, with its contrast stretched; mid-grey is no "
    "contrast. The atom's other values, such as the spot's shape and place, are not drawn."
)
TILE_KEYS = {
    "raw": _PATCH,
    "flattened": _PATCH,
    "sift": f"A tile is a patch of 4 by 4 cells, whose strokes point to the brighter side. {_STROKES}",
    "hog": f"A tile is a patch of 2 by 2 cells, whose strokes lie along its edges. {_STROKES}",
    "lbp": "A tile is no picture but a table of fine textures: a row for each width of arc and a column for "
    "each direction. Lighter than mid-grey is a positive weight and darker a negative one.",
    "bright_spots": _SPOT,
    "dark_spots": _SPOT,
}
"""How to read each descriptor's tiles."""


def colour_tile(patch: np.ndarray) -> np.ndarray:
    """A signed (height, width, 3) patch at full contrast, with zero as mid-grey."""
    return np.rint(127.5 + 127.5 * _to_unit_peak(patch)).astype(np.uint8)


def glyph_tile(histograms: np.ndarray, angles: np.ndarray, *, both_ways: bool) -> np.ndarray:
    """A star for each cell of (rows, columns, bins): brighter for larger bins, blue for negative ones.

    `angles` gives each bin's stroke in radians, clockwise from the right.
    """
    tile = np.zeros((_GLYPH_TILE_SIDE, _GLYPH_TILE_SIDE, 3), np.uint8)
    cell = _GLYPH_TILE_SIDE // len(histograms)
    strength = _to_unit_peak(histograms)
    # The strongest strokes are drawn last, on top.
    for row, column, index in sorted(np.ndindex(strength.shape), key=lambda at: abs(strength[at])):
        value = strength[row, column, index]
        centre = np.array([column, row]) * cell + cell // 2
        arm = np.rint((cell / 2 - 1) * np.array([np.cos(angles[index]), np.sin(angles[index])])).astype(int)
        colour = abs(value) * (_POSITIVE if value > 0 else _NEGATIVE)
        start = centre - arm if both_ways else centre
        cv2.line(tile, start.tolist(), (centre + arm).tolist(), colour.tolist(), lineType=cv2.LINE_AA)
    return tile


def _to_unit_peak(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max() or 1)
