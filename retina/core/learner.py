"""What the estimators that learn atoms share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.coder import Coder, inverse_norms, unit_rows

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


def moderate(X: np.ndarray) -> tuple[np.ndarray, float]:
    """X scaled, if need be, so that sums of squares neither overflow nor vanish; and the factor taken out."""
    peak = max(float(X.max()), -float(X.min()))
    if peak == 0 or 1e-4 < peak < 1e4:
        return X, 1.0
    exponent = np.frexp(peak)[1] - 1
    return np.ldexp(X, -exponent), float(np.ldexp(1.0, exponent))


def initial_atoms(X: np.ndarray, n_atoms: int, random: np.random.RandomState) -> np.ndarray:
    """Random non-zero signals at unit length, and random directions if there are too few."""
    usable = np.flatnonzero(inverse_norms(X))
    chosen = X[random.choice(usable, min(n_atoms, len(usable)), replace=False)]
    extra = random.standard_normal((n_atoms - len(chosen), X.shape[1])).astype(X.dtype)
    return unit_rows(np.vstack([chosen, extra]))
