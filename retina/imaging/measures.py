"""A field's colour and detail, place by place, and the few numbers that the whole of it is judged by."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

SIDE = 256  # detail is measured at this size, where a thin vessel is a pixel wide
GRID = 64  # cells on each side
_BLURS = ((5, 0.7), (9, 1.4), (19, 2.8))  # taps and sigma; their differences: fine, middle and coarse detail
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32) / np.float32(np.sqrt(6))
_NOISE_IN_FINE, _NOISE_IN_MIDDLE = 0.52, 0.079  # the shares of white noise's variance in those bands
_DARK_OFFSET = 8  # grey levels; keeps contrast finite in shadows
_SHADOW = 0.3  # of the brightness of the well-lit places
_FEWEST_CELLS = 32


@dataclass(frozen=True)
class Cells:
    """Means over the cells of a GRID x GRID square. Detail is that of green, in squared grey levels."""

    mask: np.ndarray  # uint8, 1 inside the field
    colours: np.ndarray  # uint8 RGB, on a grid twice as fine
    fine: np.ndarray
    middle: np.ndarray  # vessel-sized
    coarse: np.ndarray
    grain: np.ndarray  # noise
    skew: np.ndarray  # the cube of the middle band: positive at bright spots, negative at vessels


@dataclass(frozen=True)
class Measures:
    red: float  # medians, 0 to 255
    green: float
    blue: float
    highlights: float  # the upper quartile of green
    colourfulness: float  # the colour that brightness does not predict, in grey levels
    contrast: float  # of vessel-sized detail where there is most of it, in % of brightness
    contrast_in_levels: float  # the same in grey levels
    sharpness: float  # fine detail over coarse detail, in the same places
    signal_to_noise: float  # vessel-sized detail over noise, in the same places
    clutter: float  # the contrast of coarse detail in a typical place, in % of brightness
    patchiness: float  # how much more detail the busy places have than the quiet ones
    dark_lines: float  # the share of detail that is darker than its ground, as vessels are


def summarise(pixels: np.ndarray, mask: np.ndarray) -> Cells:
    """Reduce a field's pixels and mask to cells."""
    rgb = _shrunk(pixels, min(SIDE, len(pixels)))
    green = cv2.extractChannel(rgb, 1).astype(np.float32)
    smooth = [green, *(cv2.GaussianBlur(green, (taps, taps), sigma) for taps, sigma in _BLURS)]
    fine, middle, coarse = (finer - coarser for finer, coarser in pairwise(smooth))
    # Vessels are straight at this scale and give no second difference across both axes at once; noise does.
    grain = cv2.sepFilter2D(green, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    middle_squared = middle * middle
    return Cells(
        mask=cv2.resize(mask.view(np.uint8), (GRID, GRID), interpolation=cv2.INTER_LINEAR),
        colours=_shrunk(rgb, 2 * GRID),
        fine=_shrunk(fine * fine, GRID),
        middle=_shrunk(middle_squared, GRID),
        coarse=_shrunk(coarse * coarse, GRID),
        grain=_shrunk(grain * grain, GRID),
        skew=_shrunk(middle_squared * middle, GRID),
    )


def measure(cells: Cells) -> Measures | None:
    """Measure the inside of the field, away from its rim and from shadows. None if there is hardly any."""
    side = GRID // 2  # statistics over such cells are not swayed by the optic disc or one large lesion
    inside = _shrunk(_eroded(cells.mask).astype(np.float32), side) == 1
    if inside.sum() < _FEWEST_CELLS:
        return None
    colour_cells = _shrunk(cells.colours, side)
    brightness = cv2.transform(cells.colours[::2, ::2], np.full((1, 3), 1 / 3))
    lit = brightness >= _SHADOW * _quantile(brightness[::2, ::2][inside], 0.75)
    unshaded = inside & (_shrunk(_eroded(lit.view(np.uint8)).astype(np.float32), side) == 1)
    if unshaded.sum() >= _FEWEST_CELLS:
        inside = unshaded

    colours = colour_cells[inside].astype(float)
    ranked = np.sort(colours, axis=0)
    median_red, median_green, median_blue = ranked[len(ranked) // 2].tolist()
    fine, middle, coarse, grain, skew = (
        _shrunk(plane, side)[inside]
        for plane in (cells.fine, cells.middle, cells.coarse, cells.grain, cells.skew)
    )
    noise = _quantile(grain, 0.5) + 1e-3
    fine = np.maximum(fine - _NOISE_IN_FINE * noise, 0)
    middle = np.maximum(middle - _NOISE_IN_MIDDLE * noise, 0)

    to_percent = (100 / (colours[:, 1] + _DARK_OFFSET)) ** 2
    detailed = np.argsort(middle * to_percent)[-len(middle) // 4 :]
    return Measures(
        red=median_red,
        green=median_green,
        blue=median_blue,
        highlights=float(ranked[3 * len(ranked) // 4, 1]),
        colourfulness=_colourfulness(colours),
        contrast=_quantile(middle * to_percent, 0.8) ** 0.5,
        contrast_in_levels=_quantile(middle, 0.8) ** 0.5,
        sharpness=_quantile(fine[detailed] / (coarse[detailed] + 1e-6), 0.5) ** 0.5,
        signal_to_noise=(_quantile(middle[detailed], 0.5) / (_NOISE_IN_MIDDLE * noise)) ** 0.5,
        clutter=_quantile(coarse * to_percent, 0.5) ** 0.5,
        patchiness=(_quantile(middle, 0.9) / (_quantile(middle, 0.25) + 1e-6)) ** 0.5,
        dark_lines=float(np.mean(skew[detailed] < 0)),
    )


def _eroded(mask: np.ndarray) -> np.ndarray:
    """Without the cells into which an edge spreads false detail."""
    return cv2.erode(mask, np.ones((7, 7), np.uint8), borderValue=0)


def _shrunk(image: np.ndarray, side: int) -> np.ndarray:
    while len(image) > 2 * side and len(image) % (2 * side) == 0:  # OpenCV vectorises only halving
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def _quantile(values: np.ndarray, share: float) -> float:
    """The nearest rank; numpy's own takes ten times as long on arrays this small."""
    return float(np.sort(values)[int(share * len(values))])


def _colourfulness(colours: np.ndarray) -> float:
    """In a monochrome picture, however it is tinted, each channel is a smooth function of brightness."""
    brightness = colours.sum(axis=1)
    level = (brightness - brightness.mean()) / (brightness.std() + 1e-6)
    squared = level * level
    powers = np.array([np.ones_like(level), level, squared, squared * level, squared * squared])
    _, fit = cv2.solve(powers @ powers.T, powers @ colours, flags=cv2.DECOMP_SVD)
    unexplained = colours - powers.T @ fit
    return float(np.sqrt(np.sum(unexplained**2) / len(colours)))
