"""A spot's look, measured on rings around it so that turning or mirroring the eye changes nothing."""

import cv2
import numpy as np

RADII = np.array([1, 2, 3, 4.5, 6.5, 9, 13], np.float32)
_POINTS = 16
_ANGLES = np.arange(_POINTS) * 2 * np.pi / _POINTS
_X, _Y = (np.outer(RADII, wave(_ANGLES)).astype(np.float32).ravel() for wave in (np.cos, np.sin))
_HARMONICS = 3
_WAVES = np.array(
    [
        [wave(order * _ANGLES) * 2 / _POINTS for wave in (np.cos, np.sin)]
        for order in range(1, _HARMONICS + 1)
    ],
    np.float32,
)
N_COLOURS = 3 * (1 + len(RADII))
"""A descriptor starts with this many numbers: the colour of the centre, then of each ring."""


def ring_statistics(contrast: np.ndarray, gains: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(n_spots, n) for the pixels (x, y) of a (side, side, 3) image whose channels `gains` scale."""
    across, down = (np.add.outer(at.astype(np.float32), offsets) for at, offsets in ((x, _X), (y, _Y)))
    rings = cv2.remap(contrast, across, down, cv2.INTER_LINEAR)
    # Spots go last, so that every sum runs over all of them at once.
    rings = np.ascontiguousarray(rings.reshape(len(x), -1).T).reshape(len(RADII), _POINTS, 3, len(x))
    rings *= gains[:, None]
    red, green = rings[:, :, 0], rings[:, :, 1]
    means = rings.mean(axis=1)
    centred = green - means[:, None, 1]
    waves = (_WAVES.reshape(-1, _POINTS) @ green).reshape(len(RADII), _HARMONICS, 2, -1)
    # Harmonics that keep their direction from ring to ring mean an edge or a line, not a speckle.
    products = (waves[1:, :2] * waves[:-1, :2]).sum(axis=2)
    amplitudes = np.sqrt((waves * waves).sum(axis=2))
    spread = np.sqrt((centred * centred).mean(axis=1)) + 0.1
    parts = [
        (contrast[y, x] * gains).T,
        means,
        np.sort(green, axis=1)[:, [0, 4, 8, 12, 15]],
        amplitudes,
        products / np.sqrt(amplitudes[1:, :2] * amplitudes[:-1, :2] + 1e-6),
        np.abs(green - np.roll(green, 1, axis=1)).mean(axis=1),
        red.min(axis=1),
        red.max(axis=1),
        (centred[:, :, None] * rings[:, :, ::2]).mean(axis=1) / spread[:, None],
    ]
    return np.concatenate([part.reshape(-1, len(x)) for part in parts]).T
