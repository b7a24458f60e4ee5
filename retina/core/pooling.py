"""The sparse codes of an image's descriptors as one vector, without ever making them dense."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import check_count, check_finite, read_only
from retina.core.jit import kernel

Pooling = Literal["max", "average", "mean_absolute"]
MAX_PYRAMID = 6


def pool(
    codes: Any,
    method: Pooling = "max",
    *,
    positions: ArrayLike | None = None,
    split_signs: bool = False,
    pyramid: int = 1,
    rings: int = 1,
) -> np.ndarray:
    """Pool the rows of `codes` atom by atom.

    Parameters
    ----------
    codes : sparse or dense matrix of shape (n_samples, n_atoms)
        The codes of one image's descriptors.
    method : {"max", "average", "mean_absolute"}, default="max"
        "max" takes the largest magnitude, since an atom's sign is arbitrary. "average" is the signed mean:
        of hard assignments, the histogram. "mean_absolute" is the mean magnitude.
    positions : array-like of shape (n_samples, 2), default=None
        x and y from 0 to 1; needed for `pyramid` and `rings`.
    split_signs : bool, default=False
        Pool the positive parts, then the magnitudes of the negative parts, which doubles the length.
    pyramid : int, default=1
        Levels of a spatial pyramid, up to 6: 1 is the whole, 2 adds a 2x2 grid, 3 a 4x4 grid too.
    rings : int, default=1
        If above 1, adds so many rings of equal area about (0.5, 0.5), innermost first.

    Returns
    -------
    pooled : ndarray of shape (n_regions * n_signs * n_atoms,)
        The whole, the grids row by row, then the rings. An empty region is 0.

    Examples
    --------
    >>> from retina.core import pool
    >>> codes = [[1.0, 0.0], [-3.0, 2.0]]
    >>> pool(codes, "max")
    array([3., 2.])
    >>> pool(codes, "average", positions=[[0.5, 0.5], [0.9, 0.5]], rings=2)
    array([-1.,  1.,  1.,  0., -3.,  2.])
    """
    if method not in get_args(Pooling):
        raise ValueError(f"method must be one of {', '.join(get_args(Pooling))}, not {method!r}.")
    codes = csr_array(codes)
    if codes.ndim != 2:
        raise ValueError(f"codes must be 2-D with one code in each row, but has shape {codes.shape}.")
    if not codes.has_canonical_format:
        codes = codes.copy()
        codes.sum_duplicates()
    values = codes.data if codes.dtype == np.float32 else codes.data.astype(np.float64, copy=False)
    check_finite(values, "codes")
    arrays = [read_only(array) for array in (codes.indptr, codes.indices, values)]
    parts = []
    for regions, n_regions in partitions(codes.shape[0], positions, pyramid, rings):
        pooled = np.zeros((n_regions, 2, codes.shape[1]))
        _accumulate(*arrays, regions, method == "max", pooled)
        if method != "max":
            pooled /= np.maximum(np.bincount(regions, minlength=n_regions), 1)[:, None, None]
        if not split_signs:
            join = {"max": np.maximum, "average": np.subtract, "mean_absolute": np.add}[method]
            pooled = join(pooled[:, 0], pooled[:, 1])
        parts.append(pooled.ravel())
    return np.concatenate(parts).astype(values.dtype)


def partitions(n: int, positions: ArrayLike | None, pyramid: int, rings: int) -> list[tuple[np.ndarray, int]]:
    """For each division of the image, in `pool`'s order: every sample's region, and the count of regions."""
    if check_count(pyramid, "pyramid") > MAX_PYRAMID:
        raise ValueError(f"pyramid must be at most {MAX_PYRAMID} levels, not {pyramid}.")
    found = [(np.zeros(n, np.intp), 1)]
    if check_count(rings, "rings") == 1 and pyramid == 1:
        return found
    if positions is None or np.shape(positions) != (n, 2):
        raise ValueError(f"Pooling by region needs positions of shape ({n}, 2), one for each code.")
    xy = np.asarray(positions, np.float64)
    if not ((xy >= 0) & (xy <= 1)).all():
        raise ValueError("positions must be fractions from 0 to 1, without NaN.")

    def cell(fractions: np.ndarray, count: int) -> np.ndarray:
        return np.minimum((fractions * count).astype(np.intp), count - 1)

    x, y = xy.T
    for level in range(1, pyramid):
        side = 2**level
        found.append((cell(y, side) * side + cell(x, side), side * side))
    if rings > 1:
        found.append((cell(4 * ((x - 0.5) ** 2 + (y - 0.5) ** 2), rings), rings))
    return found


@kernel
def _accumulate(
    pointers: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    regions: np.ndarray,
    take_max: bool,
    pooled: np.ndarray,
) -> None:
    for i in range(len(regions)):
        for entry in range(pointers[i], pointers[i + 1]):
            place = regions[i], int(values[entry] < 0), indices[entry]
            size = abs(values[entry])
            pooled[place] = max(pooled[place], size) if take_max else pooled[place] + size
