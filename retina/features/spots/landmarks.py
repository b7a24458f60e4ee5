"""Roughly where the optic disc and the fovea are, from coarse maps of the field."""

import numpy as np

# The fovea lies about this far from the disc, as a share of a 45 degree field, and is sought this widely.
_DISC_TO_FOVEA = 0.31
_SEARCH = 0.11


def landmark_distances(excess: np.ndarray, vessels: np.ndarray, inside: np.ndarray) -> list[np.ndarray]:
    """Each cell's distance, in cells, from the optic disc, from the fovea and from the field's centre.

    `excess` (side, side, 3) is log colour above the wide surroundings and `vessels` their local strength.
    """
    side = len(inside)
    middle = (side - 1) / 2
    brightness = (excess[..., 0] + excess[..., 1]) / 2
    # The disc is bright and crossed by thick vessels.
    disc_y, disc_x = divmod(int((np.maximum(brightness, 0) * vessels * inside).argmax()), side)
    # The fovea is dark, free of vessels, and level with the disc on the side of the centre.
    expected = _distances(side, disc_x + np.sign(middle - disc_x) * _DISC_TO_FOVEA * side, disc_y)
    likeness = (0.05 - brightness) / (vessels / (vessels.mean() + 1e-6) + 0.5)
    likeness *= np.exp(-0.5 * (expected / (_SEARCH * side)) ** 2) * inside
    fovea_y, fovea_x = divmod(int(likeness.argmax()), side)
    return [_distances(side, *at) for at in ((disc_x, disc_y), (fovea_x, fovea_y), (middle, middle))]


def _distances(side: int, x: float, y: float) -> np.ndarray:
    cells = np.arange(side, dtype=np.float32)
    return np.sqrt((cells - np.float32(x)) ** 2 + (cells[:, None] - np.float32(y)) ** 2)
