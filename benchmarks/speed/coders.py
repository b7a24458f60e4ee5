"""The coders and pooling against SPAMS, scikit-learn and scipy."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import orthogonal_mp, orthogonal_mp_gram
from sklearn.metrics import pairwise_distances_argmin

from benchmarks.timing.harness import Case, Side
from benchmarks.timing.signals import learned_atoms, patches, relative_error
from retina import core

USUAL_SIZES = [(100, 3), (100, 5), (500, 5), (1000, 5), (1000, 10)]
CHECKED = 300
"""Outputs are checked on this many signals, which is also all that scikit-learn's OMP is given."""


def cases(quick: bool, scratch: Path) -> Iterator[Case]:
    n = 2000 if quick else 20_000
    for n_atoms, nonzeros in USUAL_SIZES:
        yield _omp(n, n_atoms, nonzeros, group="OMP, usual sizes")
    yield _omp(n, 333, 7, side=5)
    yield _omp(n, 37, 2, side=3)
    yield _omp(n // 2, 500, 5, dtype="float64")
    yield _omp(n // 4, 500, 20)
    yield _omp(n // 8, 2000, 20)
    yield _omp(n // 8, 2000, 20, side=7, dtype="float64")
    yield _omp(10 * n, 100, 5)
    yield _two_cores(5 * n)
    for n_atoms, alpha, dtype in [(100, 0.1, "float32"), (500, 0.1, "float32"), (1000, 0.05, "float64")]:
        yield _lasso(n // 10, n_atoms, alpha, dtype)
    yield _matching(n)
    yield _masked(n // 4)
    yield from _assignment(n)
    for count in (n, 10 * n):
        yield _pooling(count)


def _data(n: int, n_atoms: int, side: int = 8, dtype: str = "float32") -> tuple[np.ndarray, np.ndarray]:
    X = np.resize(patches(20_000, side), (n, 3 * side * side))
    atoms = learned_atoms(n_atoms, side).astype(dtype)
    return X.astype(dtype), atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def _spams(function: str, *arrays: np.ndarray, **options: float) -> sparse.csr_array:
    import spams

    return getattr(spams, function)(*(array.T for array in arrays), numThreads=1, **options).T


def _error_check(X: np.ndarray, atoms: np.ndarray, expected: float, slack: float = 1e-3):
    def check(codes) -> str:
        error = relative_error(X[:CHECKED], codes[:CHECKED], atoms)
        assert abs(error - expected) <= slack * expected, f"error {error:.4f}, expected {expected:.4f}"
        return f"error {error:.4f}"

    return check


def _reference_omp(X: np.ndarray, atoms: np.ndarray, nonzeros: int) -> np.ndarray:
    return orthogonal_mp_gram(atoms @ atoms.T, atoms @ X[:CHECKED].T, n_nonzero_coefs=nonzeros).T


def _reference_error(X: np.ndarray, atoms: np.ndarray, nonzeros: int) -> float:
    return relative_error(X[:CHECKED], _reference_omp(X.astype(float), atoms.astype(float), nonzeros), atoms)


def _omp(
    n: int, n_atoms: int, nonzeros: int, side: int = 8, dtype: str = "float32", group: str | None = None
) -> Case:
    X, atoms = _data(n, n_atoms, side, dtype)
    expected = _reference_error(X, atoms, nonzeros)
    # Without eps, SPAMS sometimes returns zeros. It picks atoms by orthogonal least squares, a little better.
    peer = partial(_spams, "omp", L=nonzeros, eps=0.0)
    sides = [
        Side("retina", lambda: core.omp(X, atoms, nonzeros, n_jobs=1)),
        Side(
            "SPAMS",
            lambda: peer(X, atoms),
            _error_check(X, atoms, expected, slack=0.15),
            needs="spams",
            warm_up=lambda: peer(X[:10], atoms),
        ),
    ]
    if group:
        sides += [
            Side("scikit-learn", lambda: _reference_omp(X, atoms, nonzeros), items=CHECKED),
            Side("the matrix product alone", lambda: X @ atoms.T, lambda _: None),
        ]
    name = f"OMP, {n} x {X.shape[1]} {dtype}, {n_atoms} atoms, {nonzeros} non-zeros"
    return Case(name, sides, _error_check(X, atoms, expected), n, "signal", group)


def _two_cores(n: int) -> Case:
    X, atoms = _data(n, 500)
    sides = [Side(f"n_jobs={jobs}", partial(core.omp, X, atoms, 5, n_jobs=jobs)) for jobs in (2, 1)]
    check = _error_check(X, atoms, _reference_error(X, atoms, 5))
    return Case(f"OMP on two cores, {n} signals, 500 atoms, 5 non-zeros", sides, check, n, "signal")


def _lasso(n: int, n_atoms: int, alpha: float, dtype: str) -> Case:
    X, atoms = _data(n, n_atoms, dtype=dtype)

    def objective(codes) -> float:
        return (np.square(X - codes @ atoms, dtype=float).sum() / 2 + alpha * abs(codes).sum()) / n

    # Scaled to be feasible, the residuals of any codes bound the best objective from below.
    residuals = X - core.lasso(X.astype(float), atoms, alpha) @ atoms
    residuals /= np.maximum(1, np.abs(residuals @ atoms.T).max(axis=1, keepdims=True) / alpha)
    bound = np.sum(residuals * (X - residuals / 2)) / n

    def check(codes) -> str:
        assert objective(codes) < 1.001 * bound, f"objective {objective(codes):.6f}, best {bound:.6f}"
        return f"objective {objective(codes):.6f}"

    sides = [
        Side("retina", lambda: core.lasso(X, atoms, alpha, n_jobs=1)),
        Side("SPAMS", lambda: _spams("lasso", X, atoms, lambda1=alpha), needs="spams"),
    ]
    return Case(
        f"Lasso, {n} x 192 {dtype}, {n_atoms} atoms, alpha {alpha}", sides, check, n, "signal", "Lasso"
    )


def _matching(n: int) -> Case:
    X, atoms = _data(n, 500)

    def with_numpy() -> np.ndarray:
        gram, left = atoms @ atoms.T, X[:2000] @ atoms.T
        codes, rows = np.zeros_like(left), np.arange(len(left))
        for _ in range(5):
            best = np.abs(left).argmax(axis=1)
            codes[rows, best] += left[rows, best]
            left -= left[rows, best, None] * gram[best]
        return codes

    sides = [
        Side("retina", lambda: core.matching_pursuit(X, atoms, 5, n_jobs=1)),
        Side("numpy", with_numpy, items=2000),
    ]
    check = _error_check(X, atoms, relative_error(X[:CHECKED], with_numpy()[:CHECKED], atoms))
    return Case("Matching pursuit, 500 atoms, 5 steps", sides, check, n, "signal")


def _masked(n: int) -> Case:
    X, atoms = _data(n, 500)
    observed = np.random.default_rng(0).random(X.shape) < 0.5

    def one_by_one() -> np.ndarray:
        codes = []
        for signal, seen in zip(X[:CHECKED], observed, strict=False):
            lengths = np.linalg.norm(atoms[:, seen], axis=1)
            codes.append(orthogonal_mp(atoms[:, seen].T / lengths, signal[seen], n_nonzero_coefs=5) / lengths)
        return np.array(codes)

    sides = [
        Side("retina", lambda: core.masked_omp(X, observed, atoms, 5, n_jobs=1)),
        Side("scikit-learn, signal by signal", one_by_one, items=CHECKED),
    ]
    check = _error_check(X, atoms, relative_error(X[:CHECKED], one_by_one(), atoms))
    return Case("OMP with half the entries missing, 500 atoms, 5 non-zeros", sides, check, n, "signal")


def _assignment(n: int) -> Iterator[Case]:
    X, atoms = _data(n, 1000)
    nearest = pairwise_distances_argmin(X[:CHECKED].astype(float), atoms.astype(float))

    def check(found) -> None:
        found = found[:CHECKED].argmax(axis=1) if sparse.issparse(found) else found[:CHECKED]
        assert np.mean(found == nearest) > 0.98

    peer = Side("scikit-learn, nearest only", lambda: pairwise_distances_argmin(X, atoms))
    for name, assign in [("Hard", core.hard_assign), ("Soft", core.soft_assign)]:
        ours = Side("retina", partial(assign, X, atoms, n_jobs=1))
        yield Case(f"{name} assignment, 1000 words", [ours, peer], check, n, "signal")


def _pooling(n: int) -> Case:
    codes = core.omp(*_data(n, 100), 5)
    expected = np.concatenate(
        [np.abs(codes.toarray()).max(axis=0), np.abs(codes.toarray()).mean(axis=0, dtype=float)]
    )
    sides = [
        Side("retina", lambda: [core.pool(codes, "max"), core.pool(codes, "mean_absolute")]),
        Side("scipy", lambda: [abs(codes).max(axis=0).toarray(), abs(codes).mean(axis=0)]),
    ]

    def check(pooled) -> None:
        np.testing.assert_allclose(np.concatenate(pooled), expected, rtol=1e-3)

    return Case(f"Max and mean-absolute pooling, {n} codes", sides, check, n, "code")
