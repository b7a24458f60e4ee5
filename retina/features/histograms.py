"""What SIFT, HOG and LBP share."""

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.imaging.field import Field


def green(field: Field) -> np.ndarray:
    """The channel in which lesions and vessels have the most contrast."""
    return cv2.extractChannel(field.pixels, 1)


@kernel(fastmath=True)
def cell_histograms(
    bins: np.ndarray, weights: np.ndarray | None, corners: np.ndarray, cell: int, histograms: np.ndarray
) -> None:
    """Add each pixel's weight (1 if None) to its bin in `histograms`, (n, cell rows, cell columns, bins)."""
    side = np.uint64(cell)
    for n in range(len(corners)):
        for row in range(histograms.shape[1]):
            top = np.uint64(corners[n, 1] + row * cell)
            for column in range(histograms.shape[2]):
                left = np.uint64(corners[n, 0] + column * cell)
                for y in range(top, top + side):
                    for x in range(left, left + side):
                        weight = np.float32(1) if weights is None else weights[y, x]
                        histograms[n, row, column, bins[y, x]] += weight


@kernel(fastmath=True)
def clip_and_normalise(values: np.ndarray) -> None:
    """Give each row unit length, after capping entries at 0.2 of its length so that no one edge dominates."""
    for n in range(len(values)):
        energy = np.float32(0)
        for i in range(values.shape[1]):
            energy += values[n, i] * values[n, i]
        cap = np.float32(0.2) * np.sqrt(energy)
        energy = np.float32(0)
        for i in range(values.shape[1]):
            values[n, i] = min(values[n, i], cap)
            energy += values[n, i] * values[n, i]
        # Anything fainter is the rounding error of a blank patch.
        gain = np.float32(1) / np.sqrt(energy) if energy > 1e-6 else np.float32(0)
        for i in range(values.shape[1]):
            values[n, i] *= gain
