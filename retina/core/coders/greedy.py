"""Orthogonal matching pursuit on the Gram matrix.

Rubinstein, Zibulevsky and Elad, "Efficient implementation of the K-SVD algorithm using batch orthogonal
matching pursuit", 2008.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import check_amount, check_count
from retina.core.coders.coder import BLOCK, GramCoder, Slots, matching_precision, reject
from retina.core.jit import kernel
from retina.core.products import keep_larger, multiply, product_rows, winner
from retina.core.simd import (
    NARROW_BYTES,
    absolute,
    aligned_zeros,
    full,
    if_greater,
    lanes,
    load,
    narrow,
    store,
    wide,
)

# Both in units of the precision's epsilon, and relative, so that faint signals are coded like strong ones.
NOISE = 8
"""A correlation this far below the signal's first is rounding error."""
DEPENDENT = 64
"""An atom with only this share of its energy outside the chosen atoms' span adds nothing."""

_CACHE_BYTES = 45_000


def omp(
    X: ArrayLike,
    atoms: ArrayLike,
    n_nonzero_coefs: int | None = None,
    *,
    tol: float | None = None,
    n_jobs: int | None = None,
) -> csr_array:
    """Codes such that `codes @ atoms` approximates X, by orthogonal matching pursuit.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Signals. float32 is coded in float32, anything else in float64.
    atoms : array-like of shape (n_atoms, n_features)
        Of any length: they are compared by direction.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal. With neither this nor `tol`, a tenth of n_features.
    tol : float, default=None
        Stop once the squared norm of the residual is at most this, which may take no atom at all.
        In float32 it is met to about 1e-5 of the signal's squared norm.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    codes : csr_array of shape (n_samples, n_atoms)
        The least-squares weights of the chosen atoms.

    Examples
    --------
    >>> from retina.core import omp
    >>> atoms = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]
    >>> omp([[2, 2, 5]], atoms, n_nonzero_coefs=2).toarray()
    array([[0., 0., 5., 2.]])
    >>> omp([[2, 2, 5]], atoms, tol=10).toarray()
    array([[0., 0., 5., 0.]])
    """
    X, atoms = matching_precision(X, atoms)
    return OMPCoder(atoms, n_nonzero_coefs, tol=tol)(X, n_jobs)


class OMPCoder(GramCoder):
    """`omp` for many batches: the Gram matrix is computed once.

    Call it as `coder(X, n_jobs=1)` for CSR codes of shape (n_samples, n_atoms).

    Parameters
    ----------
    atoms : array-like of shape (n_atoms, n_features)
        Of any length: they are compared by direction.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal. With neither this nor `tol`, a tenth of n_features.
    tol : float, default=None
        Stop once the squared norm of the residual is at most this, which may take no atom at all.

    Attributes
    ----------
    atoms : ndarray of shape (n_atoms, n_features)
        In float32 if given so, else in float64. Signals are coded in this precision.

    Examples
    --------
    >>> from retina.core import OMPCoder
    >>> coder = OMPCoder([[1, 0], [0, 1], [1, 1]], n_nonzero_coefs=1)
    >>> coder([[3, 0], [2, 2]]).toarray()
    array([[3., 0., 0.],
           [0., 0., 2.]])
    """

    def __init__(self, atoms: ArrayLike, n_nonzero_coefs: int | None = None, *, tol: float | None = None):
        super().__init__(atoms, normalise=True)
        self._limit, self._tol = stopping_rule(self.atoms, n_nonzero_coefs, tol)

    def _code(self, X: np.ndarray) -> Slots:
        limit, n_lanes = self._limit, NARROW_BYTES // X.itemsize
        slots = Slots.empty(X, limit)
        # Signals advance in groups, so that their small systems are solved together, one to a vector lane.
        # A group's Gram rows should stay in the nearest cache.
        group = int(np.clip(_CACHE_BYTES // (min(limit, 20) * self._gram.strides[0]), 1, n_lanes))
        _code_chunk(
            X,
            self._panels,
            self._gram,
            self._scales,
            excess_energies(X, self._tol),
            group,
            product_rows(BLOCK, self._panels),
            aligned_zeros((limit, limit, n_lanes), X.dtype),
            aligned_zeros((3, limit, n_lanes), X.dtype),
            *slots,
        )
        return slots


def stopping_rule(
    atoms: np.ndarray, n_nonzero_coefs: int | None, tol: float | None
) -> tuple[int, float | None]:
    """The most atoms that a signal can take, and the checked error target."""
    if n_nonzero_coefs is None:
        n_nonzero_coefs = max(1, atoms.shape[1] // 10) if tol is None else len(atoms)
    limit = min(check_count(n_nonzero_coefs, "n_nonzero_coefs"), *atoms.shape)
    return limit, None if tol is None else check_amount(tol, "tol")


def excess_energies(X: np.ndarray, tol: float | None) -> np.ndarray:
    """How much of each signal's energy has to be explained before coding stops."""
    if tol is None:
        return np.full(len(X), np.inf)
    return np.einsum("ij,ij->i", X, X, dtype=np.float64) - tol


@kernel
def _code_chunk(
    X: np.ndarray,
    panels: np.ndarray,
    gram: np.ndarray,
    scales: np.ndarray,
    excess: np.ndarray,
    group: int,
    correlations: np.ndarray,
    lower: np.ndarray,
    work: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
) -> None:
    """The chosen atoms' Gram matrix is kept as L diag(p) L', with L in `lower`; last axes are lanes."""
    eps = np.finfo(X.dtype).eps
    inverse_pivots, projections, weights = work[0], work[1], work[2]
    floors = np.empty(group, X.dtype)
    zero, padded = wide(gram), panels.shape[0] * panels.shape[2]
    for block in range(0, len(X), BLOCK):
        block_end = min(block + BLOCK, len(X))
        multiply(X[block:block_end], panels, len(gram), correlations)
        for first in range(block, block_end, group):
            size = min(group, block_end - first)
            for step in range(indices.shape[1]):
                # A signal is still being coded as long as its count keeps up with the step.
                for lane in range(size):
                    i = first + lane
                    if counts[i] != step:
                        continue
                    best = starts = zero
                    # Two vectors at a time, since one would wait on its own last multiply-add.
                    for start in range(0, padded, 2 * lanes(zero)):
                        here = (i - block) * correlations.shape[1] + start
                        a, b = load(correlations, here, zero), load(correlations, here + lanes(zero), zero)
                        for j in range(step):
                            row, weight = indices[i, j] * gram.shape[1] + start, full(zero, weights[j, lane])
                            a -= load(gram, row, zero) * weight
                            b -= load(gram, row + lanes(zero), zero) * weight
                        best, starts = keep_larger(absolute(a), start, best, starts)
                        best, starts = keep_larger(absolute(b), start + lanes(zero), best, starts)
                    atom, peak = winner(best, starts)
                    if step == 0:
                        floors[lane] = NOISE * eps * peak
                    indices[i, step] = atom
                    counts[i] += (peak > floors[lane]) & (excess[i] > 0)

                for lane in range(size):
                    i = first + lane
                    going = counts[i] > step
                    if going:
                        atom = np.uint32(indices[i, step])
                        for j in range(step):
                            earlier = np.uint32(indices[i, j])
                            lower[step, j, lane] = gram[earlier, atom]
                            going &= earlier != atom
                        projections[step, lane] = correlations[i - block, atom]
                    else:
                        lower[step, :step, lane] = projections[step, lane] = 0
                    inverse_pivots[step, lane] = going
                _extend(lower, inverse_pivots, projections, weights, step, DEPENDENT * eps)

                busy = False
                for lane in range(size):
                    i = first + lane
                    taken = inverse_pivots[step, lane] > 0
                    busy |= taken
                    counts[i] = min(counts[i], step + taken)
                    excess[i] -= np.float64(projections[step, lane]) ** 2 * inverse_pivots[step, lane]
                if not busy:
                    break
            for lane in range(size):
                i = first + lane
                for j in range(counts[i]):
                    values[i, j] = weights[j, lane] * scales[np.uint32(indices[i, j])]
                if not np.isfinite(correlations[i - block, 0] + floors[lane]):
                    reject(indices, values, counts, i)


@kernel(inline="always")
def _extend(
    lower: np.ndarray,
    inverse_pivots: np.ndarray,
    projections: np.ndarray,
    weights: np.ndarray,
    step: int,
    least_pivot: float,
) -> None:
    """Add an atom to every lane's factorisation and solve for the least-squares `weights`.

    On entry `lower[step]` holds its products with the earlier atoms and `projections[step]` with the signal.
    `inverse_pivots[step]` is 1, or 0 for a lane that takes no atom. It is 0 on exit for that lane and for one
    whose atom is dependent, which leaves their weights as they were.
    """
    zero = narrow(lower)
    n, stride = lanes(zero), lower.shape[1] * lanes(zero)
    pivot, projection = load(inverse_pivots, step * n, zero), load(projections, step * n, zero)
    for j in range(step):
        overlap = load(lower, step * stride + j * n, zero)
        for m in range(j):
            overlap -= load(lower, j * stride + m * n, zero) * load(weights, m * n, zero)
        store(weights, j * n, overlap)  # Scratch until the substitution below.
        factor = overlap * load(inverse_pivots, j * n, zero)
        store(lower, step * stride + j * n, factor)
        pivot -= factor * overlap
        projection -= factor * load(projections, j * n, zero)
    store(inverse_pivots, step * n, if_greater(pivot, full(zero, least_pivot), full(zero, 1) / pivot, zero))
    store(projections, step * n, projection)
    for j in range(step, -1, -1):
        weight = load(projections, j * n, zero) * load(inverse_pivots, j * n, zero)
        for m in range(step, j, -1):
            weight -= load(lower, m * stride + j * n, zero) * load(weights, m * n, zero)
        store(weights, j * n, weight)
