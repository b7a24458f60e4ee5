"""The coarse grid on which a spot's surroundings are measured."""

import cv2
import numpy as np

SIDE = 512
"""Spots are always sought at this size, for which all widths here are chosen."""
CELLS = 64
"""The side of the coarse maps."""


def cells_of(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The number of each pixel's cell, counting row by row."""
    return y // (SIDE // CELLS) * CELLS + x // (SIDE // CELLS)


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    while len(image) > side:  # Halving has a fast path that other ratios lack.
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def local_means(values: np.ndarray, coverage: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian means of a three-channel map over the field alone, so that the surround does not count."""
    taps = (2 * round(2.5 * sigma) + 1,) * 2
    inside, weights = (cv2.merge([one] * 3) for one in (coverage, cv2.GaussianBlur(coverage, taps, sigma)))
    return cv2.GaussianBlur(values * inside, taps, sigma) / (weights + 1e-4)


def distances_from(x: float, y: float) -> np.ndarray:
    """(CELLS, CELLS): each cell's distance from a place, all in cells."""
    cells = np.arange(CELLS, dtype=np.float32)
    return np.sqrt((cells - np.float32(x)) ** 2 + (cells[:, None] - np.float32(y)) ** 2)
