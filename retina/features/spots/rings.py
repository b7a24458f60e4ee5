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
_MEAN = np.full(_POINTS, 1 / _POINTS, np.float32)
_STEPS = (np.eye(_POINTS) - np.roll(np.eye(_POINTS), 1, axis=1)).astype(np.float32)  # from point to point
N_COLOURS = 3 * (1 + len(RADII))
"""A descriptor starts with this many numbers: the colour of the centre, then of each ring."""


def ring_statistics(contrast: np.ndarray, gains: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(n_spots, n) for the pixels (x, y) of a (side, side, 3) image whose channels `gains` scale."""
    across, down = (np.add.outer(at.astype(np.float32), offsets) for at, offsets in ((x, _X), (y, _Y)))
    rings = cv2.remap(contrast, across, down, cv2.INTER_LINEAR)
    # A row for each ring of each spot. Sums along such short rows are quickest as matrix products.
    red, green, blue = (
        (gain * channel).reshape(-1, _POINTS) for gain, channel in zip(gains, cv2.split(rings), strict=True)
    )
    means = np.column_stack([channel @ _MEAN for channel in (red, green, blue)])
    centred = green - means[:, 1:2]
    waves = (green @ _WAVES.reshape(-1, _POINTS).T).reshape(len(x), len(RADII), _HARMONICS, 2)
    cosines, sines = waves[..., 0], waves[..., 1]
    # Harmonics that keep their direction from ring to ring mean an edge or a line, not a speckle.
    products = cosines[:, 1:, :2] * cosines[:, :-1, :2] + sines[:, 1:, :2] * sines[:, :-1, :2]
    amplitudes = np.sqrt(cosines * cosines + sines * sines)
    spread = np.sqrt((centred * centred) @ _MEAN) + 0.1
    reds = np.ascontiguousarray(red.T)
    parts = [
        contrast[y, x] * gains,
        means,
        np.sort(green)[:, [0, 4, 8, 12, 15]],
        amplitudes,
        products / np.sqrt(amplitudes[:, 1:, :2] * amplitudes[:, :-1, :2] + 1e-6),
        np.abs(green @ _STEPS) @ _MEAN,
        reds.min(axis=0),
        reds.max(axis=0),
        np.column_stack([(centred * channel) @ _MEAN / spread for channel in (red, blue)]),
    ]
    return np.hstack([part.reshape(len(x), -1) for part in parts])
