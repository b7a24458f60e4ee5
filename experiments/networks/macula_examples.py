"""Training examples for the macula network: real eyes through made-up cameras, with simulated faults."""

from dataclasses import dataclass

import cv2
import numpy as np

from retina.data.synthetic import damage
from retina.data.synthetic.changes import compress
from retina.data.synthetic.scars import scar
from retina.imaging.macula.maps import macula_maps
from retina.imaging.macula.network import SIGHTS
from retina.imaging.measures import SIDE, summarise

UNKNOWN = np.nan
_HARMLESS = {damage.rim_shadow: 0.2, damage.rim_glare: 0.08, damage.dust: 0.15, damage.reflex: 0.12}
_STEPS = np.linspace(0, 1, 32, dtype=np.float32)
_PLACES = _STEPS + 1j * _STEPS[:, None]


@dataclass(frozen=True)
class Eye:
    """A field and what is known about it. Positions and lengths are fractions of its side."""

    pixels: np.ndarray
    mask: np.ndarray
    fovea: complex
    span: float
    sight: str | None  # one of SIGHTS
    abnormal: float  # 0, 1 or UNKNOWN
    lesions: float  # the same, for exudates or drusen


def example(eye, rng):
    """The maps, and the targets: the index in SIGHTS, whether abnormal, and whether there are lesions."""
    rgb, mask, fovea, span = _reframed(eye, rng)
    sight, abnormal, lesions = eye.sight, eye.abnormal, eye.lesions
    place = fovea * SIDE, span * SIDE
    fault = rng.choice(["none", "scar", *damage.HIDING], p=[0.39, 0.24, 0.11, 0.07, 0.14, 0.05])
    if fault == "scar" and abnormal == 0:
        rgb, abnormal, lesions = scar(rgb, *place, rng), 1, UNKNOWN
    rgb = _exposed(rgb, fovea, span, rng)
    for harmless, share in _HARMLESS.items():
        if rng.random() < share:
            rgb = harmless(rgb, *place, rng)
    if fault in damage.HIDING and sight == "clear":
        rgb, sight, abnormal = damage.HIDING[fault](rgb, *place, rng), fault, UNKNOWN
    if rng.random() < 0.25:
        rgb = damage.grain(rgb, place[1], rng.uniform(0.5, 5 if sight == "clear" else 3), rng)
    if rng.random() < 0.2:
        rgb = compress(rgb, int(rng.integers(80, 98)))

    # Landmarks are less sure where the macula is hidden or abnormal.
    error = span * (0.035 if sight == "clear" and abnormal == 0 else 0.07) * rng.choice([1, 1, 1, 2])
    found = np.array([fovea.real, fovea.imag]) + rng.normal(0, error, 2)
    cells = summarise(cv2.copyTo(rgb, mask), mask)
    maps = macula_maps(cells, found, span * rng.lognormal(0, 0.07) * np.ones(2))
    return maps, (SIGHTS.index(sight) if sight else UNKNOWN, abnormal, lesions)


def _reframed(eye, rng):
    """Turned, zoomed and perhaps cut, at the size at which detail is measured."""
    pixels, mask, fovea, span = eye.pixels, eye.mask.view(np.uint8), eye.fovea, eye.span
    if rng.random() < 0.6:
        side, zoom = len(pixels), np.clip(rng.lognormal(0, 0.13), 0.27 / span, 0.55 / span)
        angle = rng.normal(0, 12) if rng.random() < 0.8 else rng.uniform(0, 360)
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), angle, zoom)
        pixels = cv2.warpAffine(pixels, turn, (side, side))
        mask = cv2.warpAffine(mask, turn, (side, side), flags=cv2.INTER_NEAREST)
        fovea, span = complex(*turn @ (fovea.real * side, fovea.imag * side, 1)) / side, span * zoom
    pixels = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    mask = cv2.resize(mask, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    if rng.random() < 0.2:
        reach = span * rng.uniform(0.3, 1.3, 4)
        centre = np.array([fovea.real, fovea.imag])
        left, top = (np.maximum(centre - reach[:2], 0) * SIDE).astype(int)
        right, bottom = ((centre + reach[2:]) * SIDE).astype(int)
        mask[:top] = mask[bottom:] = mask[:, :left] = mask[:, right:] = 0
    return pixels, mask, fovea, span


def _exposed(rgb, fovea, span, rng):
    """Another camera and another pigment: colour balance, contrast, uneven light and a darker macula."""
    if rng.random() < 0.2:
        return rgb
    usual = np.array(cv2.mean(rgb, damage.lit(rgb).view(np.uint8))[:3]) + 1
    gains = rng.lognormal(0, 0.2) * rng.lognormal(0, (0.1, 0.1, 0.3))
    gains *= np.clip(gains[1] * usual[1], min(usual[1], 28), max(usual[1], 165)) / (gains[1] * usual[1])
    look = rng.random()
    if look < 0.12:  # film, whose red is saturated
        gains = np.array([rng.uniform(215, 300), rng.uniform(70, 170), rng.uniform(10, 70)]) / usual
    elif look < 0.22:  # a yellow filter
        gains = np.array([rng.uniform(1.05, 2), 1, rng.uniform(0, 0.1)]) * rng.uniform(45, 135) / usual
    contrast = rng.lognormal(0.05, 0.2)
    levels = np.arange(256)[:, None, None]
    curves = gains * usual * (levels / usual) ** contrast
    rgb = cv2.LUT(rgb, np.clip(curves + 0.5, 0, 255).astype(np.uint8))

    light = damage.clouds(_PLACES.shape, 4, rng) * rng.uniform(0, 0.15)
    if rng.random() < 0.3:
        light -= rng.uniform(0, 0.35) * np.exp(
            -((np.abs(_PLACES - fovea) / span / rng.uniform(0.15, 0.7)) ** 2)
        )
    gain = cv2.resize(np.exp(light).astype(np.float32), (SIDE, SIDE))
    return cv2.multiply(rgb, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
