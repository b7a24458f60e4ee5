"""Orthogonal matching pursuit for signals with missing entries.

Mairal, Elad and Sapiro, "Sparse representation for color image restoration", 2008.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import check_finite, read_only
from retina.core.coders.coder import Slots, assemble, compact, inverse_norms, matching_precision
from retina.core.coders.greedy import DEPENDENT, NOISE, excess_energies, stopping_rule
from retina.core.jit import kernel
from retina.core.products import add_scaled, dot, keep_larger, pack, products, winner
from retina.core.simd import absolute, lanes, load, wide
from retina.core.threads import thread_count, thread_map

_CHUNK, _CHUNK_BYTES = 192, 32_000_000


def masked_omp(
    X: ArrayLike,
    observed: ArrayLike,
    atoms: ArrayLike,
    n_nonzero_coefs: int | None = None,
    *,
    tol: float | None = None,
    n_jobs: int | None = None,
) -> csr_array:
    """`omp` on each signal's observed entries alone; `codes @ atoms` then fills in the others.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Signals. float32 is coded in float32, anything else in float64.
    observed : bool array-like of shape (n_samples, n_features) or (n_features,)
        Where it is False, X may hold anything, NaN included.
    atoms : array-like of shape (n_atoms, n_features)
        Of any length: they are compared by direction.
    n_nonzero_coefs : int, default=None
        The most atoms for a signal. With neither this nor `tol`, a tenth of n_features.
    tol : float, default=None
        Stop once the squared residual, summed over the observed entries, is at most this.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    codes : csr_array of shape (n_samples, n_atoms)
        Fitted to the observed entries.

    Examples
    --------
    >>> import numpy as np
    >>> from retina.core import masked_omp
    >>> atoms = np.array([[1, 1, 1, 1], [1, 2, 3, 4]])
    >>> X = np.array([[2, 4, np.nan, 8]])
    >>> masked_omp(X, ~np.isnan(X), atoms, n_nonzero_coefs=1) @ atoms
    array([[2., 4., 6., 8.]])
    """
    X, atoms = matching_precision(X, atoms)
    observed = np.asarray(observed)
    if observed.shape not in (X.shape, X.shape[1:], (1, X.shape[1])) or not np.isin(observed, (0, 1)).all():
        raise ValueError(f"observed must be True or False for each entry of X, whose shape is {X.shape}.")
    masks = np.broadcast_to(observed.astype(bool), X.shape)
    limit, tol = stopping_rule(atoms, n_nonzero_coefs, tol)
    scales = inverse_norms(atoms)
    unit = read_only(atoms * scales[:, None])
    panels, squares = pack(unit), pack(unit**2)
    eps = np.finfo(X.dtype).eps
    size = int(np.clip(_CHUNK_BYTES // (limit * atoms[0].nbytes), 1, _CHUNK))

    def code(start: int) -> tuple[np.ndarray, ...]:
        mask = np.ascontiguousarray(masks[start : start + size], X.dtype)
        residuals = np.ascontiguousarray(np.where(mask, X[start : start + size], 0))
        check_finite(residuals, "The observed part of X")
        # Every signal sees the atoms at different lengths, so there is no Gram matrix to share.
        energies = products(mask, squares, len(unit))
        weights = np.divide(1, np.sqrt(energies), out=np.zeros_like(energies), where=energies > eps)
        slots, excess = Slots.empty(residuals, limit), excess_energies(residuals, tol)
        floors = np.zeros(len(mask), X.dtype)
        bases = np.empty((len(mask), limit, X.shape[1]), X.dtype)
        factors = np.empty((len(mask), limit, limit), X.dtype)
        for step in range(limit):
            active = np.flatnonzero((slots.counts == step) & (excess > 0))
            if not len(active):
                break
            correlations = products(residuals[active], panels, len(unit))
            _advance(
                active, correlations, weights, unit, mask, floors, residuals, excess, bases, factors, *slots
            )
        _solve(factors, scales, *slots)
        return compact(*slots)

    return assemble(thread_map(code, range(0, max(len(X), 1), size), thread_count(n_jobs)), len(atoms))


@kernel(fastmath=True)
def _advance(
    active: np.ndarray,
    correlations: np.ndarray,
    weights: np.ndarray,
    atoms: np.ndarray,
    mask: np.ndarray,
    floors: np.ndarray,
    residuals: np.ndarray,
    excess: np.ndarray,
    bases: np.ndarray,
    factors: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Give each active signal one more atom, keeping a QR factorisation of its masked atoms."""
    eps, n_features = np.finfo(atoms.dtype).eps, atoms.shape[1]
    for row, i in enumerate(active):
        step = counts[i]
        best = starts = zero = wide(weights)
        for start in range(0, len(atoms), lanes(zero)):
            scores = load(correlations, row * weights.shape[1] + start, zero)
            scores = absolute(scores) * load(weights, i * weights.shape[1] + start, zero)
            best, starts = keep_larger(scores, start, best, starts)
        atom, peak = winner(best, starts)
        if step == 0:
            floors[i] = NOISE * eps * peak
        if not peak > floors[i]:
            continue
        direction = bases[i, step]
        for f in range(n_features):
            direction[f] = atoms[atom, f] * mask[i, f]
        for j in range(step):
            factors[i, j, step] = overlap = dot(direction, bases[i, j])
            add_scaled(direction, -overlap, bases[i, j])
        length = np.sqrt(dot(direction, direction))
        if not (length * weights[i, atom]) ** 2 > DEPENDENT * eps:
            continue
        for f in range(n_features):
            direction[f] /= length
        projection = dot(residuals[i], direction)
        add_scaled(residuals[i], -projection, direction)
        excess[i] -= np.float64(projection) ** 2
        factors[i, step, step], indices[i, step], values[i, step] = length, atom, projection
        counts[i] += 1


@kernel
def _solve(
    factors: np.ndarray, scales: np.ndarray, indices: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> None:
    for i in range(len(counts)):
        for j in range(counts[i] - 1, -1, -1):
            values[i, j] /= factors[i, j, j]
            for earlier in range(j):
                values[i, earlier] -= factors[i, earlier, j] * values[i, j]
            values[i, j] *= scales[indices[i, j]]
