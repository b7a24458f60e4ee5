"""Maps of one field that say where the spots are and what surrounds them."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from retina.core.jit import kernel
from retina.features.flatten import log_contrast
from retina.features.spots.cells import CELLS, SIDE, local_means, shrunk
from retina.features.spots.landmarks import exact_places, found_distances, guessed_distances, rough_places
from retina.imaging.field import Field

# (sigma, gain) at full size and each halving. The gains give a blob the same response at its own scale.
_LEVELS = ((1.0, 1.3), (0.8, 1.1), (0.8, 1.1), (0.8, 1.1))
# The finest detail is what JPEG compression and resampling change, and labels would change with it.
_SMOOTHING = 0.95
_SPECK_GAIN = 0.95
_RIDGE_PENALTY = 0.8
_OFFSET = 0.3
_RIM = np.ones((7, 7), np.uint8)
# Gaussian widths, in cells.
_NEAR_ENERGY, _WIDE_ENERGY = 1, 3.5
_NEAR_COLOUR, _WIDE_COLOUR = 1.5, 6
# These bring each kind of feature to about 1.
_ENERGY_UNIT, _TINT_UNIT = 10, 10
_USUAL_GAIN, _LOG_GAIN_UNIT = 30, 2
_BRIGHT, _DARK, _VESSELS = range(3)  # the channels of an energy map


class SpotMaps(NamedTuple):
    log: np.ndarray
    """(256, 1, 3): from each channel's grey levels to log colour."""
    contrast: np.ndarray
    """(SIDE, SIDE, 3): log colour less its local mean."""
    gains: np.ndarray
    """(3,): what gives each channel a mean absolute contrast of 1, whatever the camera's colour balance."""
    blobs: tuple[np.ndarray, ...]
    """At full size and each halving: positive on bright spots, negative on dark ones."""
    specks: np.ndarray | None
    """The same at full size for tiny spots, which the smoothing of `blobs` wipes out, if they are sought."""
    vessels: tuple[np.ndarray, ...]
    """At the sizes of `blobs`: the strength of dark lines."""
    context: tuple[np.ndarray, ...]
    """Each (CELLS * CELLS, n): blob and vessel energy nearby, the background, and the place in the eye."""
    overall: np.ndarray
    """(n,): the whole field's noise, sharpness and contrast, against which a spot's own can be judged."""
    priority: np.ndarray
    """(CELLS, CELLS): how much a spot there counts when the strongest are chosen."""


@lru_cache(maxsize=1)  # Bright and dark spots are asked for one after the other.
def spot_maps(field: Field, *, landmarks: bool, fine: bool) -> SpotMaps:
    if len(field.mask) != SIDE:
        field = _resized(field)
    mask = field.mask.view(np.uint8)
    coverage = shrunk(mask * np.uint8(255), CELLS).astype(np.float32) / 255
    inner = cv2.erode((coverage > 0.99).view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
    thumbnail = shrunk(field.pixels, CELLS)
    log = _logarithms(np.array(cv2.sumElems(thumbnail)[:3]) / (coverage.sum() + 1e-3))
    contrast, _ = log_contrast(field, log)
    cv2.GaussianBlur(contrast, (5, 5), _SMOOTHING, dst=contrast)
    # Measured at half size and away from the rim, so that vessels set it rather than noise or flare.
    gains = 1 / (_mean_absolute_of_halved(contrast.reshape(SIDE, -1), inner) + np.float32(1e-3))

    green = cv2.extractChannel(contrast, 1)
    inside = cv2.erode(mask, _RIM, borderValue=(0,))
    blobs, vessels = _pyramid(green, inside, gains[1])
    specks = None
    if fine and field.detail is not None:  # In a smaller file, specks are mostly its noise and JPEG blocks.
        specks, _ = _curvature(green, inside, np.float32(_SPECK_GAIN * gains[1]))

    energies = [_energies(blobs[level], vessels[level]) for level in (0, 1)]
    near_energies = [np.sqrt(local_means(energy, coverage, _NEAR_ENERGY)) for energy in energies]
    wide_energies = [np.sqrt(local_means(energy, coverage, _WIDE_ENERGY)) for energy in energies]
    colour = cv2.LUT(cv2.convertScaleAbs(thumbnail / (coverage[..., None] + 1e-3)), log)
    near_colour = local_means(colour, coverage, _NEAR_COLOUR)
    tint = near_colour - np.array(cv2.mean(near_colour, inner)[:3], np.float32)
    excess = near_colour - local_means(colour, coverage, _WIDE_COLOUR)

    distances = found_distances(field) if landmarks else None
    if distances is None:
        thick_vessels = wide_energies[1][..., _VESSELS]
        distances = guessed_distances(excess, thick_vessels, inner)
    places = exact_places(distances, inner) if landmarks else rough_places(distances)

    context = (
        *(_ENERGY_UNIT * energy for energy in near_energies + wide_energies),
        _TINT_UNIT * tint,
        gains * excess,
        np.dstack(places.features),
    )
    # Every other cell is a sample that changes with mirroring, but models stored without `fine` rely on it.
    typical = _medians(energies, inner, step=1 if fine else 2)
    overall = np.concatenate([_ENERGY_UNIT * np.sqrt(typical), _LOG_GAIN_UNIT * np.log(_USUAL_GAIN / gains)])
    by_cell = tuple(part.reshape(CELLS * CELLS, -1) for part in context)
    return SpotMaps(log, contrast, gains, blobs, specks, vessels, by_cell, overall, places.priority)


def _logarithms(mean_colour: np.ndarray) -> np.ndarray:
    """Offset in proportion to the exposure, or the noise of shaded parts would make the strongest spots."""
    offsets = _OFFSET * (0.6 * mean_colour + 0.4 * mean_colour[1]) + 2
    return np.log(np.arange(256)[:, None, None] + offsets).astype(np.float32)


def _resized(field: Field) -> Field:
    mask = cv2.resize(field.mask.view(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    pixels = cv2.resize(field.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return replace(field, pixels=pixels, mask=mask.view(bool))


def _pyramid(
    green: np.ndarray, inside: np.ndarray, green_gain: float
) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """The blob responses and the vessel responses of each level."""
    blobs, vessels = [], []
    for level, (sigma, gain) in enumerate(_LEVELS):
        # Halving by means keeps the levels centred on each other, which `pyrDown` does not.
        green = cv2.GaussianBlur(shrunk(green, SIDE >> level), (5, 5), sigma)
        inside = shrunk(inside, SIDE >> level)
        blob, vessel = _curvature(green, inside, np.float32(gain * green_gain))
        blobs.append(blob)
        vessels.append(vessel)
    return tuple(blobs), tuple(vessels)


def _medians(energies: list[np.ndarray], inner: np.ndarray, step: int) -> np.ndarray:
    """The median of each channel of each map, over the inner cells in every `step`th row and column."""
    chosen = np.flatnonzero(inner[::step, ::step])
    cells = np.vstack([energy[::step, ::step].reshape(-1, 3).take(chosen, axis=0).T for energy in energies])
    if not len(chosen):
        return np.zeros(len(cells), np.float32)
    return np.partition(np.ascontiguousarray(cells), len(chosen) // 2)[:, len(chosen) // 2]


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
        bright, dark, lines = sums[_BRIGHT], sums[_DARK], sums[_VESSELS]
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
