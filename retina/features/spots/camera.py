"""The same eye as another camera might have shown it, so that training cannot lean on the camera."""

from dataclasses import replace

import cv2
import numpy as np

from retina.imaging.field import Field

_GREY = np.array([[0.3, 0.5, 0.2]] * 3)


def another_camera(field: Field, rng: np.random.Generator) -> tuple[Field, np.ndarray]:
    """A random view: angle, magnification, focus, colour, exposure, noise and compression all change.

    Returns it with the (2, 3) map from the field's pixels to the view's. Its `to_original` does not hold.
    """
    pixels = field.pixels
    mask: np.ndarray = field.mask.view(np.uint8)
    turn: np.ndarray = np.eye(2, 3)
    # Resampling hides a file's own noise and JPEG blocks, so not every view has it.
    if rng.random() < 0.7:
        side = len(mask)
        middle = (side - 1) / 2
        turn = cv2.getRotationMatrix2D(
            (middle, middle), rng.uniform(-20, 20), np.exp(rng.uniform(-0.1, 0.12))
        )
        pixels = cv2.warpAffine(pixels, turn, (side, side), flags=cv2.INTER_CUBIC)
        mask = cv2.warpAffine(mask, turn, (side, side), flags=cv2.INTER_NEAREST)
        mask = cv2.erode(mask, np.ones((5, 5), np.uint8), borderValue=(0,))

    softness = rng.uniform(-0.7, 0.9)  # Below zero it sharpens.
    pixels = cv2.addWeighted(pixels, 1 - softness, cv2.GaussianBlur(pixels, (5, 5), 1.0), softness, 0)

    saturation = rng.uniform(0.55, 1.15)
    gains = np.exp(rng.normal(0, [0.2, 0.12, 0.3]) + rng.normal(-0.08, 0.15))
    pixels = cv2.transform(pixels, gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * _GREY))
    gamma = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, 3))
    pixels = cv2.LUT(pixels, np.rint(255 * np.linspace(0, 1, 256)[:, None, None] ** gamma).astype(np.uint8))

    noise = np.frombuffer(rng.bytes(pixels.size), np.uint8).reshape(pixels.shape)
    span = rng.uniform(0, 5)  # grey levels
    pixels = cv2.addWeighted(pixels, 1, noise, span / 255, -span / 2)
    if rng.random() < 0.5:
        pixels = _compressed(pixels, int(rng.integers(60, 96)))
    return replace(field, pixels=cv2.copyTo(pixels, mask), mask=mask.view(bool)), turn


def _compressed(pixels: np.ndarray, quality: int) -> np.ndarray:
    import simplejpeg

    return simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(pixels, quality, colorsubsampling="420"))
