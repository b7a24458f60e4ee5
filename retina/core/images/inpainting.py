"""Filling in missing pixels from sparse codes of the known pixels around them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from retina.core.checks import check_count
from retina.core.coders.masked import masked_omp
from retina.core.images.cosine_fill import fill_with_cosines
from retina.core.patches import Patches, as_channels, as_patch_atoms


def inpaint(
    image: ArrayLike,
    missing: ArrayLike,
    atoms: ArrayLike | None = None,
    *,
    patch_size: int = 8,
    n_nonzero_coefs: int = 10,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Fill in missing values from sparse codes of the known ones around them.

    By default the smoothest fill is refined until its patches are sparse in the DCT. Given `atoms`, each
    patch is coded by `masked_omp`, and holes wider than a patch are filled from the rim inwards.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, n_channels)
        It may hold anything where `missing`.
    missing : bool array-like of shape (height, width), or of the image's shape
        True for the values to fill in.
    atoms : array-like of shape (n_atoms, patch_size * patch_size * n_channels), default=None
        For patches less their mean colour.
    patch_size : int, default=8
        The side of the square patches, in pixels.
    n_nonzero_coefs : int, default=10
        The most of the given `atoms` for a patch.
    n_jobs : int or None, default=None
        Threads for given `atoms`. None means every core, unlike in scikit-learn.
        The result does not depend on it.

    Returns
    -------
    filled : float64 ndarray of the image's shape
        The known values are untouched.

    Examples
    --------
    >>> import numpy as np
    >>> from retina.core import inpaint
    >>> stripes = np.tile([10.0, 90.0], (16, 8))
    >>> stripes[8, 6:9] = np.nan
    >>> inpaint(stripes, np.isnan(stripes))[8, 6:9].round(-1)
    array([10., 90., 10.])
    """
    if not np.isin(missing, (0, 1)).all():
        raise ValueError("missing must be True or False for each pixel.")
    pixels = as_channels(image, np.asarray(missing, dtype=bool))
    patches = Patches(pixels, check_count(patch_size, "patch_size", least=2))
    check_count(n_nonzero_coefs, "n_nonzero_coefs")
    if np.isnan(pixels).all(axis=(0, 1)).any():
        raise ValueError("Too much is missing: every channel needs a known value.")
    if atoms is None:
        return np.where(np.isnan(pixels), fill_with_cosines(pixels, patch_size), pixels).reshape(
            np.shape(image)
        )
    atoms = as_patch_atoms(atoms, patches)

    def complete(block: np.ndarray) -> np.ndarray:
        means = np.nanmean(block, axis=(1, 2), keepdims=True)
        rows = (block - means).reshape(len(block), -1)
        codes = masked_omp(rows, ~np.isnan(rows), atoms, n_nonzero_coefs, n_jobs=n_jobs)
        return (codes @ atoms).reshape(block.shape) + means

    while (gaps := np.isnan(pixels)).any():
        patches.corners = _best_known_patches(gaps, patch_size)
        pixels[gaps] = patches.restore(complete)[gaps]
    return pixels.reshape(np.shape(image))


def _best_known_patches(gaps: np.ndarray, size: int) -> np.ndarray:
    """The corners of patches that have a gap, and at least half as many known values as the best of them."""
    counts = gaps
    for axis in (0, 1):
        counts = sliding_window_view(counts, size, axis).sum(axis=-1)
    most_missing = counts.max(axis=2)
    known = np.where(most_missing > 0, size**2 - most_missing, 0)
    if not known.any():
        raise ValueError("Too much is missing: no patch with a gap has a known value in every channel.")
    return np.argwhere(2 * known >= known.max())
