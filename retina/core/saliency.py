"""Saliency as the distinctness of each patch along the image's principal axes."""

import numpy as np
from numpy.typing import ArrayLike

from retina.core.patches import Patches, as_channels, patch_pca
from retina.core.subspace import check_size


def pca_saliency(image: ArrayLike, *, patch_size: int = 9, n_components: int | None = None) -> np.ndarray:
    """How unusual the patch around each pixel is: (height, width), scaled to a maximum of 1.

    The score is the l1 norm of the patch's coordinates on the first `n_components` principal axes of
    all the image's patches (Margolin, Tal and Zelnik-Manor, 2013). A uniform image scores 0.
    """
    pixels = as_channels(image)
    size = check_size(patch_size, "patch_size", min(pixels.shape[:2]), "the image's shorter side")
    if n_components is not None:
        check_size(n_components, "n_components", size**2 * pixels.shape[2], "values in a patch")
    margin = (size // 2, (size - 1) // 2)
    # Subtracting a pixel makes a uniform image exactly zero, so rounding is never scaled up to 1.
    patches = Patches(np.pad(pixels - pixels[0, 0], (margin, margin, (0, 0)), mode="reflect"), size)
    mean, _, axes = patch_pca(patches)
    scores = np.concatenate(
        [
            np.abs((block.reshape(len(block), -1) - mean) @ axes[:n_components].T).sum(axis=1)
            for _, block in patches.blocks()
        ]
    )
    return scores.reshape(pixels.shape[:2]) / (scores.max() or 1.0)
