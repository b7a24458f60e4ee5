"""What the estimators that learn atoms share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from retina.core.checks import check_amount, check_count, warn_unconverged
from retina.core.coders.coder import Coder, inverse_norms, unit_rows

FLOATS = [np.float64, np.float32]


class AtomLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    components_: np.ndarray
    n_jobs: int | None

    def transform(self, X: ArrayLike) -> csr_array:
        """Sparse codes, (n_samples, n_components)."""
        check_is_fitted(self)
        signals = validate_data(self, X, dtype=FLOATS, reset=False)
        return self._coder(self.components_.astype(signals.dtype, copy=False))(signals, self.n_jobs)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The signals that the codes X stand for."""
        check_is_fitted(self)
        return X @ self.components_

    def _coder(self, atoms: np.ndarray) -> Coder:
        raise NotImplementedError

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def one_blas_thread() -> AbstractContextManager:
    """BLAS rounds differently on different numbers of threads, and learning magnifies the difference."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)  # Finding the libraries takes longer than a small fit.


def moderate(X: np.ndarray) -> tuple[np.ndarray, float]:
    """X scaled, if need be, so that sums of squares neither overflow nor vanish; and the factor taken out."""
    peak = max(float(X.max()), -float(X.min()))
    if peak == 0 or 1e-4 < peak < 1e4:
        return X, 1.0
    exponent = np.frexp(peak)[1] - 1
    return np.ldexp(X, -exponent), float(np.ldexp(1.0, exponent))


def initial_atoms(X: np.ndarray, n_atoms: int | None, random: np.random.RandomState) -> np.ndarray:
    """Random non-zero signals at unit length, and random directions if there are too few."""
    n_atoms = X.shape[1] if n_atoms is None else check_count(n_atoms, "n_components")
    usable = np.flatnonzero(inverse_norms(X))
    chosen = X[random.choice(usable, min(n_atoms, len(usable)), replace=False)]
    extra = random.standard_normal((n_atoms - len(chosen), X.shape[1])).astype(X.dtype)
    return unit_rows(np.vstack([chosen, extra]))


class Progress:
    """Counts an estimator's passes until the value recorded in each settles within its `tol`.

    Warns if `max_iter` comes first; without a `tol`, `max_iter` is a budget and there is nothing to warn of.
    """

    def __init__(self, estimator: Any) -> None:
        self._name = type(estimator).__name__
        self._max_iter = check_count(estimator.max_iter, "max_iter")
        self._tol = None if estimator.tol is None else check_amount(estimator.tol, "tol")
        self.history: list[float] = []

    def record(self, value: float) -> None:
        self.history.append(float(value))

    def __iter__(self) -> Iterator[int]:
        for done in range(self._max_iter):
            yield done
            if self._tol is not None and done:
                before, after = self.history[-2:]
                if abs(before - after) <= self._tol * before:
                    return
        if self._tol is not None:
            warn_unconverged(
                f"{self._name} did not converge in {self._max_iter} passes; raise max_iter or tol."
            )
