"""Data for the core's suites: patches of scikit-image's photographs."""

from functools import cache

import numpy as np
from skimage import data
from sklearn.feature_extraction.image import extract_patches_2d

from retina.core import KSVD


@cache
def patches(count: int, side: int = 8) -> np.ndarray:
    """(count, 3 * side²) float32, shuffled: patches less their mean colour, with contrast evened out."""
    images = data.astronaut(), data.chelsea(), data.coffee(), data.retina()[250:1150:2, 250:1150:2]
    each = count // 3
    found = np.vstack(
        [extract_patches_2d(image, (side, side), max_patches=each, random_state=0) for image in images]
    )
    found = found[np.ptp(found, axis=(1, 2)).any(axis=1)]  # Flat patches would be zero signals.
    values = np.random.default_rng(0).permutation(found)[:count].astype(np.float32) / 255
    values = (values - values.mean(axis=(1, 2), keepdims=True)).reshape(count, -1)
    return values / (np.linalg.norm(values, axis=1, keepdims=True) + 0.05)


@cache
def learned_atoms(count: int, side: int = 8) -> np.ndarray:
    return KSVD(count, 5, max_iter=3, random_state=0).fit(patches(20_000, side)).components_


def relative_error(X: np.ndarray, codes: np.ndarray, atoms: np.ndarray) -> float:
    return float(np.linalg.norm(X - codes @ atoms) / np.linalg.norm(X))
