"""Upright SIFT descriptors (Lowe, IJCV 60(2), 2004), with the work shared between patches.

Without rotation, a cell's weights (a triangle under the Gaussian window) are a product of one in x and one
in y. Each pixel is therefore binned once, and each row of patches is summed vertically once.
"""

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.core.simd import absolute, full, lane_numbers, load, maximum, store, zero_of
from retina.features.histograms import clip_and_normalise, green
from retina.features.settings import PatchSettings
from retina.features.tiles import glyph_tile

CELLS = 4
DIRECTIONS = 8

# SIFT's base blur of 1.6 pixels, of which the camera is taken to have supplied 0.5.
_SIGMA = (1.6**2 - 0.5**2) ** 0.5
_BLUR_RADIUS = 5

_eight_floats = zero_of(4 * DIRECTIONS)

prepare = green


def margin(patch_size: int) -> int:
    return patch_size // CELLS // 2 + 2 + _BLUR_RADIUS


def extract(image: np.ndarray, corners: np.ndarray, patch_size: int) -> np.ndarray:
    """(n, 128) of unit length, by cell row, cell column and direction. `corners` must be sorted by y."""
    taps = cv2.getGaussianKernel(2 * _BLUR_RADIUS + 1, _SIGMA, cv2.CV_32F)
    smooth = cv2.sepFilter2D(image, cv2.CV_32F, taps, taps)
    cell = patch_size // CELLS
    # Offsets from the patch's central pixel of the 2 * cell pixels that each cell draws on.
    middles = (np.arange(CELLS)[:, None] - (CELLS - 1) / 2) * cell
    offsets = np.floor(middles) + np.arange(1 - cell, cell + 1)
    weights = (1 - np.abs(offsets - middles) / cell) * np.exp(-2 * (offsets / patch_size) ** 2)
    first = int(offsets[0, 0]) + patch_size // 2
    values = np.empty((len(corners), CELLS * CELLS * DIRECTIONS), np.float32)
    _histograms(smooth, corners + np.int32(first), weights.astype(np.float32), values)
    clip_and_normalise(values)
    return values


def draw(atom: np.ndarray, settings: PatchSettings) -> np.ndarray:
    """A ray for each cell and direction, pointing towards the brighter side."""
    angles = -np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    return glyph_tile(atom.reshape(CELLS, CELLS, DIRECTIONS), angles, both_ways=False)


@kernel(fastmath=True)
def _histograms(image: np.ndarray, starts: np.ndarray, weights: np.ndarray, values: np.ndarray) -> None:
    width = image.shape[1]
    cell = weights.shape[1] // 2
    span = (CELLS + 1) * cell
    # Only the last `span` binned rows are kept, so that they stay in the cache.
    binned = np.empty((span, width * DIRECTIONS), np.float32)
    columns = np.empty((CELLS, width * DIRECTIONS), np.float32)
    next_row = 0
    first = 0
    while first < len(starts):
        top, left, right = starts[first, 1], width, 0
        end = first
        while end < len(starts) and starts[end, 1] == top:
            left, right = min(left, starts[end, 0]), max(right, starts[end, 0] + span)
            end += 1
        for y in range(max(next_row, top), top + span):
            _bin_row(image[y - 1], image[y], image[y + 1], binned[y % span])
        next_row = top + span
        low, high = left * DIRECTIONS, right * DIRECTIONS
        for row in range(CELLS):
            total = columns[row, low:high]
            total[:] = 0
            for tap in range(0, 2 * cell, 2):
                y = top + row * cell + tap
                upper, lower = binned[y % span, low:high], binned[(y + 1) % span, low:high]
                upper_weight, lower_weight = weights[row, tap], weights[row, tap + 1]
                for i in range(len(total)):
                    total[i] += upper_weight * upper[i] + lower_weight * lower[i]
        _sum_across(columns, starts[first:end], weights, values[first:end])
        first = end


@kernel(fastmath=True)
def _bin_row(above: np.ndarray, row: np.ndarray, below: np.ndarray, binned: np.ndarray) -> None:
    """Share each pixel's gradient magnitude between its two nearest directions."""
    n = len(row) - 2
    angles, magnitudes = np.empty(n, np.float32), np.empty(n, np.float32)
    for x in range(n):
        dx, dy = row[x + 2] - row[x], above[x + 1] - below[x + 1]
        # The angle in eighths of a turn. `arctan2` does not vectorise; this is within 0.1 degrees of it.
        slope = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), np.float32(1e-20))
        angle = slope + slope * (np.float32(1) - slope) * (np.float32(0.3147) + np.float32(0.0804) * slope)
        angle = np.float32(2) - angle if abs(dy) > abs(dx) else angle
        angle = np.float32(4) - angle if dx < 0 else angle
        angles[x] = np.float32(8) - angle if dy < 0 else angle
        magnitudes[x] = np.sqrt(dx * dx + dy * dy)
    zero = _eight_floats(binned)
    for x in range(n):
        # A triangle around the pixel's angle, measured from the opposite direction so that it wraps.
        from_opposite = absolute(absolute(full(zero, angles[x]) - lane_numbers(zero)) - full(zero, 4))
        shares = maximum(from_opposite - full(zero, 3), zero)
        store(binned, (x + 1) * DIRECTIONS, shares * full(zero, magnitudes[x]))


@kernel
def _sum_across(columns: np.ndarray, starts: np.ndarray, weights: np.ndarray, values: np.ndarray) -> None:
    """numba leaves loops over eight directions scalar, so they are held in one vector register instead."""
    cell = weights.shape[1] // 2
    zero = _eight_floats(values)
    for n in range(len(starts)):
        for row in range(CELLS):
            for column in range(CELLS):
                left = row * columns.shape[1] + (starts[n, 0] + column * cell) * DIRECTIONS
                total = zero
                for tap in range(2 * cell):
                    total += full(zero, weights[column, tap]) * load(columns, left + tap * DIRECTIONS, zero)
                store(values, ((n * CELLS + row) * CELLS + column) * DIRECTIONS, total)
