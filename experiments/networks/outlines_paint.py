"""Drusen and sheen, painted on crops of real eyes. Lengths are pixels of the view, about 15 µm each."""

import cv2
import numpy as np


def drusen_layer(side, rng):
    """(side, side, 2) float32: each pixel's strength, and whether it has half of its druse's peak."""
    strength, inside = np.zeros((2, side, side), np.float32)
    typical = np.exp(rng.uniform(np.log(1.6), np.log(9)))
    crowding = np.exp(rng.uniform(np.log(0.01), np.log(0.5)))
    softness = rng.uniform(0.12, 0.5)
    for _ in range(int(np.clip(crowding * side**2 / (np.pi * typical**2), 3, 90))):
        radius = np.clip(typical * rng.lognormal(0, 0.35), 1.2, 20)
        x, y = rng.normal(side / 2, side / 3.5, 2)
        near = tuple(
            slice(*np.clip([at - 3 * radius, at + 3 * radius + 2], 0, side).astype(int)) for at in (y, x)
        )
        rows, columns = np.ogrid[near]
        offsets = columns - x + 1j * (rows - y)
        lobes = sum(
            rng.normal(0, 0.13 / n) * np.cos(n * np.angle(offsets) + rng.uniform(0, 7)) for n in (2, 3, 4)
        )
        depth = radius * (1 + lobes) - np.abs(offsets)
        druse = rng.uniform(0.55, 1) * (1 + np.tanh(depth / max(softness * radius, 0.6))) / 2
        strength[near] = (strength[near] ** 3 + druse**3) ** (1 / 3)  # neighbours merge, and hardly add up
        inside[near] = np.maximum(inside[near], np.clip(depth + 0.5, 0, 1))
    return np.dstack([strength * (1 + 0.1 * clouds(side, side // 5, rng)), inside])


def paint_drusen(rgb, layer, contrast, rng):
    """Returns the float picture and the drusen's mask. They lie beneath the vessels."""
    clear = 1 - vessels(rgb, contrast)
    tint = np.float32([rng.uniform(0.35, 0.95), 1, rng.uniform(0.1, 0.9)])
    peak = min(contrast * np.exp(rng.uniform(np.log(3), np.log(14))), 0.55)
    return _brighten(rgb, layer[..., 0] * clear, peak * tint), layer[..., 1] * (clear > 0.4)


def paint_sheen(rgb, contrast, rng):
    """The whitish reflex of a young retina: broad and patchy, and strongest beside the vessels."""
    side, dark = len(rgb), vessels(rgb, contrast)
    beside = cv2.GaussianBlur(dark, (0, 0), rng.uniform(3, 7))
    beside = np.minimum(beside / (beside.max() + 0.02) * 1.5, 1) + rng.uniform(0, 0.4)
    patches = np.clip(rng.uniform(0, 0.6) + 0.6 * clouds(side, rng.integers(3, 8), rng), 0, 1)
    grain = 1 + rng.uniform(0, 0.25) * clouds(side, rng.integers(12, 40), rng)
    tint = np.float32([rng.uniform(0.2, 0.7), 1, rng.uniform(0.8, 2)])
    peak = min(contrast * rng.uniform(3, 13), 0.45)
    return _brighten(rgb, beside * patches * grain * (1 - dark), peak * tint)


def vessels(rgb, contrast):
    """From 0 to 1, where green is darker than its surroundings."""
    green = np.log(cv2.GaussianBlur(cv2.extractChannel(rgb, 1), (5, 5), 1.2) + 8)
    return np.clip((cv2.blur(green, (21, 21)) - green) / (3 * contrast) - 0.5, 0, 1)


def clouds(side, cells, rng):
    return cv2.resize(
        rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC
    )


def _brighten(rgb, layer, gains):
    return rgb * cv2.merge([1 + float(gain) * layer for gain in gains])
