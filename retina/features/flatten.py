"""Local contrast: the field with its lighting, tint and overall contrast divided out."""

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.imaging.field import Field

BACKGROUND_SIGMA = 12 / 512
"""Width of the background's Gaussian, as a fraction of the field's side."""

# The offset keeps the noise of a nearly black channel, usually blue, from becoming strong contrast.
LOG = np.log(np.arange(256, dtype=np.float32) + 8)
# The background is smooth, so it is estimated on blocks of this many pixels a side.
_BLOCK = 4
# Photographs are several times above this; it keeps a blank field's rounding errors small.
_LEAST_CONTRAST = 1e-3


def flatten(field: Field) -> np.ndarray:
    """Log colour less its local mean, (size, size, 3) float32.

    The mean absolute value inside the field is 1, and everything outside it is 0.
    """
    image, mean_absolute = log_contrast(field, LOG)
    image *= np.float32(1 / max(mean_absolute, _LEAST_CONTRAST))
    return image


def log_contrast(field: Field, log: np.ndarray) -> tuple[np.ndarray, float]:
    """The image before it is scaled, and its mean absolute value. `log` is (256,) or (256, 1, 3)."""
    mask = np.ascontiguousarray(field.mask)
    tables = np.broadcast_to(log.reshape(256, -1), (256, 3)).T.copy()
    rows, sums, counts = _logarithms(field.pixels.reshape(len(mask), -1), mask, tables)
    total = _subtract_background(rows, mask, _background(sums, counts, len(mask)))
    return rows.reshape(field.pixels.shape), total / max(3 * np.count_nonzero(mask), 1)


def _background(sums: np.ndarray, counts: np.ndarray, side: int) -> np.ndarray:
    """The local mean at full width, with one row for each row of blocks."""
    # Averaging a block and interpolating back already blur by a variance of a quarter block.
    sigma = np.sqrt(max((BACKGROUND_SIGMA * side / _BLOCK) ** 2 - 0.25, 0.25))
    taps = 2 * int(np.ceil(3 * sigma)) + 1
    sums, counts = (
        cv2.GaussianBlur(blocks, (taps, taps), sigma, borderType=cv2.BORDER_CONSTANT)
        for blocks in (sums, counts)
    )
    # Dividing by the blurred mask leaves the black surround out of the mean, so the rim does not ring.
    counts = np.maximum(counts, 1e-12)
    mean: np.ndarray = sums / cv2.merge([counts] * 3)
    return cv2.resize(mean, (mean.shape[1] * _BLOCK, len(mean))).reshape(len(mean), -1)


@kernel(fastmath=True)
def _logarithms(levels: np.ndarray, mask: np.ndarray, tables: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rows of log colour, 0 outside the mask; and each block's colour sum and number of pixels inside it."""
    height, width = mask.shape
    rows = np.empty(levels.shape, np.float32)
    shape = (-(-height // _BLOCK), -(-width // _BLOCK))
    sums = np.zeros((shape[0], shape[1], 3), np.float32)
    counts = np.zeros(shape, np.float32)
    for band in range(shape[0]):
        colour = np.zeros(3 * _BLOCK * shape[1], np.float32)
        inside = np.zeros(_BLOCK * shape[1], np.float32)
        for y in range(band * _BLOCK, min((band + 1) * _BLOCK, height)):
            row, level, keep = rows[y], levels[y], mask[y]
            for x in range(width):
                for channel in range(3):
                    row[3 * x + channel] = tables[channel, level[3 * x + channel]] if keep[x] else 0
            for i in range(3 * width):
                colour[i] += row[i]
            for x in range(width):
                inside[x] += np.float32(keep[x])
        for block in range(shape[1]):
            for x in range(_BLOCK):
                counts[band, block] += inside[_BLOCK * block + x]
                for channel in range(3):
                    sums[band, block, channel] += colour[3 * (_BLOCK * block + x) + channel]
    return rows, sums, counts


@kernel(fastmath=True)
def _subtract_background(rows: np.ndarray, mask: np.ndarray, background: np.ndarray) -> float:
    """Subtract in place, interpolating between the background's rows; return the sum of absolute values."""
    total = 0.0
    last = len(background) - 1
    for y in range(len(rows)):
        position = max((y + 0.5) / _BLOCK - 0.5, 0.0)
        above, below = background[int(position)], background[min(int(position) + 1, last)]
        share = np.float32(position - int(position))
        row = rows[y]
        for i in range(len(row)):
            row[i] -= above[i] + share * (below[i] - above[i])
        _zero_outside(row, mask[y])
        in_row = np.float32(0)
        for i in range(len(row)):
            in_row += abs(row[i])
        total += float(in_row)
    return total


@kernel(fastmath=True)
def _zero_outside(row: np.ndarray, keep: np.ndarray) -> None:
    for x in range(len(keep)):
        for channel in range(3):
            row[3 * x + channel] *= np.float32(keep[x])
