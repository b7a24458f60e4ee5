"""The lasso and basis pursuit denoising, solved exactly by following the solution as the penalty falls.

Osborne, Presnell and Turlach, "A new approach to variable selection in least squares problems", 2000.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from retina.core.checks import check_amount, warn_unconverged
from retina.core.coders.coder import BLOCK, GramCoder, Slots, matching_precision, reject
from retina.core.coders.greedy import DEPENDENT, NOISE, excess_energies
from retina.core.jit import kernel
from retina.core.products import keep_larger, multiply, product_rows, winner
from retina.core.simd import absolute, full, lanes, load, maximum, store, wide

_MOST_STEPS_PER_ATOM = 50


def lasso(
    X: ArrayLike,
    atoms: ArrayLike,
    alpha: float | None = None,
    *,
    tol: float | None = None,
    positive: bool = False,
    n_jobs: int | None = None,
) -> csr_array:
    """For each signal x, the code z that minimises ½‖x - z @ atoms‖² + alpha ‖z‖₁.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Signals. float32 is coded in float32, anything else in float64.
    atoms : array-like of shape (n_atoms, n_features)
        Used at the lengths given, which the penalty depends on.
    alpha : float, default=None
        The penalty. Give this, `tol` or both.
    tol : float, default=None
        In place of `alpha`, basis pursuit denoising: the least ‖z‖₁ whose squared residual norm is at most
        `tol`, or else the closest fit. With both, the penalty falls until either is reached.
    positive : bool, default=False
        Allow no negative weights.
    n_jobs : int or None, default=None
        Threads. None means every core, unlike in scikit-learn. The result does not depend on it.

    Returns
    -------
    codes : csr_array of shape (n_samples, n_atoms)
        The exact minimisers, one in each row.

    Examples
    --------
    On orthonormal atoms it moves every weight towards zero by `alpha`.

    >>> import numpy as np
    >>> from retina.core import lasso
    >>> lasso([[3, -2, 0.5]], np.eye(3), alpha=1).toarray()
    array([[ 2., -1.,  0.]])
    """
    X, atoms = matching_precision(X, atoms)
    return LassoCoder(atoms, alpha, tol=tol, positive=positive)(X, n_jobs)


class LassoCoder(GramCoder):
    """`lasso` for many batches: the Gram matrix is computed once.

    Call it as `coder(X, n_jobs=1)` for CSR codes of shape (n_samples, n_atoms).

    Parameters
    ----------
    atoms : array-like of shape (n_atoms, n_features)
        Used at the lengths given, which the penalty depends on.
    alpha : float, default=None
        The penalty. Give this, `tol` or both.
    tol : float, default=None
        In place of `alpha`, basis pursuit denoising: the least ‖z‖₁ whose squared residual norm is at most
        `tol`, or else the closest fit. With both, the penalty falls until either is reached.
    positive : bool, default=False
        Allow no negative weights.

    Attributes
    ----------
    atoms : ndarray of shape (n_atoms, n_features)
        In float32 if given so, else in float64. Signals are coded in this precision.

    Examples
    --------
    >>> import numpy as np
    >>> from retina.core import LassoCoder
    >>> coder = LassoCoder(np.eye(3), alpha=1, positive=True)
    >>> coder([[3, -2, 0.5]]).toarray()
    array([[2., 0., 0.]])
    """

    def __init__(
        self,
        atoms: ArrayLike,
        alpha: float | None = None,
        *,
        tol: float | None = None,
        positive: bool = False,
    ) -> None:
        if alpha is None and tol is None:
            raise ValueError("The lasso needs alpha (a penalty) or tol (an error target).")
        super().__init__(atoms, normalise=False)
        energies = self._gram.diagonal()
        vanished = energies.max() < np.finfo(energies.dtype).tiny and self.atoms.any()
        if vanished or not np.isfinite(energies).all():
            raise ValueError(f"The atoms are too long or too short for {energies.dtype}; rescale them.")
        self._alpha = 0.0 if alpha is None else check_amount(alpha, "alpha")
        self._tol = None if tol is None else check_amount(tol, "tol")
        self._positive = bool(positive)

    def _code(self, X: np.ndarray) -> Slots:
        slots = Slots.empty(X, min(self.atoms.shape))
        excess, room = excess_energies(X, self._tol), product_rows(BLOCK + 2, self._panels)
        if _code_chunk(X, self._panels, self._gram, self._alpha, self._positive, excess, room, *slots):
            warn_unconverged("The lasso did not converge for some signals; raise alpha or use float64.")
        return slots


@kernel
def _code_chunk(
    X: np.ndarray,
    panels: np.ndarray,
    gram: np.ndarray,
    alpha: float,
    positive: bool,
    excess: np.ndarray,
    room: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Returns whether some signal ran out of steps.

    The active atoms all have correlation ±penalty with the residual. As the penalty falls their weights move
    along `direction`, until another atom's correlation catches up or a weight reaches zero.
    """
    eps, limit = np.finfo(X.dtype).eps, indices.shape[1]
    zero, padded = wide(gram), panels.shape[0] * panels.shape[2]
    slopes, free = room[BLOCK], room[BLOCK + 1]
    lower = np.empty((limit + 1, limit + 1))
    signs, weights, halfway, direction = np.empty(limit), np.empty(limit), np.empty(limit), np.empty(limit)
    rounded = np.empty(limit, X.dtype)
    cut_short = False
    for i in range(len(X)):
        if i % BLOCK == 0:
            multiply(X[i : i + BLOCK], panels, len(gram), room)
        correlations, active = room[i % BLOCK], indices[i]
        best = starts = zero
        for start in range(0, padded, lanes(zero)):
            products = load(correlations, start, zero)
            best, starts = keep_larger(products if positive else absolute(products), start, best, starts)
            store(slopes, start, zero)
            store(free, start, full(zero, 1))
        joining, peak = winner(best, starts)
        if not np.isfinite(correlations[0] + peak):
            reject(indices, values, counts, i)
            continue
        penalty, target = np.float64(peak), max(alpha, NOISE * eps * np.float64(peak))
        if penalty <= target or excess[i] <= 0:
            continue

        size, fall = 0, 0.0
        for _ in range(_MOST_STEPS_PER_ATOM * limit):
            if joining >= 0:
                free[joining] = 0  # Even if it is dependent: then it stays out until an atom leaves.
                if size < limit and _append(lower, gram, active, size, joining, DEPENDENT * eps):
                    active[size], weights[size] = joining, 0
                    signs[size] = 1 if correlations[joining] - fall * slopes[joining] > 0 else -1
                    _substitute(lower, signs, halfway, size)
                    size += 1
            curvature = _direction(lower, halfway, size, direction, rounded)
            joining, fall = _next_to_join(
                correlations, slopes, free, padded, gram, active, rounded, size, penalty, fall, positive
            )
            leaving = -1
            for j in range(size):
                shrinking = -direction[j] * signs[j]
                if (shrinking > 0) & (weights[j] * signs[j] < fall * shrinking):
                    leaving, fall = j, max(weights[j] * signs[j] / shrinking, 0.0)
            # The squared residual falls by curvature * (penalty² - new penalty²).
            end = max(target, np.sqrt(max(penalty * penalty - excess[i] / curvature, 0.0)))
            finished = fall >= penalty - end
            fall = min(fall, penalty - end)
            for j in range(size):
                weights[j] += fall * direction[j]
            if finished:
                break
            excess[i] -= curvature * fall * (2 * penalty - fall)
            penalty -= fall
            if leaving >= 0:
                joining, size = -1, size - 1
                _remove(lower, size, leaving)
                for j in range(leaving, size):
                    active[j], signs[j], weights[j] = active[j + 1], signs[j + 1], weights[j + 1]
                    _substitute(lower, signs, halfway, j)
                free[:] = 1
                for j in range(size):
                    free[active[j]] = 0
        else:
            cut_short = True
        for j in range(size):
            if weights[j] * signs[j] > 0:
                active[counts[i]], values[i, counts[i]] = active[j], weights[j]
                counts[i] += 1
    return cut_short


@kernel(forceinline=True)
def _next_to_join(
    correlations: np.ndarray,
    slopes: np.ndarray,
    free: np.ndarray,
    padded: int,
    gram: np.ndarray,
    active: np.ndarray,
    direction: np.ndarray,
    size: int,
    penalty: float,
    last_fall: float,
    positive: bool,
) -> tuple[int, float]:
    """Bring the correlations up to date; return the first free atom to catch up, and the fall that takes."""
    zero, eps = wide(gram), np.finfo(gram.dtype).eps
    one, least_gap = full(zero, 1), full(zero, eps)
    # Short of 1, so that an atom moving level with the active ones is not taken in by rounding error.
    pace = full(zero, 1 - NOISE * eps)
    best = starts = zero
    for start in range(0, padded, lanes(zero)):
        current = load(correlations, start, zero) - load(slopes, start, zero) * full(zero, last_fall)
        store(correlations, start, current)
        slope = zero
        for j in range(size):
            slope += load(gram, active[j] * gram.shape[1] + start, zero) * full(zero, direction[j])
        store(slopes, start, slope)
        share = current * full(zero, 1 / penalty)
        rate = (pace - slope) / maximum(one - share, least_gap)
        if not positive:
            rate = maximum(rate, (pace + slope) / maximum(one + share, least_gap))
        best, starts = keep_larger(rate * load(free, start, zero), start, best, starts)
    atom, fastest = winner(best, starts)
    return atom, penalty / fastest if fastest > 1 else penalty


# `lower` is the Cholesky factor of the active atoms' Gram matrix, with its diagonal stored inverted.


@kernel(fastmath=True, forceinline=True)
def _substitute(lower: np.ndarray, right: np.ndarray, solution: np.ndarray, j: int) -> None:
    """Row j of a forward substitution."""
    total = right[j]
    for m in range(j):
        total -= lower[j, m] * solution[m]
    solution[j] = total * lower[j, j]


@kernel(fastmath=True, forceinline=True)
def _append(
    lower: np.ndarray, gram: np.ndarray, active: np.ndarray, size: int, atom: int, least: float
) -> bool:
    """Add a row to the factor, unless the atom lies in the span of the active ones."""
    row, pivot = lower[size], np.float64(gram[atom, atom])
    for j in range(size):
        row[j] = gram[active[j], atom]
        _substitute(lower, row, row, j)
        pivot -= row[j] * row[j]
    row[size] = 1 / np.sqrt(pivot)
    return pivot > least * gram[atom, atom]


@kernel(fastmath=True, forceinline=True)
def _direction(
    lower: np.ndarray, halfway: np.ndarray, size: int, direction: np.ndarray, rounded: np.ndarray
) -> float:
    """Finish solving `gram @ direction = signs` by back substitution, and return `signs @ direction`."""
    curvature = 0.0
    for j in range(size - 1, -1, -1):
        total = halfway[j]
        curvature += total * total
        for m in range(size - 1, j, -1):
            total -= lower[m, j] * direction[m]
        rounded[j] = direction[j] = total * lower[j, j]
    return curvature


@kernel
def _remove(lower: np.ndarray, size: int, leaving: int) -> None:
    """Delete a row, leaving `size` of them, and rotate the factor back to a triangle."""
    for j in range(leaving, size):
        for m in range(j + 1):
            lower[j, m] = lower[j + 1, m]
        lower[j, j + 1] = 1 / lower[j + 1, j + 1]
    for j in range(leaving, size):
        inverse = 1 / np.sqrt(lower[j, j] ** 2 + lower[j, j + 1] ** 2)
        cosine, sine = lower[j, j] * inverse, lower[j, j + 1] * inverse
        lower[j, j] = inverse
        for m in range(j + 1, size):
            a, b = lower[m, j], lower[m, j + 1]
            lower[m, j], lower[m, j + 1] = cosine * a + sine * b, cosine * b - sine * a
