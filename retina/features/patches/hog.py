"""Histograms of oriented gradients (Dalal and Triggs, CVPR 2005): one block of 2 x 2 cells a patch."""

import numpy as np

from retina.core.jit import kernel
from retina.features.histograms import cell_histograms, clip_and_normalise, green
from retina.features.settings import PatchSettings
from retina.features.tiles import glyph_tile

CELLS = 2
ORIENTATIONS = 9

_EDGES = np.arange(1, ORIENTATIONS) * np.pi / ORIENTATIONS
_COTANGENTS = (1 / np.tan(_EDGES)).astype(np.float32)

prepare = green


def margin(patch_size: int) -> int:
    return 1


def extract(image: np.ndarray, corners: np.ndarray, patch_size: int) -> np.ndarray:
    """(n, 36) of unit length, by cell row, cell column and orientation."""
    orientation, magnitude = np.zeros(image.shape, np.uint8), np.zeros(image.shape, np.float32)
    _gradients(image, orientation, magnitude)
    histograms = np.zeros((len(corners), CELLS, CELLS, ORIENTATIONS), np.float32)
    cell_histograms(orientation, magnitude, corners, patch_size // CELLS, histograms)
    values = histograms.reshape(len(corners), CELLS * CELLS * ORIENTATIONS)
    clip_and_normalise(values)
    return values


def draw(atom: np.ndarray, settings: PatchSettings) -> np.ndarray:
    """A line for each cell and orientation, along the edge that it responds to."""
    angles = (np.arange(ORIENTATIONS) + 0.5) * np.pi / ORIENTATIONS + np.pi / 2
    return glyph_tile(atom.reshape(CELLS, CELLS, ORIENTATIONS), angles, both_ways=True)


@kernel(fastmath=True)
def _gradients(image: np.ndarray, orientation: np.ndarray, magnitude: np.ndarray) -> None:
    for y in range(len(image) - 2):
        for x in range(image.shape[1] - 2):
            dx = np.float32(image[y + 1, x + 2]) - np.float32(image[y + 1, x])
            dy = np.float32(image[y + 2, x + 1]) - np.float32(image[y, x + 1])
            magnitude[y + 1, x + 1] = np.sqrt(dx * dx + dy * dy)
            # Fold the gradient into [0, 180) degrees and count the bin edges that it has passed.
            dx = abs(dx) if dy == 0 else -dx if dy < 0 else dx
            passed = np.float32(0)
            for edge in range(ORIENTATIONS - 1):
                passed += np.float32(dx < abs(dy) * _COTANGENTS[edge])
            orientation[y + 1, x + 1] = np.int32(passed)
