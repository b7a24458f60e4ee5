"""Maps of one field that say where the spots are and what surrounds them."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.features.flatten import log_contrast
from retina.features.spots.landmarks import landmark_distances
from retina.imaging.field import Field

SIDE = 512
"""Spots are always sought at this size, for which all widths here are chosen."""
CELLS = 64
"""The side of the coarse maps."""

# (sigma, gain) at full size and each halving. The gains give a blob the same response at its own scale.
_LEVELS = ((1.0, 1.3), (0.8, 1.1), (0.8, 1.1), (0.8, 1.1))
_RIDGE_PENALTY = 0.8
_OFFSET = 0.3
_RIM = np.ones((7, 7), np.uint8)


class SpotMaps(NamedTuple):
    contrast: np.ndarray
    """(SIDE, SIDE, 3): log colour less its local mean."""
    gains: np.ndarray
    """(3,): what gives each channel a mean absolute contrast of 1, whatever the camera's colour balance."""
    blobs: tuple[np.ndarray, ...]
    """At full size and each halving: positive on bright spots, negative on dark ones."""
    vessels: tuple[np.ndarray, ...]
    """At the same sizes: the strength of dark lines."""
    context: tuple[np.ndarray, ...]
    """Each (CELLS, CELLS, n): blob and vessel energy nearby, the background, and the place in the eye."""
    overall: np.ndarray
    """(n,): the whole field's noise, sharpness and contrast, against which a spot's own can be judged."""
    priority: np.ndarray
    """(CELLS, CELLS): falls towards the optic disc, whose own spots would crowd out the lesions."""


@lru_cache(maxsize=1)  # Bright and dark spots are asked for one after the other.
def spot_maps(field: Field) -> SpotMaps:
    if len(field.mask) != SIDE:
        field = _resized(field)
    mask = field.mask.view(np.uint8)
    coverage = _shrunk(mask * np.uint8(255), CELLS).astype(np.float32) / 255
    inner = cv2.erode((coverage > 0.99).view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
    thumbnail = _shrunk(field.pixels, CELLS)
    log = _logarithms(np.array(cv2.sumElems(thumbnail)[:3]) / (coverage.sum() + 1e-3))
    # The finest detail is what JPEG compression and resampling change, and labels would change with it.
    contrast = cv2.GaussianBlur(log_contrast(field, log)[0], (5, 5), 0.95)
    # Measured at half size and away from the rim, so that vessels set it rather than noise or flare.
    gains = 1 / (_mean_absolute_of_halved(contrast.reshape(SIDE, -1), inner) + np.float32(1e-3))

    green = cv2.extractChannel(contrast, 1)
    inside = cv2.erode(mask, _RIM, borderValue=(0,))
    blobs, vessels = [], []
    for level, (sigma, gain) in enumerate(_LEVELS):
        # Halving by means keeps the levels centred on each other, which `pyrDown` does not.
        green = cv2.GaussianBlur(_shrunk(green, SIDE >> level), (5, 5), sigma)
        inside = _shrunk(inside, SIDE >> level)
        blob, vessel = _curvature(green, inside, np.float32(gain * gains[1]))
        blobs.append(blob)
        vessels.append(vessel)

    energies = [_energies(blobs[level], vessels[level]) for level in (0, 1)]
    colour = cv2.LUT(cv2.convertScaleAbs(thumbnail / (coverage[..., None] + 1e-3)), log)
    near, wide = _local_means([colour], coverage, 1.5) + _local_means([colour], coverage, 6)
    nearby = [np.sqrt(mean) for sigma in (1, 3.5) for mean in _local_means(energies, coverage, sigma)]
    from_disc, from_fovea, from_centre = landmark_distances(near - wide, nearby[-1][..., -1], inner)
    place = [np.minimum(from_disc, 16) / 4, np.minimum(from_fovea, 8) / 2]
    place += [distance / 8 for distance in (from_disc, from_fovea, from_centre)]
    context = (
        *(10 * energy for energy in nearby),
        10 * (near - np.array(cv2.mean(near, inner)[:3], np.float32)),
        gains * (near - wide),
        cv2.merge(place),
    )
    some = np.dstack(energies)[::2, ::2][inner[::2, ::2] > 0]
    typical = np.sort(some, axis=0)[len(some) // 2] if len(some) else np.zeros(6, np.float32)
    overall = np.concatenate([10 * np.sqrt(typical), 2 * np.log(30 / gains)])
    priority = np.clip(from_disc / 5, 0.25, 1) ** 2
    return SpotMaps(contrast, gains, tuple(blobs), tuple(vessels), context, overall, priority)


def _logarithms(mean_colour: np.ndarray) -> np.ndarray:
    """Offset in proportion to the exposure, or the noise of shaded parts would make the strongest spots."""
    offsets = _OFFSET * (0.6 * mean_colour + 0.4 * mean_colour[1]) + 2
    return np.log(np.arange(256)[:, None, None] + offsets).astype(np.float32)


def _resized(field: Field) -> Field:
    mask = cv2.resize(field.mask.view(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    pixels = cv2.resize(field.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return Field(pixels, mask.view(bool), field.box, field.original_size)


def _shrunk(image: np.ndarray, side: int) -> np.ndarray:
    while len(image) > side:  # Halving has a fast path that other ratios lack.
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def _local_means(maps: list[np.ndarray], coverage: np.ndarray, sigma: float) -> list[np.ndarray]:
    """Gaussian means of three-channel maps over the field alone, so that the surround does not count."""
    taps = (2 * round(2.5 * sigma) + 1,) * 2
    inside, weights = (cv2.merge([one] * 3) for one in (coverage, cv2.GaussianBlur(coverage, taps, sigma)))
    return [cv2.GaussianBlur(values * inside, taps, sigma) / (weights + 1e-4) for values in maps]


@kernel(fastmath=True)
def _mean_absolute_of_halved(rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(3,): the mean absolute 2 x 2 mean in the chosen cells. `rows` interleave the channels."""
    step, totals = SIDE // CELLS, np.zeros(3, np.float32)
    for band in range(CELLS):
        sums = np.zeros(3 * SIDE, np.float32)
        for y in range(band * step, (band + 1) * step, 2):
            upper, lower = rows[y], rows[y + 1]
            for i in range(3 * SIDE - 3):
                sums[i] += abs(upper[i] + lower[i] + upper[i + 3] + lower[i + 3])
        for x in range(0, SIDE, 2):
            for channel in range(3):
                totals[channel] += cells[band, x // step] * sums[3 * x + channel]
    return (totals / (max(int(np.count_nonzero(cells)), 1) * step * step)).astype(np.float32)


@kernel(fastmath=True)
def _curvature(image: np.ndarray, inside: np.ndarray, gain: np.float32) -> tuple[np.ndarray, np.ndarray]:
    """Blob and vessel responses from the Hessian's eigenvalues: their mean, and half their difference."""
    blobs, vessels = np.zeros_like(image), np.zeros_like(image)
    zero, half = np.float32(0), np.float32(0.5)
    for y in range(1, len(image) - 1):
        above, row, below = image[y - 1], image[y], image[y + 1]
        keep, blob, vessel = inside[y], blobs[y], vessels[y]
        for x in range(len(row) - 2):
            xx = row[x] + row[x + 2] - row[x + 1] - row[x + 1]
            yy = above[x + 1] + below[x + 1] - row[x + 1] - row[x + 1]
            xy = half * (below[x + 2] + above[x] - below[x] - above[x + 2])
            weight = half * gain * np.float32(keep[x + 1])
            peak = -(xx + yy) * weight
            ridge = np.sqrt((xx - yy) * (xx - yy) + xy * xy) * weight
            blob[x + 1] = max(peak - np.float32(_RIDGE_PENALTY) * ridge, zero) - max(-peak - ridge, zero)
            vessel[x + 1] = ridge if peak < zero else zero
    return blobs, vessels


@kernel(fastmath=True)
def _energies(blobs: np.ndarray, vessels: np.ndarray) -> np.ndarray:
    """(CELLS, CELLS, 3): each cell's mean squared bright, dark and vessel response."""
    side = len(blobs)
    step, zero = side // CELLS, np.float32(0)
    energies = np.zeros((CELLS, CELLS, 3), np.float32)
    for band in range(CELLS):
        sums = np.zeros((3, side), np.float32)
        bright, dark, lines = sums[0], sums[1], sums[2]
        for y in range(band * step, (band + 1) * step):
            blob, vessel = blobs[y], vessels[y]
            for x in range(side):
                bright[x] += max(blob[x], zero) * blob[x]
                dark[x] += min(blob[x], zero) * blob[x]
                lines[x] += vessel[x] * vessel[x]
        for cell in range(CELLS):
            for kind in range(3):
                for x in range(cell * step, (cell + 1) * step):
                    energies[band, cell, kind] += sums[kind, x] / (step * step)
    return energies
