"""Colour patches as photographed, less the mean of each channel."""

import numpy as np

from retina.core.jit import kernel
from retina.features.settings import PatchSettings
from retina.features.tiles import colour_tile
from retina.imaging.field import Field

_PER_LEVEL = np.float32(1 / 255)


def prepare(field: Field) -> np.ndarray:
    return np.ascontiguousarray(field.pixels)


def margin(patch_size: int) -> int:
    return 0


def extract(image: np.ndarray, corners: np.ndarray, patch_size: int) -> np.ndarray:
    """(n, patch_size * patch_size * 3), ordered as the image is, with white as 1."""
    values = np.empty((len(corners), patch_size * patch_size * 3), np.float32)
    _extract(image.reshape(len(image), -1), corners, patch_size, values)
    return values


def draw(atom: np.ndarray, settings: PatchSettings) -> np.ndarray:
    return colour_tile(atom.reshape(settings.patch_size, settings.patch_size, 3))


@kernel(fastmath=True)
def _extract(rows: np.ndarray, corners: np.ndarray, size: int, values: np.ndarray) -> None:
    # Unsigned indices spare numba the test for negative ones, which would keep the loops scalar.
    width = np.uint64(3 * size)
    columns = np.empty(width, np.float32)
    for n in range(len(corners)):
        left, top = np.uint64(3 * corners[n, 0]), np.uint64(corners[n, 1])
        columns[:] = 0
        for y in range(np.uint64(size)):
            for i in range(width):
                columns[i] += np.float32(rows[top + y, left + i])
        for channel in range(3):
            total = np.float32(0)
            for x in range(size):
                total += columns[3 * x + channel]
            for x in range(size):
                columns[3 * x + channel] = total / np.float32(size * size)
        for y in range(np.uint64(size)):
            for i in range(width):
                values[n, y * width + i] = (np.float32(rows[top + y, left + i]) - columns[i]) * _PER_LEVEL
