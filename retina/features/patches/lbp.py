"""Histograms of uniform local binary patterns (Ojala et al., TPAMI 24(7), 2002): 8 neighbours at radius 1."""

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.features.histograms import cell_histograms, green
from retina.features.settings import PatchSettings
from retina.features.tiles import colour_tile

PATTERNS = 59

prepare = green


def _pattern_labels() -> np.ndarray:
    """Label of each 8-bit code: no neighbour set, 7 run lengths x 8 rotations, all set, not uniform."""
    labels = np.full(256, PATTERNS - 1, np.uint8)
    labels[0], labels[255] = 0, PATTERNS - 2
    for length in range(1, 8):
        for turn in range(8):
            code = sum(1 << (bit - turn) % 8 for bit in range(length))
            labels[code] = 1 + 8 * (length - 1) + turn
    return labels


_LABELS = _pattern_labels()


def margin(patch_size: int) -> int:
    return 1


def extract(image: np.ndarray, corners: np.ndarray, patch_size: int) -> np.ndarray:
    """(n, 59): the square root of each pattern's share of the patch, which has unit length."""
    histograms = np.zeros((len(corners), 1, 1, PATTERNS), np.float32)
    cell_histograms(cv2.LUT(_codes(image), _LABELS), None, corners, patch_size, histograms)
    return np.sqrt(histograms.reshape(len(corners), PATTERNS)) / np.float32(patch_size)


def draw(atom: np.ndarray, settings: PatchSettings) -> np.ndarray:
    """A row for each run length and a column for each rotation; the last row has the other three patterns."""
    table = np.zeros((8, 8))
    table[:7] = atom[1:-2].reshape(7, 8)
    table[7, :3] = atom[[0, -2, -1]]
    return colour_tile(np.dstack([table] * 3))


@kernel(fastmath=True)
def _codes(image: np.ndarray) -> np.ndarray:
    """One bit for each neighbour at least as bright as the pixel, anticlockwise from the right."""
    codes = np.zeros(image.shape, np.uint8)
    # A diagonal neighbour is interpolated: the corner pixel counts this much more than each side pixel.
    corner = np.float32(1 + 2**0.5)
    for y in range(len(image) - 2):
        for x in range(image.shape[1] - 2):
            centre = np.float32(image[y + 1, x + 1])
            east, north = np.float32(image[y + 1, x + 2]) - centre, np.float32(image[y, x + 1]) - centre
            west, south = np.float32(image[y + 1, x]) - centre, np.float32(image[y + 2, x + 1]) - centre
            north_east = north + east + corner * (np.float32(image[y, x + 2]) - centre)
            north_west = north + west + corner * (np.float32(image[y, x]) - centre)
            south_west = south + west + corner * (np.float32(image[y + 2, x]) - centre)
            south_east = south + east + corner * (np.float32(image[y + 2, x + 2]) - centre)
            upper = (east >= 0) + 2 * (north_east >= 0) + 4 * (north >= 0) + 8 * (north_west >= 0)
            lower = (west >= 0) + 2 * (south_west >= 0) + 4 * (south >= 0) + 8 * (south_east >= 0)
            codes[y + 1, x + 1] = upper + 16 * lower
    return codes
