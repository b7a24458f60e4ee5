"""What all coders share: atoms prepared once, signals taken in blocks on threads, and sparse output."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import as_atoms, as_signals, read_only
from retina.core.jit import kernel
from retina.core.products import gram_matrix, pack
from retina.core.threads import map_rows

MAX_ATOMS = 30_000
"""The Gram matrix of so many takes 3.6 GB in float32."""
BLOCK = 96
"""Signals whose products with the atoms are held at once, so that they are still in cache when used."""
_LEAST_CHUNK = 6 * BLOCK  # Smaller ones would spend their time in Python.


class Slots(NamedTuple):
    """Codes under construction: signal i uses the first `counts[i]` entries of its row, in any order."""

    indices: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, X: np.ndarray, width: int) -> "Slots":
        shape = (len(X), width)
        return cls(np.empty(shape, np.int32), np.empty(shape, X.dtype), np.zeros(len(X), np.int32))


class Coder:
    """Codes any number of batches against the same atoms, in the atoms' precision.

    A signal's code depends neither on the other signals nor on `n_jobs`.
    """

    def __init__(self, atoms: ArrayLike) -> None:
        self.atoms = as_atoms(atoms)

    def __call__(self, X: ArrayLike, n_jobs: int | None = 1) -> csr_array:
        """Code one batch.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Signals.
        n_jobs : int or None, default=1
            Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

        Returns
        -------
        codes : csr_array of shape (n_samples, n_atoms)
            In the atoms' precision.
        """
        signals = read_only(as_signals(X, self.atoms.shape[1], self.atoms.dtype))
        parts = map_rows(lambda rows: compact(*self._code(signals[rows])), len(signals), n_jobs, _LEAST_CHUNK)
        return assemble(parts, len(self.atoms))

    def _code(self, X: np.ndarray) -> Slots:
        """Code one chunk. A signal that is not finite must get a code that is not finite."""
        raise NotImplementedError


class GramCoder(Coder):
    """A coder that works on correlations and the Gram matrix and never forms a residual."""

    def __init__(self, atoms: ArrayLike, *, normalise: bool) -> None:
        super().__init__(atoms)
        check_atom_count(len(self.atoms))
        self._scales = inverse_norms(self.atoms) if normalise else np.ones(len(self.atoms), self.atoms.dtype)
        scaled = self.atoms * self._scales[:, None]
        self._panels = pack(scaled)
        self._gram = gram_matrix(scaled, self._panels)


def check_atom_count(count: int) -> None:
    if count > MAX_ATOMS:
        raise ValueError(f"{count} atoms are too many: the limit is {MAX_ATOMS}.")


def assemble(parts: Sequence[tuple[np.ndarray, ...]], n_atoms: int) -> csr_array:
    """One matrix from chunks that went through `compact`."""
    indices, values, counts = (np.concatenate(pieces) for pieces in zip(*parts, strict=True))
    if not np.isfinite(values).all():
        raise ValueError(f"X contains NaN, infinity or values too large for {values.dtype}.")
    pointers = np.zeros(len(counts) + 1, np.int32 if len(values) < 2**31 else np.int64)
    np.cumsum(counts, out=pointers[1:])
    return csr_array((values, indices, pointers), shape=(len(counts), n_atoms))


def inverse_norms(rows: np.ndarray) -> np.ndarray:
    """1 over each row's length, and 0 for a row of zeros."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    usable = norms > np.finfo(rows.dtype).tiny
    return np.divide(1, norms, out=np.zeros_like(norms), where=usable).astype(rows.dtype)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows * inverse_norms(rows)[:, None]


def matching_precision(X: ArrayLike, atoms: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Both in float32 if X is float32, else in float64."""
    atoms = as_atoms(atoms)
    X = as_signals(X, atoms.shape[1])
    return X, atoms.astype(X.dtype, copy=False)


@kernel(forceinline=True)
def reject(indices: np.ndarray, values: np.ndarray, counts: np.ndarray, signal: int) -> None:
    """Mark a signal as not finite. Noticing that in its products saves a pass over the input."""
    indices[signal, 0], values[signal, 0], counts[signal] = 0, np.nan, 1


@kernel
def compact(
    indices: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join the used slots, each signal's in the order of their atoms, which must be distinct."""
    total = 0
    for count in counts:
        total += count
    flat_indices, flat_values = np.empty(total, np.int32), np.empty(total, values.dtype)
    start = 0
    for i in range(len(counts)):
        for j in range(counts[i]):
            # Counting the smaller ones has no branch to mispredict, unlike a sort.
            place = start
            for other in range(counts[i]):
                place += indices[i, other] < indices[i, j]
            flat_indices[place], flat_values[place] = indices[i, j], values[i, j]
        start += counts[i]
    return flat_indices, flat_values, counts
