"""Matching pursuit. Mallat and Zhang, "Matching pursuits with time-frequency dictionaries", 1993."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import warn_unconverged
from retina.core.coders.coder import BLOCK, GramCoder, Slots, matching_precision, reject
from retina.core.coders.greedy import NOISE, excess_energies, stopping_rule
from retina.core.jit import kernel
from retina.core.products import keep_larger, multiply, product_rows, winner
from retina.core.simd import absolute, full, lanes, load, store, wide

_MOST_STEPS_PER_FEATURE = 100


def matching_pursuit(
    X: ArrayLike,
    atoms: ArrayLike,
    n_nonzero_coefs: int | None = None,
    *,
    tol: float | None = None,
    n_jobs: int | None = None,
) -> csr_array:
    """Like `omp`, but earlier weights are not refitted when an atom is added.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Signals. float32 is coded in float32, anything else in float64.
    atoms : array-like of shape (n_atoms, n_features)
        Of any length: they are compared by direction.
    n_nonzero_coefs : int, default=None
        Steps. An atom can be taken again, so a code may have fewer non-zeros.
        With neither this nor `tol`, a tenth of n_features.
    tol : float, default=None
        Stop once the squared norm of the residual is at most this, which may take no atom at all.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    codes : csr_array of shape (n_samples, n_atoms)
        `codes @ atoms` approximates X.

    Examples
    --------
    Two steps fall short of the exact code, which more steps approach.

    >>> from retina.core import matching_pursuit
    >>> atoms = [[1, 0], [1, 1]]
    >>> matching_pursuit([[3, 2]], atoms, n_nonzero_coefs=2).toarray()
    array([[0.5, 2.5]])
    >>> matching_pursuit([[3, 2]], atoms, tol=1e-10).toarray().round(3)
    array([[1., 2.]])
    """
    X, atoms = matching_precision(X, atoms)
    return MatchingPursuitCoder(atoms, n_nonzero_coefs, tol=tol)(X, n_jobs)


class MatchingPursuitCoder(GramCoder):
    """`matching_pursuit` for many batches: the Gram matrix is computed once.

    Call it as `coder(X, n_jobs=1)` for CSR codes of shape (n_samples, n_atoms).

    Parameters
    ----------
    atoms : array-like of shape (n_atoms, n_features)
        Of any length: they are compared by direction.
    n_nonzero_coefs : int, default=None
        Steps. An atom can be taken again, so a code may have fewer non-zeros.
        With neither this nor `tol`, a tenth of n_features.
    tol : float, default=None
        Stop once the squared norm of the residual is at most this, which may take no atom at all.

    Attributes
    ----------
    atoms : ndarray of shape (n_atoms, n_features)
        In float32 if given so, else in float64. Signals are coded in this precision.

    Examples
    --------
    >>> from retina.core import MatchingPursuitCoder
    >>> coder = MatchingPursuitCoder([[1, 0], [1, 1]], n_nonzero_coefs=2)
    >>> coder([[3, 2]]).toarray()
    array([[0.5, 2.5]])
    """

    def __init__(self, atoms: ArrayLike, n_nonzero_coefs: int | None = None, *, tol: float | None = None):
        super().__init__(atoms, normalise=True)
        default, self._tol = stopping_rule(self.atoms, n_nonzero_coefs, tol)
        self._open_ended = n_nonzero_coefs is None and tol is not None
        self._steps = int(n_nonzero_coefs or default)
        if self._open_ended:
            self._steps *= _MOST_STEPS_PER_FEATURE

    def _code(self, X: np.ndarray) -> Slots:
        slots = Slots.empty(X, min(self._steps, len(self.atoms)))
        excess, room = excess_energies(X, self._tol), product_rows(BLOCK, self._panels)
        cut_short = _code_chunk(X, self._panels, self._gram, self._scales, excess, self._steps, room, *slots)
        if cut_short and self._open_ended:
            warn_unconverged(
                f"Matching pursuit did not reach tol in {self._steps} steps; raise tol or use omp."
            )
        return slots


@kernel
def _code_chunk(
    X: np.ndarray,
    panels: np.ndarray,
    gram: np.ndarray,
    scales: np.ndarray,
    excess: np.ndarray,
    n_steps: int,
    correlations: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Returns whether some signal used up its steps short of the error target."""
    zero, padded = wide(gram), panels.shape[0] * panels.shape[2]
    cut_short = False
    for i in range(len(X)):
        row = i % BLOCK
        if row == 0:
            multiply(X[i : i + BLOCK], panels, len(gram), correlations)
        finite = np.isfinite(correlations[row, 0])
        atom, weight, floor = 0, 0.0, 0.0
        for step in range(n_steps):
            best = starts = zero
            for start in range(0, padded, lanes(zero)):
                left = load(correlations, row * correlations.shape[1] + start, zero)
                left -= load(gram, atom * gram.shape[1] + start, zero) * full(zero, weight)
                store(correlations, row * correlations.shape[1] + start, left)
                best, starts = keep_larger(absolute(left), start, best, starts)
            atom, peak = winner(best, starts)
            if step == 0:
                floor = NOISE * np.finfo(X.dtype).eps * peak
            if not (peak > floor and excess[i] > 0):
                break
            weight = correlations[row, atom]
            excess[i] -= weight * weight
            slot = 0
            while slot < counts[i] and indices[i, slot] != atom:
                slot += 1
            if slot == counts[i]:
                indices[i, slot], values[i, slot] = atom, 0
                counts[i] += 1
            values[i, slot] += weight * scales[atom]
        else:
            cut_short |= excess[i] > 0
        if not (finite and np.isfinite(floor)):
            reject(indices, values, counts, i)
            correlations[row] = 0
    return cut_short
