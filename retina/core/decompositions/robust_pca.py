"""Robust PCA: a matrix as the sum of a low-rank and a sparse one."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.checks import check_amount, check_count, check_size, warn_unconverged
from retina.core.decompositions.subspace import principal_axes
from retina.core.shrinkage import shrink_singular_values

# Whatever lies this many spreads from the centre starts in S.
_GROSS = 10


class RobustPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component pursuit (Candès et al., 2011): min |L|_* + alpha |S|_1 with L + S = X.

    `transform` is an ordinary projection, on axes that gross errors in the training data did not bend.

    Parameters
    ----------
    n_components : int, default=None
        How many principal axes of L to keep; by default its rank. It does not affect L.
    alpha : float, default=None
        The weight of S; by default 1 / sqrt(max(n_samples, n_features)).
    max_iter : int, default=1000
        The most iterations of ADMM. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float, default=1e-4
        Stop when the relative primal and dual residuals are both under this.

    Attributes
    ----------
    low_rank_ : ndarray of shape (n_samples, n_features)
        L.
    sparse_ : ndarray of shape (n_samples, n_features)
        S, the gross errors.
    rank_ : int
        The rank of L.
    components_ : ndarray of shape (n_components, n_features)
        The orthonormal axes of L, strongest first.
    explained_variance_ : ndarray of shape (n_components,)
        The variance of L along each axis.
    mean_ : ndarray of shape (n_features,)
        The mean row of L.
    n_iter_ : int
        Iterations made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from retina.core import RobustPCA
    >>> X = np.outer(np.linspace(1, 2, 20), np.linspace(1, 2, 20))
    >>> X[3, 5] += 50
    >>> model = RobustPCA().fit(X)
    >>> model.rank_, np.argwhere(abs(model.sparse_) > 0.1).tolist()
    (1, [[3, 5]])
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
        centred = self.low_rank_ - self.mean_
        self.explained_variance_, self.components_ = principal_axes(centred, self._n_features_out)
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
    if not len(distances):
        return centre, abs(centre) or 1.0
    return centre, float(np.median(distances))
