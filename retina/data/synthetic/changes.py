"""Changes to a photograph that must leave it gradable, and changes that must not."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import simplejpeg

from retina.imaging.field import find_field

Change = Callable[[np.ndarray], np.ndarray]


def gain(rgb: np.ndarray, factors: tuple[float, ...]) -> np.ndarray:
    return cv2.transform(rgb, np.diag(factors))


def compress(rgb: np.ndarray, quality: int) -> np.ndarray:
    return simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(rgb, quality, colorsubsampling="420"))


def turn(rgb: np.ndarray) -> np.ndarray:
    height, width = rgb.shape[:2]
    return cv2.warpAffine(rgb, cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1), (width, height))


def blur(rgb: np.ndarray, sigma: float) -> np.ndarray:
    """`sigma` is in pixels of a 512-pixel field."""
    return cv2.GaussianBlur(rgb, (0, 0), sigma * find_field(rgb).diameter / 512)


def fog(rgb: np.ndarray, share: float) -> np.ndarray:
    veil = cv2.merge([(cv2.extractChannel(rgb, 0) > 25) * np.uint8(level) for level in (190, 160, 130)])
    return cv2.addWeighted(rgb, 1 - share, veil, share, 0)


def add_noise(rgb: np.ndarray, sd: float) -> np.ndarray:
    noise = np.random.default_rng(0).standard_normal(rgb.shape[:2], np.float32) * sd
    return cv2.add(rgb, cv2.merge([noise] * 3), dtype=cv2.CV_8U)


HARMLESS: dict[str, Change] = {
    "exposure -25%": partial(gain, factors=(0.75, 0.75, 0.75)),
    "exposure +25%": partial(gain, factors=(1.25, 1.25, 1.25)),
    "warm cast": partial(gain, factors=(1.1, 1, 0.9)),
    "greenish cast": partial(gain, factors=(0.85, 1.15, 1)),
    "JPEG 75": partial(compress, quality=75),
    "15 degree turn": turn,
}
RUINOUS: dict[str, Change] = {
    **{f"blur {sigma}": partial(blur, sigma=sigma) for sigma in (1, 1.5, 2, 3, 5, 10)},
    **{f"haze {share:.0%}": partial(fog, share=share) for share in (0.6, 0.7, 0.8, 0.9)},
}
AFTERWARDS: dict[str, Change] = {
    "as is": lambda rgb: rgb,
    "noise 3": partial(add_noise, sd=3),
    "noise 8": partial(add_noise, sd=8),
    "JPEG 75": partial(compress, quality=75),
}
