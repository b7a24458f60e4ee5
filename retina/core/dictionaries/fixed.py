"""Dictionaries that need no learning. Atoms are unit rows: patches flattened in C order."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from retina.core.checks import check_count
from retina.core.coders.coder import unit_rows


def dct_dictionary(patch_shape: int | Sequence[int], n_atoms: int | None = None) -> np.ndarray:
    """Separable cosines, complete or overcomplete.

    Parameters
    ----------
    patch_shape : int or sequence of int
        The sides of a patch, such as (8, 8). One number is the length of a 1-D signal.
    n_atoms : int, default=None
        By default the orthonormal DCT-II basis. Fewer atoms keep its lowest frequencies. More sample the
        first two axes' frequencies more finely, as in Elad and Aharon's denoising.

    Returns
    -------
    atoms : ndarray of shape (n_atoms, prod(patch_shape))
        Unit rows, the constant atom first.

    Examples
    --------
    >>> from retina.core import dct_dictionary
    >>> dct_dictionary(4, n_atoms=2).round(2)
    array([[ 0.5 ,  0.5 ,  0.5 ,  0.5 ],
           [ 0.65,  0.27, -0.27, -0.65]])
    >>> dct_dictionary((8, 8), 256).shape
    (256, 64)
    """
    shape = _as_shape(patch_shape)
    counts = list(shape)
    n_atoms = int(np.prod(shape)) if n_atoms is None else check_count(n_atoms, "n_atoms")
    refinable = [axis for axis, size in enumerate(shape) if size > 1][:2]
    if n_atoms > 1 and not refinable:
        raise ValueError("A patch of one value has only one atom.")
    while np.prod(counts) < n_atoms:
        counts[min(refinable, key=lambda axis: counts[axis] / shape[axis])] += 1
    atoms = reduce(np.kron, map(_cosines, shape, counts))
    frequencies = reduce(np.add.outer, [(np.arange(count) / count) ** 2 for count in counts]).ravel()
    lowest = np.argsort(frequencies, kind="stable")[:n_atoms]
    return atoms[np.sort(lowest)]


def haar_dictionary(patch_shape: int | Sequence[int], *, shifts: bool = False) -> np.ndarray:
    """Separable Haar wavelets. A side that is no power of two is split as evenly as it can be.

    Parameters
    ----------
    patch_shape : int or sequence of int
        The sides of a patch, such as (8, 8). One number is the length of a 1-D signal.
    shifts : bool, default=False
        Include every translation of each wavelet inside the patch.

    Returns
    -------
    atoms : ndarray of shape (n_atoms, prod(patch_shape))
        Unit rows, the constant atom first. Without `shifts`, an orthonormal basis.

    Examples
    --------
    >>> from retina.core import haar_dictionary
    >>> haar_dictionary(4).round(2)
    array([[ 0.5 ,  0.5 ,  0.5 ,  0.5 ],
           [ 0.5 ,  0.5 , -0.5 , -0.5 ],
           [ 0.71, -0.71,  0.  ,  0.  ],
           [ 0.  ,  0.  ,  0.71, -0.71]])
    """
    return reduce(np.kron, [_steps(size, shifts) for size in _as_shape(patch_shape)])


def _as_shape(patch_shape: int | Sequence[int]) -> list[int]:
    if not np.size(patch_shape):
        raise ValueError("patch_shape is empty.")
    return [check_count(size, "Each side in patch_shape") for size in np.atleast_1d(patch_shape)]


def _cosines(size: int, count: int) -> np.ndarray:
    # Overcomplete cosines start in phase at the first sample, which makes them less alike than DCT-II's.
    samples = np.arange(size) + (0.5 if count == size else 0)
    waves = np.cos(np.pi / count * np.outer(np.arange(count), samples))
    waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
    return unit_rows(waves)


def _steps(size: int, shifts: bool) -> np.ndarray:
    spans = [(0, size)] if size > 1 else []
    for start, length in spans:  # Grows as it is read, coarse to fine.
        halves = (start, length // 2), (start + length // 2, length - length // 2)
        spans += [half for half in halves if half[1] > 1]
    if shifts:
        lengths = sorted({length for _, length in spans}, reverse=True)
        spans = [(start, length) for length in lengths for start in range(size - length + 1)]
    waves = np.zeros((1 + len(spans), size))
    waves[0] = 1
    for wave, (start, length) in zip(waves[1:], spans, strict=True):
        wave[start : start + length // 2] = 1 / (length // 2)
        wave[start + length // 2 : start + length] = -1 / (length - length // 2)
    return unit_rows(waves)
