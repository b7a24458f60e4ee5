"""Drusen and sheen, painted on crops of real eyes. Lengths are pixels of the view, about 15 µm each."""

import cv2
import numpy as np


def drusen_layer(side, rng):
    """(side, side, 2) float32: each pixel's strength, and whether it has half of its druse's peak."""
    strength, inside = np.zeros((2, side, side), np.float32)
    typical, crowding = log_uniform(rng, 1.3, 12), log_uniform(rng, 0.003, 0.5)
    steepness = log_uniform(rng, 1.8, 36)  # 2 is a Gaussian hill, and 20 nearly a disc
    raggedness = max(rng.uniform(-0.05, 0.2), 0)
    for _ in range(int(np.clip(crowding * side**2 / (np.pi * typical**2), 2, 90))):
        radius = np.clip(typical * rng.lognormal(0, 0.35), 1, 24)
        x, y = rng.normal(side / 2, side / 3.5, 2)
        near = tuple(
            slice(*np.clip([at - 3 * radius, at + 3 * radius + 2], 0, side).astype(int)) for at in (y, x)
        )
        rows, columns = np.ogrid[near]
        offsets = columns - x + 1j * (rows - y)
        lobes = sum(
            rng.normal(0, raggedness / n) * np.cos(n * np.angle(offsets) + rng.uniform(0, 7))
            for n in (2, 3, 4)
        )
        edge = radius * np.exp(lobes)
        # No edge is sharper than a pixel.
        druse = rng.uniform(0.6, 1) * 0.5 ** (np.abs(offsets) / edge) ** min(steepness, 4 * radius)
        strength[near] = (strength[near] ** 3 + druse**3) ** (1 / 3)  # neighbours merge, and hardly add up
        inside[near] = np.maximum(inside[near], np.clip(edge - np.abs(offsets) + 0.5, 0, 1))
    return np.dstack([strength * (1 + rng.uniform(0, 0.1) * clouds(side, side // 5, rng)), inside])


def paint_drusen(rgb, layer, contrast, rng):
    """Returns the float picture and the drusen's mask. Most lie beneath the vessels, and most are yellow."""
    strength, inside = cv2.split(layer)
    if rng.random() < 0.7:
        clear = 1 - vessels(rgb, contrast)
        strength, inside = strength * clear, inside * (clear > 0.4)
    tint = np.float32([rng.uniform(0.25, 1), 1, rng.uniform(0, 1 if rng.random() < 0.8 else 2)])
    peak = min(contrast * log_uniform(rng, 3.5, 22), 0.5)
    return _brighten(rgb, strength, peak * tint), inside


def sheen_layer(side, rng):
    """Broad patches, from smooth to ragged, with a grain that runs one way as nerve fibres do."""
    patches = clouds(side, rng.integers(3, 7), rng) + rng.uniform(0, 0.4) * clouds(side, 14, rng)
    patches = np.clip(rng.uniform(0, 0.6) + log_uniform(rng, 0.4, 1.5) * patches, 0, 1)
    grain = rng.standard_normal((rng.integers(20, 70), rng.integers(8, 30)), np.float32)
    grain = cv2.resize(grain, (2 * side, 2 * side), interpolation=cv2.INTER_CUBIC)
    turn = cv2.getRotationMatrix2D((side, side), rng.uniform(0, 180), 0.75) - [0, 0, side / 2]
    return patches * (1 + rng.uniform(0, 0.25) * cv2.warpAffine(grain, turn, (side, side)))


def paint_sheen(rgb, layer, contrast, rng):
    """The whitish reflex of a young retina, which is strongest beside the vessels."""
    dark = vessels(rgb, contrast)
    beside = cv2.blur(cv2.blur(dark, (int(rng.integers(3, 9)) * 2 + 1,) * 2), (7, 7))
    beside = np.minimum(beside * (1.5 / (beside.max() + 0.02)), 1) + rng.uniform(0, 0.4)
    tint = np.float32([rng.uniform(0.2, 0.8), 1, rng.uniform(0.5, 2)])
    peak = min(contrast * rng.uniform(3, 16), 0.5)
    return _brighten(rgb, beside * layer * (1 - dark), peak * tint)


def vessels(rgb, contrast):
    """From 0 to 1, where green is darker than its surroundings."""
    green = np.log(cv2.GaussianBlur(cv2.extractChannel(rgb, 1), (5, 5), 1.2).clip(0) + 8)
    return np.clip((cv2.blur(green, (21, 21)) - green) / (3 * contrast) - 0.5, 0, 1)


def clouds(side, cells, rng):
    return cv2.resize(
        rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC
    )


def log_uniform(rng, least, most):
    return least * (most / least) ** rng.random()


def _brighten(rgb, layer, gains):
    return rgb * cv2.merge([1 + float(gain) * layer for gain in gains])
