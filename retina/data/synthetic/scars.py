"""Large synthetic lesions of the macula: blood, scars, atrophy and pigment."""

import cv2
import numpy as np
from numpy.random import Generator

from retina.data.synthetic.damage import clouds

_SIDE = 96  # lesions are drawn on a square of this many pixels, three times their radius from side to side
_STEPS = np.linspace(-1.5, 1.5, _SIDE, dtype=np.float32)
_PLACES = _STEPS + 1j * _STEPS[:, None]

# The logarithm of what each multiplies red, green and blue by.
_FRESH_BLOOD = (-0.2, -0.65, -0.35)
_THIN_BLOOD = (-0.15, -0.42, -0.15)
_DEEP_BLOOD = (-0.55, -0.45, -0.2)
_PIGMENT = (-0.65, -0.55, -0.4)
_OLD_BLOOD = (0.3, 0.45, 0.1)
_FIBROUS = (0.3, 0.65, 0.6)
_GREY = (0.0, 0.3, 0.3)
_BARE_CHOROID = (0.3, 0.45, 0.35)
_COLOURS = np.array(
    [_FRESH_BLOOD, _THIN_BLOOD, _DEEP_BLOOD, _PIGMENT, _OLD_BLOOD, _FIBROUS, _GREY, _BARE_CHOROID]
)


def scar(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    """A lesion of one to three layers, from half a disc to several discs across, on or beside the fovea."""
    radius = 0.16 * 5 ** rng.random()
    centre = fovea + span * rng.uniform(0, min(0.8, 2.5 * radius)) * np.exp(2j * np.pi * rng.random())
    tint: np.ndarray = np.zeros((_SIDE, _SIDE, 3), np.float32)
    opacity = np.zeros((_SIDE, _SIDE), np.float32)
    for layer in range(rng.integers(1, 4)):
        cover = _outline(rng, 1 if layer == 0 else rng.uniform(0.4, 1)) * _texture(rng)
        colour = _COLOURS[rng.integers(len(_COLOURS))] * rng.uniform(0.55, 1.4) + rng.normal(0, 0.05, 3)
        tint += cover[..., None] * (colour.astype(np.float32) - tint)
        opacity = np.maximum(opacity, cover)

    scale = 3 * radius * span / _SIDE
    corner = centre - scale * _SIDE / 2 * (1 + 1j)
    placing = np.array([[scale, 0, corner.real], [0, scale, corner.imag]])
    size = rgb.shape[1::-1]
    if scale < 0.7:
        tint = cv2.GaussianBlur(tint, (0, 0), 0.4 / scale)
    gains = cv2.warpAffine(np.exp(tint), placing, size, borderValue=(1, 1, 1))
    cover = cv2.warpAffine(opacity * np.float32(rng.random()), placing, size)
    # A thick lesion hides the vessels and the fovea's own darkness.
    ground = cv2.blendLinear(rgb, cv2.blur(rgb, (int(span / 5) | 1,) * 2), 1 - cover, cover)
    return cv2.multiply(ground, gains, dtype=cv2.CV_8U)


def _outline(rng: Generator, radius: float) -> np.ndarray:
    """A ragged blob or crescent, from 0 to 1."""
    places = (_PLACES - (1 - radius) * rng.uniform(0, 1.2)) / radius
    places = places.real + 1j * places.imag * rng.uniform(1, 1.8)
    ragged = sum(clouds(places.shape, cells, rng) * rng.uniform(0.2, 1.6) / cells for cells in (5, 11, 24))
    depth = 1 - np.abs(places) + ragged
    if rng.random() < 0.15:
        depth = np.minimum(depth, np.abs(places - 0.4j) - 0.75 + ragged)
    cover = np.clip(depth / rng.uniform(0.04, 0.5) + 0.5, 0, 1) * np.clip(6 * (1.5 - np.abs(_PLACES)), 0, 1)
    turn = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), rng.uniform(0, 360), 1)
    return cv2.warpAffine(cover.astype(np.float32), turn, (_SIDE, _SIDE))


def _texture(rng: Generator) -> np.ndarray:
    """Nearly even, mottled, or winding like bare choroidal vessels."""
    pattern = clouds(_PLACES.shape, int(rng.integers(10, 40)), rng)
    kind = rng.random()
    if kind < 0.55:
        return np.clip(0.9 + rng.uniform(0.03, 0.25) * pattern, 0, 1)
    if kind < 0.85:
        return np.clip(0.6 + 0.7 * pattern, 0, 1)
    return np.clip(1.3 - 1.2 * np.abs(pattern), 0, 1)
