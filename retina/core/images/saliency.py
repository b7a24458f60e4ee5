"""Saliency as the distinctness of each patch along the image's principal axes."""

import numpy as np
from numpy.typing import ArrayLike

from retina.core.checks import check_size
from retina.core.patches import Patches, as_channels, patch_pca


def pca_saliency(image: ArrayLike, *, patch_size: int = 9, n_components: int | None = None) -> np.ndarray:
    """How unusual the patch around each pixel is.

    The score is the l1 norm of the patch's coordinates on the principal axes of all the image's patches
    (Margolin, Tal and Zelnik-Manor, 2013).

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, n_channels)
        Grey or colour, in any units.
    patch_size : int, default=9
        The side of the square patches, in pixels.
    n_components : int, default=None
        Principal axes to use; by default all.

    Returns
    -------
    saliency : float64 ndarray of shape (height, width)
        Scaled to a maximum of 1. A uniform image scores 0.

    Examples
    --------
    A bright spot stands out from noise.

    >>> import numpy as np
    >>> from retina.core import pca_saliency
    >>> image = np.random.default_rng(0).normal(size=(24, 24))
    >>> image[5:8, 15:18] += 50
    >>> saliency = pca_saliency(image, patch_size=3)
    >>> bool(saliency[6, 16] > 10 * np.median(saliency))
    True
    """
    pixels = as_channels(image)
    size = check_size(patch_size, "patch_size", min(pixels.shape[:2]), "the image's shorter side")
    if n_components is not None:
        check_size(n_components, "n_components", size**2 * pixels.shape[2], "values in a patch")
    margin = (size // 2, (size - 1) // 2)
    # Subtracting a pixel makes a uniform image exactly zero, so rounding is never scaled up to 1.
    patches = Patches(np.pad(pixels - pixels[0, 0], (margin, margin, (0, 0)), mode="reflect"), size)
    mean, _, axes = patch_pca(patches)
    centred = (block.reshape(len(block), -1) - mean for _, block in patches.blocks())
    scores = np.concatenate([np.abs(rows @ axes[:n_components].T).sum(axis=1) for rows in centred])
    return scores.reshape(pixels.shape[:2]) / (scores.max() or 1.0)
