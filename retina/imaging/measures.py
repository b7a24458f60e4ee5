"""The few numbers that quality is judged by."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from retina.imaging.field import Field

_SIDE = 256  # detail is measured at this size, where a thin vessel is a pixel wide
_CELLS = 32  # on each side; statistics over cells are not swayed by the optic disc or one large lesion
_BLURS = ((5, 0.7), (9, 1.4), (19, 2.8))  # taps and sigma; their differences: fine, middle and coarse detail
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32) / np.float32(np.sqrt(6))
_NOISE_IN_FINE, _NOISE_IN_MIDDLE = 0.52, 0.079  # the shares of white noise's variance in those bands
_DARK_OFFSET = 8  # grey levels; keeps contrast finite in shadows


@dataclass(frozen=True)
class Measures:
    red: float  # medians, 0 to 255
    green: float
    blue: float
    shadows: float  # the lower quartile of green
    highlights: float  # its upper quartile
    colourfulness: float  # the colour that brightness does not predict, in grey levels
    contrast: float  # of vessel-sized detail where there is most of it, in % of brightness
    contrast_in_levels: float  # the same in grey levels
    sharpness: float  # fine detail over coarse detail, in the same places
    signal_to_noise: float  # vessel-sized detail over noise, in the same places
    clutter: float  # the contrast of coarse detail in a typical place, in % of brightness
    patchiness: float  # how much more detail the busy places have than the quiet ones
    dark_lines: float  # the share of detail that is darker than its ground, as vessels are


def measure(field: Field) -> Measures | None:
    """Measure the inside of the field, away from its rim. None if there is hardly any."""
    mask = cv2.resize(field.mask.astype(np.uint8), (2 * _CELLS, 2 * _CELLS), interpolation=cv2.INTER_LINEAR)
    mask = cv2.erode(mask, np.ones((7, 7), np.uint8), borderValue=0)
    inside = _cell_means(mask * np.float32(1)) == 1
    if inside.sum() < _CELLS:
        return None
    side = min(_SIDE, len(field.pixels))
    rgb = cv2.resize(field.pixels, (side, side), interpolation=cv2.INTER_AREA)
    colours = _cell_means(rgb)[inside].astype(float)
    ranked = np.sort(colours, axis=0)
    median_red, median_green, median_blue = ranked[len(ranked) // 2].tolist()

    green = cv2.extractChannel(rgb, 1).astype(np.float32)
    smooth = [green, *(cv2.GaussianBlur(green, (taps, taps), sigma) for taps, sigma in _BLURS)]
    bands = [finer - coarser for finer, coarser in pairwise(smooth)]
    fine, middle, coarse = (_cell_means(band * band)[inside] for band in bands)
    # Vessels are straight at this scale and give no second difference across both axes at once; noise does.
    grain = cv2.sepFilter2D(green, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    noise = _quantile(_cell_means(grain * grain)[inside], 0.5) + 1e-3
    fine = np.maximum(fine - _NOISE_IN_FINE * noise, 0)
    middle = np.maximum(middle - _NOISE_IN_MIDDLE * noise, 0)

    to_percent = (100 / (colours[:, 1] + _DARK_OFFSET)) ** 2
    detailed = np.argsort(middle * to_percent)[-len(middle) // 4 :]
    skew = _cell_means(bands[1] * bands[1] * bands[1])[inside]
    return Measures(
        red=median_red,
        green=median_green,
        blue=median_blue,
        shadows=float(ranked[len(ranked) // 4, 1]),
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


def _cell_means(image: np.ndarray) -> np.ndarray:
    while len(image) > 2 * _CELLS and len(image) % (2 * _CELLS) == 0:  # OpenCV vectorises only halving
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)


def _quantile(values: np.ndarray, share: float) -> float:
    """The nearest rank; numpy's own takes ten times as long on arrays this small."""
    return float(np.sort(values)[int(share * len(values))])


def _colourfulness(colours: np.ndarray) -> float:
    """In a monochrome picture, however it is tinted, each channel is a smooth function of brightness."""
    brightness = colours.sum(axis=1)
    powers = np.vander((brightness - brightness.mean()) / (brightness.std() + 1e-6), 5)
    unexplained = colours - powers @ np.linalg.lstsq(powers, colours)[0]
    return float(np.sqrt(np.sum(unexplained**2) / len(colours)))
