"""The nearest of many atoms, from few of the products.

Learnt atoms lie close to a subspace. Products within it are cheap, and the Cauchy-Schwarz inequality bounds
what the other dimensions can add, so only a few atoms need their whole product. A signal is settled only if
its nearest atom leads by more than rounding could undo, which makes the answer that of the full search.
"""

from typing import Self

import numpy as np

from retina.core.coders.coder import BLOCK
from retina.core.jit import kernel
from retina.core.products import dot, keep_larger, multiply, pack, product_rows, winner
from retina.core.simd import WIDE_BYTES, full, lanes, load, store, wide

UNSETTLED = -1

_RANK_STEP = 16
_ENERGY_LEFT_OUT = 0.05
_MOST_CANDIDATES = 32
_OVERHEAD = 24_000  # What bounding and rechecking a signal cost, in multiplications.


class Shortlist:
    """For the atoms `centred + mean`, which lie close to the span of the orthonormal `axes`.

    As in `assignment`, an atom's score is its centred product with the signal, less its offset.
    """

    def __init__(self, centred: np.ndarray, mean: np.ndarray, offsets: np.ndarray, axes: np.ndarray) -> None:
        self._centred, self._offsets, self._mean = centred, offsets, mean.astype(centred.dtype)
        self._axes, self._rank = pack(axes.astype(centred.dtype)), len(axes)
        self._mean_coordinates = (axes @ mean).astype(centred.dtype)
        inside = centred @ axes.T
        outside = np.linalg.norm(centred - inside @ axes, axis=1)
        lengths = np.hypot(np.linalg.norm(inside, axis=1), outside)
        self._longest = float(lengths.max())
        # Times a signal's coordinates, its length outside the subspace and a 1, these bound the scores.
        bounding = np.column_stack([inside, outside, -(lengths**2) / 2])
        padding = np.zeros((-len(centred) % (WIDE_BYTES // centred.itemsize), self._rank + 2))
        padding[:, -1] = -np.inf
        self._bounding = pack(np.vstack([bounding, padding]).astype(centred.dtype))

    @classmethod
    def of(cls, centred: np.ndarray, mean: np.ndarray, offsets: np.ndarray) -> Self | None:
        """None if the atoms are too few, or spread over too many dimensions, for it to save time."""
        n_atoms, n_features = centred.shape
        most_axes = int((0.9 * centred.size - _OVERHEAD) / (n_atoms + n_features))
        if most_axes < _RANK_STEP or n_features > n_atoms:
            return None
        precise = centred.astype(np.float64)
        if not np.isfinite(scatter := precise.T @ precise).all():
            return None
        energies, vectors = np.linalg.eigh(scatter)
        for rank in range(_RANK_STEP, most_axes + 1, _RANK_STEP):
            if energies[:-rank].sum() < _ENERGY_LEFT_OUT * energies.sum():
                return cls(centred, mean, offsets, vectors[:, -rank:].T)
        return None

    def nearest(self, X: np.ndarray) -> np.ndarray:
        """Each signal's nearest atom, or `UNSETTLED`."""
        return _nearest(
            X,
            self._centred,
            self._offsets,
            self._longest,
            self._mean,
            self._mean_coordinates,
            self._axes,
            self._bounding,
            product_rows(BLOCK, self._axes),
            product_rows(BLOCK, self._bounding),
        )


@kernel
def _nearest(
    X: np.ndarray,
    atoms: np.ndarray,
    offsets: np.ndarray,
    longest: float,
    mean: np.ndarray,
    mean_coordinates: np.ndarray,
    axes: np.ndarray,
    bounding: np.ndarray,
    coordinates: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    precision, rank = np.finfo(X.dtype), len(mean_coordinates)
    rounding, underflow = 4 * X.shape[1] * precision.eps, precision.tiny / precision.eps
    reach = longest + 2 * np.sqrt(dot(mean, mean))
    nearest, margins = np.empty(len(X), np.int32), np.empty(BLOCK, X.dtype)
    for block in range(0, len(X), BLOCK):
        signals = X[block : block + BLOCK]
        multiply(signals, axes, rank, coordinates)
        for row in range(len(signals)):
            energy = _squared_distance(signals, row, mean)
            inside = _squared_distance(coordinates, row, mean_coordinates)
            size = np.sqrt(energy) + reach  # No vector that was rounded is longer.
            for axis in range(rank):
                coordinates[row, axis] -= mean_coordinates[axis]
            coordinates[row, rank] = np.sqrt(energy - inside + rounding * size**2 + underflow)
            coordinates[row, rank + 1] = 1
            margins[row] = rounding * size * longest + underflow
        multiply(coordinates[: len(signals)], bounding, len(bounding) * bounding.shape[2], bounds)
        _settle(signals, atoms, offsets, bounds, margins, nearest[block:])
    return nearest


@kernel
def _settle(
    X: np.ndarray,
    atoms: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    margins: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Score the atom with the highest bound, then those whose bounds reach that score."""
    zero = wide(bounds)
    width = lanes(zero)
    lane_bounds, promising = np.empty(width, X.dtype), np.empty(width, np.uint32)
    candidates = np.empty(bounds.shape[1], np.uint32)
    for i in range(len(X)):
        nearest[i] = UNSETTLED
        best, starts = full(zero, -np.inf), zero
        for start in range(0, len(atoms), width):
            best, starts = keep_larger(load(bounds, i * bounds.shape[1] + start, zero), start, best, starts)
        favourite, peak = winner(best, starts)
        if not np.isfinite(peak + margins[i]):
            continue
        least = _score(X, i, atoms, offsets, favourite) - margins[i]

        # Each list is always written to, and advances on a match: that leaves no branch to mispredict.
        store(lane_bounds, 0, best)
        n_promising = n_candidates = np.uint64(0)
        for lane in range(width):
            promising[n_promising] = lane
            n_promising += np.uint64(lane_bounds[lane] >= least)
        for place in range(n_promising):
            for start in range(0, len(atoms), width):
                atom = np.uint64(start + promising[place])
                candidates[n_candidates] = atom
                n_candidates += np.uint64(bounds[i, atom] >= least)
        if n_candidates > _MOST_CANDIDATES:
            continue

        leader, lead, runner_up = UNSETTLED, -np.inf, -np.inf
        for place in range(n_candidates):
            score = _score(X, i, atoms, offsets, candidates[place])
            leader = candidates[place] if score > lead else leader
            lead, runner_up = max(lead, score), max(runner_up, min(score, lead))
        if lead - runner_up > margins[i]:
            nearest[i] = leader


@kernel(fastmath=True, forceinline=True)
def _score(X: np.ndarray, i: int, atoms: np.ndarray, offsets: np.ndarray, atom: int) -> float:
    product = X.dtype.type(0)
    for f in range(X.shape[1]):
        product += X[i, f] * atoms[atom, f]
    return product - offsets[atom]


@kernel(fastmath=True, forceinline=True)
def _squared_distance(rows: np.ndarray, i: int, point: np.ndarray) -> float:
    total = rows.dtype.type(0)
    for f in range(len(point)):
        total += (rows[i, f] - point[f]) * (rows[i, f] - point[f])
    return total
