"""Robust PCA: a matrix as the sum of a low-rank and a sparse one."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.checks import check_amount, check_count, warn_unconverged
from retina.core.shrinkage import shrink_singular_values
from retina.core.subspace import check_size, principal_axes

# Whatever lies this many spreads from the centre starts in S.
_GROSS = 10


class RobustPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component pursuit (Candès et al., 2011): min |L|_* + alpha |S|_1 with L + S = X.

    `transform` is an ordinary projection, on axes that gross errors in the training data did not bend.

    Parameters
    ----------
    n_components : how many principal axes of L to keep; by default its rank. It does not affect L.
    alpha : by default 1 / sqrt(max(n_samples, n_features)).
    max_iter, tol : the fit stops when the relative primal and dual residuals of ADMM are under `tol`.

    Attributes
    ----------
    low_rank_, sparse_ : (n_samples, n_features), L and S
    rank_ : the rank of L
    components_ : (n_components, n_features), orthonormal, strongest first
    explained_variance_, mean_ : those of L
    n_iter_
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Split X (n_samples, n_features)."""
        data = validate_data(self, X, dtype=np.float64, order="C")
        if self.n_components is not None:
            check_size(self.n_components, "n_components", data.shape[1], "n_features")
        check_count(self.max_iter, "max_iter")
        check_amount(self.tol, "tol")
        alpha = max(data.shape) ** -0.5 if self.alpha is None else check_amount(self.alpha, "alpha")

        self._pursue(data, alpha)
        self.mean_ = self.low_rank_.mean(axis=0)
        self._n_features_out = self.n_components or max(self.rank_, 1)
        self.explained_variance_, self.components_ = principal_axes(
            self.low_rank_ - self.mean_, self._n_features_out
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The coordinates (n_samples, n_components) of X on the axes."""
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self.mean_) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The rows (n_samples, n_features) that coordinates stand for."""
        check_is_fitted(self)
        return check_array(X) @ self.components_ + self.mean_

    def _pursue(self, X: np.ndarray, alpha: float) -> None:
        norm = np.linalg.norm
        # Sizes come from medians: a tolerance set by the gross errors could exceed all of L.
        centre, spread = _centre_and_spread(X)
        size, step = spread * np.sqrt(X.size), 8 * spread
        sparse = X - np.clip(X, centre - _GROSS * spread, centre + _GROSS * spread)
        dual = np.zeros_like(X)  # kept times `step`
        for iteration in range(1, self.max_iter + 1):
            shifted = X + dual
            low_rank, rank = shrink_singular_values(shifted - sparse, step)
            shifted -= low_rank
            # Soft thresholding splits `shifted` into the new sparse part and the new dual variable.
            new_dual = np.clip(shifted, -alpha * step, alpha * step)
            shifted -= new_dual
            infeasibility = norm(np.subtract(dual, new_dual, out=dual)) / size
            movement = norm(np.subtract(sparse, shifted, out=sparse)) / (norm(new_dual) or size)
            sparse, dual = shifted, new_dual
            if max(infeasibility, movement) <= self.tol:
                break
            # Keep the two residuals level, but settle in the end: ADMM converges for a fixed step.
            if iteration < 100 and max(infeasibility, movement) > 3 * min(infeasibility, movement):
                change = 1 / 1.5 if infeasibility > movement else 1.5
                step *= change
                dual *= change
        else:
            warn_unconverged(f"Robust PCA did not converge in {self.max_iter} iterations. Raise max_iter.")
        self.low_rank_, self.sparse_, self.rank_, self.n_iter_ = low_rank, sparse, rank, iteration


def _centre_and_spread(X: np.ndarray) -> tuple[float, float]:
    """The median entry, and the median distance from it of the entries that differ."""
    centre = float(np.median(X))
    distances = np.abs(X[centre != X] - centre)
    return centre, float(np.median(distances)) if len(distances) else abs(centre) or 1.0
