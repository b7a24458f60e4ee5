"""Removing white noise from an image patch by patch, and averaging where patches overlap."""

from math import sqrt

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from retina.core.checks import check_amount, check_count, check_size
from retina.core.coders.greedy import OMPCoder
from retina.core.dictionaries.fixed import dct_dictionary
from retina.core.dictionaries.ksvd import KSVD
from retina.core.patches import Patches, as_channels, as_patch_atoms, patch_pca, split_means

# Anything within this multiple of the expected size of pure noise is taken for noise.
_NOISE_MARGIN = 1.15


def denoise_svd(
    image: ArrayLike,
    sigma: float | None = None,
    *,
    rank: int | None = None,
    patch_size: int = 16,
    stride: int = 4,
) -> np.ndarray:
    """Truncate the SVD of each patch, less its mean: at `rank`, or where noise of `sigma` would reach.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, n_channels)
        The noisy image, in any units.
    sigma : float, default=None
        The noise's standard deviation, in the image's units. Give this or `rank`.
    rank : int, default=None
        Singular values to keep in each patch.
    patch_size : int, default=16
        The side of the square patches, in pixels.
    stride : int, default=4
        Pixels from one patch to the next, at most `patch_size`.

    Returns
    -------
    denoised : float64 ndarray of the image's shape
        The average of the overlapping patches, in the image's units and not clipped.

    Examples
    --------
    More than half of the noise goes.

    >>> import numpy as np
    >>> from retina.core import denoise_svd
    >>> stripes = np.tile(100 * np.sin(np.arange(32) / 3), (32, 1))
    >>> noisy = np.random.default_rng(0).normal(stripes, 10)
    >>> denoised = denoise_svd(noisy, sigma=10)
    >>> bool((denoised - stripes).std() < 5)
    True
    """
    patches = Patches(as_channels(image), patch_size, stride)
    if (sigma is None) == (rank is None):
        raise ValueError("Give either sigma or rank.")
    width = patch_size * patches.shape[2]
    rank = patch_size if rank is None else check_size(rank, "rank", patch_size, "patch_size")
    edge = _NOISE_MARGIN * check_amount(sigma or 0, "sigma") * (sqrt(patch_size) + sqrt(width))

    def truncate(block: np.ndarray) -> np.ndarray:
        rows, means = split_means(block)
        matrices = rows.reshape(-1, patch_size, width)
        energies, vectors = np.linalg.eigh(matrices @ matrices.mT)
        kept = vectors[..., -rank:] * (energies[:, None, -rank:] > edge**2)
        return (kept @ (kept.mT @ matrices)).reshape(block.shape) + means

    return patches.restore(truncate).reshape(np.shape(image))


def denoise_pca(
    image: ArrayLike, sigma: float | None = None, *, n_components: int | None = None, patch_size: int = 8
) -> np.ndarray:
    """Project patches on their first `n_components` axes, or on those with more signal than noise.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, n_channels)
        The noisy image, in any units.
    sigma : float, default=None
        The noise's standard deviation, in the image's units. Give this or `n_components`.
        Axes with a variance above 2 sigma² are kept.
    n_components : int, default=None
        Principal axes to keep.
    patch_size : int, default=8
        The side of the square patches, in pixels.

    Returns
    -------
    denoised : float64 ndarray of the image's shape
        The average of the overlapping patches, in the image's units and not clipped.

    Examples
    --------
    More than half of the noise goes.

    >>> import numpy as np
    >>> from retina.core import denoise_pca
    >>> stripes = np.tile(100 * np.sin(np.arange(32) / 3), (32, 1))
    >>> noisy = np.random.default_rng(0).normal(stripes, 10)
    >>> denoised = denoise_pca(noisy, sigma=10)
    >>> bool((denoised - stripes).std() < 5)
    True
    """
    patches = Patches(as_channels(image), patch_size)
    if (sigma is None) == (n_components is None):
        raise ValueError("Give either sigma or n_components.")
    mean, variances, axes = patch_pca(patches)
    if n_components is None:
        axes = axes[variances > 2 * check_amount(sigma, "sigma") ** 2]
    else:
        axes = axes[: check_size(n_components, "n_components", len(axes), "the values in a patch")]
    restored = patches.restore(lambda block: (block.reshape(len(block), -1) - mean) @ axes.T @ axes + mean)
    return restored.reshape(np.shape(image))


def denoise_sparse(
    image: ArrayLike, sigma: float, atoms: ArrayLike, *, patch_size: int = 8, n_jobs: int | None = None
) -> np.ndarray:
    """Code each patch, less its mean colour, with as few atoms as leave a residual that looks like noise.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, n_channels)
        The noisy image, in any units.
    sigma : float
        The noise's standard deviation, in the image's units.
    atoms : array-like of shape (n_atoms, patch_size * patch_size * n_channels)
        Flat patches, of any length.
    patch_size : int, default=8
        The side of the square patches, in pixels.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    denoised : float64 ndarray of the image's shape
        The average of the overlapping patches, in the image's units and not clipped.

    Examples
    --------
    More than half of the noise goes.

    >>> import numpy as np
    >>> from retina.core import dct_dictionary, denoise_sparse
    >>> stripes = np.tile(100 * np.sin(np.arange(32) / 3), (32, 1))
    >>> noisy = np.random.default_rng(0).normal(stripes, 10)
    >>> denoised = denoise_sparse(noisy, sigma=10, atoms=dct_dictionary((8, 8), 256))
    >>> bool((denoised - stripes).std() < 5)
    True
    """
    patches = Patches(as_channels(image), patch_size)
    atoms = as_patch_atoms(atoms, patches)
    unit = np.ptp(patches.image) or 1.0  # float32 is twice as fast, and safe once the range is 1
    single = atoms.astype(np.float32)
    coder = OMPCoder(single, tol=_error_target(sigma, patches) / unit**2)

    def approximate(block: np.ndarray) -> np.ndarray:
        rows, means = split_means(block)
        return (coder(rows / unit, n_jobs) @ single).reshape(block.shape) * unit + means

    return patches.restore(approximate).reshape(np.shape(image))


def denoise_ksvd(
    image: ArrayLike,
    sigma: float,
    *,
    patch_size: int = 8,
    n_atoms: int = 256,
    n_iter: int = 10,
    max_patches: int = 60_000,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
) -> np.ndarray:
    """`denoise_sparse` with atoms learnt from the noisy image itself (Elad and Aharon, 2006).

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, n_channels)
        The noisy image, in any units.
    sigma : float
        The noise's standard deviation, in the image's units.
    patch_size : int, default=8
        The side of the square patches, in pixels.
    n_atoms : int, default=256
        Atoms to learn. They start as the DCT.
    n_iter : int, default=10
        Passes of K-SVD.
    max_patches : int, default=60000
        The most patches to learn from.
    random_state : int, RandomState or None, default=0
        Seeds the choice of patches.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    denoised : float64 ndarray of the image's shape
        The average of the overlapping patches, in the image's units and not clipped.

    Examples
    --------
    More than half of the noise goes.

    >>> import numpy as np
    >>> from retina.core import denoise_ksvd
    >>> stripes = np.tile(100 * np.sin(np.arange(32) / 3), (32, 1))
    >>> noisy = np.random.default_rng(0).normal(stripes, 10)
    >>> denoised = denoise_ksvd(noisy, sigma=10, n_atoms=64)
    >>> bool((denoised - stripes).std() < 5)
    True
    """
    patches = Patches(as_channels(image), check_count(patch_size, "patch_size", least=2))
    sample = patches.sample(check_count(max_patches, "max_patches"), check_random_state(random_state))
    unit = np.ptp(patches.image) or 1.0
    learner = KSVD(
        coding_tol=_error_target(sigma, patches) / unit**2,
        max_iter=check_count(n_iter, "n_iter"),
        dict_init=dct_dictionary(patches.shape, n_atoms),
        n_jobs=n_jobs,
    )
    atoms = learner.fit((split_means(sample)[0] / unit).astype(np.float32)).components_
    return denoise_sparse(image, sigma, atoms, patch_size=patch_size, n_jobs=n_jobs)


def _error_target(sigma: float, patches: Patches) -> float:
    """The squared norm that a patch of pure noise rarely exceeds.

    The margin is the one known to suit 64 values; the norm of more values varies less.
    """
    n_values = int(np.prod(patches.shape))
    excess = (_NOISE_MARGIN**2 - 1) * sqrt(64 / n_values)
    return n_values * check_amount(sigma, "sigma") ** 2 * (1 + excess)
