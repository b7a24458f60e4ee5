"""Synthetic lesions, painted on a float RGB photograph. Lengths are pixels of a field 512 wide."""

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]

# How much each lesion multiplies red, green and blue at full strength, less one.
_WAXY_YELLOW = (0.26, 0.62, 0.22)
_PALE_CREAM = (0.22, 0.36, 0.26)
_BLOOD = (-0.20, -0.42, -0.30)


def paint_exudates(image: Image, fovea: complex, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Clusters of sharp, irregular yellow flecks with dot haemorrhages near them. Returns their mask."""
    flecks, blood = np.zeros((2, *image.shape[:2]), np.float32)
    scale = len(image) / 512
    for _ in range(rng.integers(3, 6)):
        leak = fovea + rng.uniform(35, 105) * scale * _direction(rng)
        for _ in range(rng.integers(8, 20)):
            # Lipid settles in a ring round the leak, each fleck a short chain of grains.
            at = leak + abs(rng.normal(15, 8)) * scale * _direction(rng)
            radius, strength = rng.uniform(0.8, 1.9) * scale, rng.uniform(0.55, 1.0)
            for _ in range(rng.geometric(0.35)):
                _stamp(flecks, at, radius * rng.uniform(0.7, 1.2), 0.45 * scale, strength)
                at += 1.4 * radius * _direction(rng)
        for _ in range(rng.integers(3, 7)):
            at = leak + rng.uniform(0, 60) * scale * _direction(rng)
            _stamp(blood, at, rng.uniform(1.2, 3.4) * scale, 0.7 * scale, rng.uniform(0.5, 1.0))
    _tint(image, blood, _BLOOD)
    _tint(image, flecks, _WAXY_YELLOW)
    return flecks > 0.25


def paint_drusen(image: Image, fovea: complex, rng: np.random.Generator) -> None:
    """Soft, round, pale spots scattered round the macula."""
    spots = np.zeros(image.shape[:2], np.float32)
    scale = len(image) / 512
    spread, typical_radius = rng.uniform(38, 58) * scale, rng.uniform(2.0, 3.0) * scale
    for _ in range(rng.integers(45, 100)):
        at = fovea + complex(*rng.normal(0, spread, 2))
        radius = typical_radius * rng.lognormal(0, 0.25)
        _stamp(spots, at, radius, 0.45 * radius, rng.uniform(0.4, 1.0))
    _tint(image, spots, _PALE_CREAM)


def _direction(rng: np.random.Generator) -> complex:
    return np.exp(2j * np.pi * rng.random())


def _stamp(layer: Image, at: complex, radius: float, softness: float, strength: float) -> None:
    reach = radius + 4 * softness
    rows, columns = (
        slice(*(min(max(int(end), 0), len(layer)) for end in (centre - reach, centre + reach + 2)))
        for centre in (at.imag, at.real)
    )
    y, x = np.ogrid[rows, columns]
    disc = strength * (1 + np.tanh((radius - np.hypot(x - at.real, y - at.imag)) / (1.5 * softness))) / 2
    np.maximum(layer[rows, columns], disc, out=layer[rows, columns])


def _tint(image: Image, layer: Image, gains: tuple[float, float, float]) -> None:
    image *= cv2.merge([1 + gain * layer for gain in gains])
