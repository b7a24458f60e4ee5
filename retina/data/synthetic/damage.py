"""Simulated faults of a photograph: those that hide the macula, and those that leave it in view.

Each takes a uint8 RGB picture, the fovea as x + iy, the span from disc to fovea in pixels, and a random
generator that draws its shape, size, edge and strength. Lengths are in spans; the optic disc is 0.4 across.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

Damage = Callable[[np.ndarray, complex, float, Generator], np.ndarray]

_USUAL_SPAN = 200  # pixels, in a field 512 across; the strength of noise is given at this scale


def shadow(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    """As from a small pupil, an eyelid or a floater."""
    light = rng.choice([rng.uniform(0, 0.05), rng.uniform(0, 0.33)], p=[0.25, 0.75])
    stray_light = rng.uniform(0, 14) * rng.uniform(0.6, 1, 3) * rng.integers(2)
    return _blend(rgb, _affine(rgb, light, stray_light), _over_macula(rgb, fovea, span, rng, 0.2))


def glare(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    tint = 1 - rng.random() * np.array([(0, 0.1, 0.4), (0.25, 0.08, 0), (0, 0, 0)][rng.integers(3)])
    if rng.random() < 0.35:
        dazzled = _affine(rgb, 1, rng.uniform(85, 280) * tint)
    else:
        veil = min(1, rng.uniform(0.5, 1.1))
        dazzled = _affine(rgb, 1 - veil, veil * min(255, rng.uniform(205, 280)) * tint)
    return _blend(rgb, dazzled, _over_macula(rgb, fovea, span, rng, 0.18) * lit(rgb))


def smear(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    """Defocus, a streak, or a smudge that also scatters light."""
    if rng.random() < 0.2:
        length = int(_log_uniform(rng, 0.1, 0.3) * span) | 1
        turn = cv2.getRotationMatrix2D((length // 2, length // 2), rng.uniform(0, 180), 1)
        streak = cv2.warpAffine(np.eye(length, dtype=np.float32), turn, (length, length))
        smeared = cv2.filter2D(rgb, -1, streak / streak.sum())
    else:
        smeared = _soften(rgb, _log_uniform(rng, 0.014, 0.16) * span)
    if rng.random() < 0.3:
        veil = rng.uniform(0, 0.9)
        smeared = _affine(smeared, 1 - veil, veil * (np.mean(rgb[lit(rgb)][::97], axis=0) + 20 * veil))
    return _blend(rgb, smeared, _over_macula(rgb, fovea, span, rng, 0.3) * lit(rgb))


def noise(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    cover = _over_macula(rgb, fovea, span, rng, 0.22) if rng.random() < 0.75 else np.float32(1)
    return _blend(rgb, grain(rgb, span, _log_uniform(rng, 13, 90), rng), cover * lit(rgb))


HIDING: dict[str, Damage] = {"shadow": shadow, "glare": glare, "smear": smear, "noise": noise}


def rim_shadow(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    return _blend(rgb, _affine(rgb, max(0, rng.uniform(-0.1, 0.5)), 0), _at_rim(rgb, fovea, span, rng))


def rim_glare(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    flare = rng.uniform(30, 160) * rng.uniform(0.6, 1, 3)
    return _blend(rgb, _affine(rgb, 1, flare), _at_rim(rgb, fovea, span, rng) * lit(rgb))


def dust(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    """The faint, pale spots that dust and reflections in the lens leave."""
    places = _places(rgb, fovea, span)
    spots = np.zeros(places.shape, np.float32)
    for _ in range(rng.integers(1, 4)):
        distance = np.abs(places - complex(*rng.normal(0, 0.35, 2)))
        spots += _ramp(rng.uniform(0.02, 0.09) - distance, rng.uniform(0.02, 0.1))
    pale = _affine(rgb, 1, rng.uniform(5, 24) * rng.uniform((0.3, 0.7, 0.7), 1.2))
    return _blend(rgb, pale, _enlarged(np.minimum(spots, 1), rgb) * lit(rgb))


def reflex(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    """The small bluish reflection of the flash in the front lens, sometimes in a dim halo."""
    places = (_places(rgb, fovea, span) - complex(*rng.normal(0, 0.25, 2))) * _direction(rng)
    radius = rng.uniform(0.03, 0.09)
    halo = np.exp(-((np.abs(places - radius) / (3 * radius)) ** 2))
    rgb = _blend(rgb, _affine(rgb, min(1, rng.uniform(0.6, 1.3)), 0), _enlarged(halo, rgb))
    spot = np.exp(-(places.real**2 + (rng.uniform(1, 1.8) * places.imag) ** 2) / radius**2)
    pale = _affine(rgb, 1, rng.uniform(15, 75) * rng.uniform((0.2, 0.7, 1), (0.8, 0.9, 1.2)))
    return _blend(rgb, pale, _enlarged(spot, rgb) * lit(rgb))


def grain(rgb: np.ndarray, span: float, sd: float, rng: Generator) -> np.ndarray:
    """Grey or coloured noise, fine or coarse, of `sd` grey levels in a field 512 pixels across."""
    channels = rng.choice([1, 3])
    values: np.ndarray = rng.standard_normal((*rgb.shape[:2], channels), np.float32)
    if rng.random() < 0.3:
        values = cv2.GaussianBlur(values, (0, 0), rng.uniform(0.6, 1.8) * span / _USUAL_SPAN)
    values *= sd * min(1, span / _USUAL_SPAN) / values[::4, ::4].std()
    return cv2.add(rgb, values if channels == 3 else cv2.merge([values] * 3), dtype=cv2.CV_8U)


def _over_macula(rgb: np.ndarray, fovea: complex, span: float, rng: Generator, least: float) -> np.ndarray:
    """From 0 to 1: a blob, box, band or whole side that covers about `least` spans round the fovea."""
    radius = _log_uniform(rng, least, 1.1)
    places = _places(rgb, fovea, span) * _direction(rng) - rng.uniform(0, 0.35) * radius * _direction(rng)
    across, along = places.real, places.imag / max(1, rng.uniform(0.5, 1.7))
    shape = rng.choice(["round", "bell", "ragged", "box", "band", "side"], p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.1])
    distance = np.hypot(across, along)
    if shape == "bell":
        return _enlarged(np.exp(-0.5 * (distance / (1.3 * radius)) ** rng.uniform(2, 4)), rgb)
    if shape == "ragged":
        distance *= 1 + 0.15 * clouds(distance.shape, int(rng.integers(5, 14)), rng)
    elif shape == "box":
        distance = np.maximum(np.abs(across), np.abs(along))
    elif shape == "band":
        distance = np.abs(across)
    elif shape == "side":
        distance = across
    edge = _log_uniform(rng, 0.01, 1.2 * radius)
    return _enlarged(_ramp(radius + 0.35 * edge - distance, edge), rgb)


def _at_rim(rgb: np.ndarray, fovea: complex, span: float, rng: Generator) -> np.ndarray:
    """From 0 to 1: a blob, side, crescent or ring that starts beyond the macula."""
    places = _places(rgb, fovea, span) * _direction(rng)
    clear, edge = rng.uniform(0.6, 1.05), _log_uniform(rng, 0.03, 0.5)
    curvature = rng.uniform(0.3, 1.2)
    beyond = [
        curvature - np.abs(places - clear - curvature),
        places.real - clear,
        np.abs(places + curvature) - clear - curvature,
        np.abs(places) - clear - 0.2,
    ][rng.integers(4)]
    return _enlarged(_ramp(beyond - edge / 2, edge), rgb)


def clouds(shape: tuple[int, ...], cells: int, rng: Generator) -> np.ndarray:
    """Smooth noise of about unit spread, with `cells` bumps to a side."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _places(rgb: np.ndarray, fovea: complex, span: float) -> np.ndarray:
    """Where every other pixel lies, in spans from the fovea."""
    y, x = (2 * np.arange(side // 2, dtype=np.float32) + 1 for side in rgb.shape[:2])
    return ((x + 1j * y[:, None] - fovea) / span).astype(np.complex64)


def _enlarged(cover: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    return cv2.resize(cover.astype(np.float32), rgb.shape[1::-1])


def _ramp(depth: np.ndarray, width: float) -> np.ndarray:
    share = np.clip(depth / width + 0.5, 0, 1)
    return share * share * (3 - 2 * share)


def _soften(rgb: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; a wide one is made at reduced size."""
    if sigma < 4:
        return cv2.GaussianBlur(rgb, (0, 0), sigma)
    half = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(_soften(half, sigma / 2), rgb.shape[1::-1])


def _affine(rgb: np.ndarray, gain: float, offset: float | np.ndarray) -> np.ndarray:
    return cv2.transform(rgb, np.column_stack([gain * np.eye(3), offset * np.ones(3)]))


def _blend(rgb: np.ndarray, other: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(rgb, other, 1 - cover, cover)


def lit(rgb: np.ndarray) -> np.ndarray:
    return cv2.extractChannel(rgb, 0) > 12


def _direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
