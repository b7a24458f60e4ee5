"""Bag-of-words coding: a signal votes for its nearest atom, or shares its vote among the nearest few."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import check_amount, check_count, read_only
from retina.core.coders.coder import BLOCK, Coder, Slots, matching_precision, reject
from retina.core.coders.shortlist import UNSETTLED, Shortlist
from retina.core.jit import kernel
from retina.core.products import keep_larger, multiply, pack, product_rows, winner
from retina.core.simd import full, lanes, load, wide

# A shortlist takes as long to make as it saves on about this many signals.
_SIGNALS_BEFORE_SHORTLIST = 5000


def hard_assign(X: ArrayLike, atoms: ArrayLike, *, n_jobs: int | None = None) -> csr_array:
    """Give each signal's whole vote to its nearest atom.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Signals. float32 is coded in float32, anything else in float64.
    atoms : array-like of shape (n_atoms, n_features)
        The words, compared by Euclidean distance.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    codes : csr_array of shape (n_samples, n_atoms)
        A single 1 in each row.

    Examples
    --------
    >>> from retina.core import hard_assign
    >>> hard_assign([[1, 1], [9, 2]], atoms=[[0, 0], [10, 0], [0, 10]]).toarray()
    array([[1., 0., 0.],
           [0., 1., 0.]])
    """
    X, atoms = matching_precision(X, atoms)
    return AssignmentCoder(atoms)(X, n_jobs)


def soft_assign(
    X: ArrayLike,
    atoms: ArrayLike,
    n_neighbors: int = 5,
    *,
    sigma: float | None = None,
    n_jobs: int | None = None,
) -> csr_array:
    """Share each signal's vote among its nearest atoms, in proportion to `exp(-distance² / 2 sigma²)`.

    Liu, Wang and Liu, "In defense of soft-assignment coding", 2011.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Signals. float32 is coded in float32, anything else in float64.
    atoms : array-like of shape (n_atoms, n_features)
        The words, compared by Euclidean distance.
    n_neighbors : int, default=5
        Atoms that share a signal's vote.
    sigma : float, default=None
        The weights' width. By default half the median distance from an atom to its nearest neighbour.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    codes : csr_array of shape (n_samples, n_atoms)
        Each row sums to 1.

    Examples
    --------
    >>> from retina.core import soft_assign
    >>> soft_assign([[4, 0]], atoms=[[0, 0], [10, 0], [0, 10]], n_neighbors=2).toarray().round(2)
    array([[0.6, 0.4, 0. ]])
    """
    X, atoms = matching_precision(X, atoms)
    return AssignmentCoder(atoms, n_neighbors, sigma=sigma)(X, n_jobs)


class AssignmentCoder(Coder):
    """`hard_assign` (one neighbour) or `soft_assign` for many batches.

    Call it as `coder(X, n_jobs=1)` for CSR codes of shape (n_samples, n_atoms).

    Parameters
    ----------
    atoms : array-like of shape (n_atoms, n_features)
        The words, compared by Euclidean distance.
    n_neighbors : int, default=1
        Atoms that share a signal's vote.
    sigma : float, default=None
        The weights' width. By default half the median distance from an atom to its nearest neighbour.

    Attributes
    ----------
    atoms : ndarray of shape (n_atoms, n_features)
        In float32 if given so, else in float64. Signals are coded in this precision.
    sigma : float
        The width in use. It has no effect with one neighbour.

    Examples
    --------
    A histogram of words:

    >>> from retina.core import AssignmentCoder
    >>> coder = AssignmentCoder([[0, 0], [10, 0], [0, 10]])
    >>> coder([[1, 1], [9, 2], [8, 0]]).sum(axis=0)
    array([1., 2., 0.])
    """

    def __init__(self, atoms: ArrayLike, n_neighbors: int = 1, *, sigma: float | None = None) -> None:
        super().__init__(atoms)
        self._n_neighbors = min(check_count(n_neighbors, "n_neighbors"), len(self.atoms))
        # Measured from the atoms' mean, so that a large common offset does not swamp the differences.
        self._mean = self.atoms.mean(axis=0, dtype=np.float64)
        self._centred = centred = (self.atoms - self._mean).astype(self.atoms.dtype)
        self._panels = pack(centred)
        self._offsets = product_rows(1, self._panels)[0]
        self._offsets[:] = np.inf
        self._offsets[: len(centred)] = np.einsum("ij,ij->i", centred, self._mean + centred / 2)
        self._n_coded = 0
        if sigma is None:
            sigma = self._spacing() / 2 if self._n_neighbors > 1 else 1.0
        self.sigma = check_amount(sigma, "sigma")

    def _spacing(self) -> float:
        neighbours = self._nearest(read_only(self.atoms), 2).indices[:, 1]
        distances = np.linalg.norm(self.atoms - self.atoms[neighbours], axis=1)
        return float(np.median(distances[distances > 0])) if distances.any() else 1.0

    def _nearest(self, X: np.ndarray, count: int) -> Slots:
        slots = Slots.empty(X, count)
        slots.values[:] = 0
        _rank(X, self._panels, len(self.atoms), self._offsets, product_rows(BLOCK, self._panels), *slots)
        return slots

    @cached_property
    def _shortlist(self) -> Shortlist | None:
        return Shortlist.of(self._centred, self._mean, self._offsets)

    def _vote(self, X: np.ndarray) -> Slots:
        """Hard assignment. The shortlist changes only how long it takes."""
        self._n_coded += len(X)
        shortlist = self._shortlist if self._n_coded > _SIGNALS_BEFORE_SHORTLIST else None
        slots = Slots.empty(X, 1)
        slots.counts[:] = slots.values[:] = 1
        left: np.ndarray | slice = slice(None)
        if shortlist:
            slots.indices[:, 0] = shortlist.nearest(X)
            left = np.flatnonzero(slots.indices == UNSETTLED)
            if len(left) > max(BLOCK, len(X) / 2):  # These signals are unlike the atoms.
                self._shortlist = None
        searched = self._nearest(read_only(X[left]), 1)
        slots.indices[left] = searched.indices
        slots.values[left] = np.where(np.isfinite(searched.values), 1, np.nan)
        return slots

    def _code(self, X: np.ndarray) -> Slots:
        if self._n_neighbors == 1:
            return self._vote(X)
        slots = self._nearest(X, self._n_neighbors)
        with np.errstate(all="ignore"):
            gaps = (slots.values - slots.values[:, :1]).astype(np.float64)
            weights = np.exp(gaps / max(self.sigma**2, np.finfo(float).tiny))
            slots.values[:] = weights / weights.sum(axis=1, keepdims=True)
        return slots


@kernel
def _rank(
    X: np.ndarray,
    panels: np.ndarray,
    n_atoms: int,
    offsets: np.ndarray,
    scores: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
) -> None:
    """The nearest atoms in order, each with minus half its squared distance, up to a constant per signal."""
    zero, padded = wide(scores), panels.shape[0] * panels.shape[2]
    for block in range(0, len(X), BLOCK):
        multiply(X[block : block + BLOCK], panels, n_atoms, scores)
        for i in range(block, min(block + BLOCK, len(X))):
            finite = np.isfinite(scores[i - block, 0])
            for rank in range(indices.shape[1]):
                best, starts = full(zero, -np.inf), zero
                for start in range(0, padded, lanes(zero)):
                    products = load(scores, (i - block) * scores.shape[1] + start, zero)
                    best, starts = keep_larger(products - load(offsets, start, zero), start, best, starts)
                atom, peak = winner(best, starts)
                if not (finite and np.isfinite(peak)):
                    reject(indices, values, counts, i)
                    break
                indices[i, rank], values[i, rank], counts[i] = atom, peak, rank + 1
                scores[i - block, atom] = -np.inf
