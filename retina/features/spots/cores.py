"""A spot's core, unsmoothed and at the file's own resolution: how small it is and how sharp its edge."""

import cv2
import numpy as np

from retina.features.spots.cells import SIDE
from retina.imaging.field import Field

_RADII = np.array([0.5, 1.1, 1.8, 2.7, 4], np.float32)  # pixels of a field of SIDE
_ANGLES = np.arange(8) * np.pi / 4
_X, _Y = (np.outer(_RADII, wave(_ANGLES)).astype(np.float32).ravel() for wave in (np.cos, np.sin))


def core_statistics(
    field: Field, log: np.ndarray, gains: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """(n_spots, n). The same places are read with or without `field.detail`, and nothing says which."""
    source = field.pixels if field.detail is None else field.detail
    height, width = source.shape[:2]
    across = np.add.outer(_X, x.astype(np.float32) + 0.5) * (width / SIDE) - 0.5
    down = np.add.outer(_Y, y.astype(np.float32) + 0.5) * (height / SIDE) - 0.5
    samples = cv2.remap(source, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # Each (ring, angle, spot).
    red, green, blue = (
        gain * channel.reshape(len(_RADII), len(_ANGLES), -1)
        for gain, channel in zip(gains, cv2.split(cv2.LUT(samples, log)), strict=True)
    )
    green -= green[-1].mean(axis=0)
    falls = green[:-1] - green[1:]
    parts = [
        green[:-1].mean(axis=1),
        green.min(axis=1),
        green.max(axis=1),
        falls.max(axis=1),
        falls.min(axis=1),
        (red[0] - red[-2]).mean(axis=0),
        (blue[0] - blue[-2]).mean(axis=0),
    ]
    return np.vstack(parts).T
