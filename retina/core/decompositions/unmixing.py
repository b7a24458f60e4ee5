"""Robust sparse unmixing: sparse mixtures of learnt endmembers, where some rows fit no mixture."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.checks import check_amount, check_count, warn_unconverged
from retina.core.coders.coder import unit_rows
from retina.core.coders.homotopy import LassoCoder
from retina.core.dictionaries.kmeans import KMeans
from retina.core.dictionaries.learner import initial_atoms
from retina.core.dictionaries.updates import descend_atoms

# Sweeps over the endmembers cost little beside one coding pass, and save several.
_SWEEPS = 3
_MAX_REWEIGHTINGS = 500


class RobustUnmixing(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Minimise |X - S M - E|^2 / 2 + alpha |S|_1 + outlier_threshold |E|_2,1 over unit rows of M.

    The l2,1 norm, the sum of the rows' lengths, makes most rows of E zero. Solving for E leaves a Huber
    loss on the length of each row's residual, which is minimised by reweighted least squares.

    Parameters
    ----------
    n_components : int, default=2
        Endmembers.
    alpha : float, default=0.01
        The penalty on abundances, as a share of the median length of the training rows.
    outlier_threshold : float, default=None
        A row is an outlier when its residual is longer than this, in the same unit. It must exceed `alpha`.
        By default 3 * alpha, and at least 0.1.
    positive : bool, default=False
        Keep endmembers and abundances non-negative, as physical spectra are.
    max_iter : int, default=300
        The most passes. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float, default=1e-4
        Stop when a pass lowers the objective by less than this share.
    random_state : int, RandomState or None, default=None
        Seeds the starting endmembers.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The endmembers M.
    outliers_ : ndarray of shape (n_samples, n_features)
        E, which is zero in the rows that fit.
    outlier_threshold_ : float
        The threshold used.
    scale_ : float
        The median length of the non-zero training rows.
    objective_ : ndarray of shape (n_iter_,)
        After each pass, for X / scale_.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    Row 7 is no mixture of the two spectra.

    >>> import numpy as np
    >>> from retina.core import RobustUnmixing
    >>> spectra = np.array([[1, 1, 0, 0], [0, 0, 1, 1]])
    >>> X = np.random.default_rng(0).dirichlet([0.3, 0.3], size=60) @ spectra
    >>> X[7] = [1, 0, 0, 1]
    >>> model = RobustUnmixing(n_components=2, positive=True, random_state=0).fit(X)
    >>> np.flatnonzero(model.outliers_.any(axis=1)).tolist()
    [7]
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float = 0.01,
        outlier_threshold: float | None = None,
        positive: bool = False,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.outlier_threshold = outlier_threshold
        self.positive = positive
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit X (n_samples, n_features)."""
        data = validate_data(self, X, dtype=np.float64, order="C")
        check_count(self.max_iter, "max_iter")
        check_amount(self.tol, "tol")
        self.outlier_threshold_ = self._checked_threshold()
        lengths = np.linalg.norm(data, axis=1)
        self.scale_ = float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
        data = data / self.scale_

        atoms, weights = self._start(data), np.ones(len(data))
        history: list[float] = []
        for _ in range(self.max_iter):
            codes = _weighted_codes(self._coder(atoms), data, weights)
            weights = self._weights(_distances(data, codes, atoms))
            self._update_endmembers(atoms, data, codes, weights)
            distances = _distances(data, codes, atoms)
            weights = self._weights(distances)
            huber = weights * (1 - weights / 2) * distances**2
            history.append(huber.sum() + self.alpha * np.abs(codes.data).sum())
            if len(history) > 1 and history[-2] - history[-1] <= self.tol * history[-1]:
                break
        else:
            warn_unconverged(f"Unmixing did not converge in {self.max_iter} iterations. Raise max_iter.")

        self.components_ = atoms
        codes, weights = self._solve(data)
        self.outliers_ = self.scale_ * (1 - weights)[:, None] * (data - codes @ atoms)
        self.objective_, self.n_iter_ = np.array(history), len(history)
        self._n_features_out = len(atoms)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The abundances S (n_samples, n_components) that minimise the objective for the fitted M."""
        check_is_fitted(self)
        data = validate_data(self, X, dtype=np.float64, reset=False)
        return self._solve(data / self.scale_)[0] * self.scale_

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The mixtures (n_samples, n_features) that abundances stand for."""
        check_is_fitted(self)
        return check_array(X) @ self.components_

    def _checked_threshold(self) -> float:
        alpha = check_amount(self.alpha, "alpha")
        if self.outlier_threshold is None:
            return max(3 * alpha, 0.1)
        if check_amount(self.outlier_threshold, "outlier_threshold") <= alpha:
            raise ValueError("outlier_threshold must exceed alpha, or E takes all of X and S is zero.")
        return self.outlier_threshold

    def _start(self, X: np.ndarray) -> np.ndarray:
        """Cluster centres, because a single row might be an outlier."""
        random = check_random_state(self.random_state)
        n_atoms = check_count(self.n_components, "n_components")
        directions = unit_rows(X[X.any(axis=1)])
        if len(directions) > n_atoms:
            clusters = KMeans(n_atoms, max_iter=10, tol=None, random_state=random, n_jobs=1)
            directions = clusters.fit(directions).components_
        atoms = initial_atoms(directions, n_atoms, random)
        return np.abs(atoms) if self.positive else atoms

    def _coder(self, atoms: np.ndarray) -> LassoCoder:
        return LassoCoder(atoms, alpha=self.alpha, positive=self.positive)

    def _weights(self, distances: np.ndarray) -> np.ndarray:
        """The share of each row's residual that is left once E has taken its part."""
        return self.outlier_threshold_ / np.maximum(distances, self.outlier_threshold_)

    def _update_endmembers(
        self, atoms: np.ndarray, X: np.ndarray, codes: csr_array, weights: np.ndarray
    ) -> None:
        weighted = codes.T * weights
        usage, pull = (weighted @ codes).toarray(), weighted @ X
        for _ in range(_SWEEPS):
            descend_atoms(atoms, usage, pull, positive=self.positive)

    def _solve(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Dense codes and final weights. Each row stops by itself, so it does not depend on the others."""
        coder = self._coder(self.components_)
        codes, weights = np.zeros((len(X), len(self.components_))), np.ones(len(X))
        rows = np.arange(len(X))
        for _ in range(_MAX_REWEIGHTINGS):
            before = weights[rows]
            found = _weighted_codes(coder, X[rows], before)
            codes[rows] = found.toarray()
            weights[rows] = self._weights(_distances(X[rows], found, self.components_))
            rows = rows[abs(weights[rows] - before) > 1e-6 * before]
            if not len(rows):
                break
        else:
            warn_unconverged(f"The abundances of {len(rows)} rows did not converge. Lower alpha.")
        return codes, weights


def _weighted_codes(coder: LassoCoder, X: np.ndarray, weights: np.ndarray) -> csr_array:
    """The lasso with each row's squared error weighted, which is the plain lasso of the scaled row."""
    codes = coder(X * weights[:, None])
    codes.data /= np.repeat(weights, np.diff(codes.indptr))
    return codes


def _distances(X: np.ndarray, codes: csr_array, atoms: np.ndarray) -> np.ndarray:
    residuals = codes @ atoms
    residuals -= X
    return np.sqrt(np.vecdot(residuals, residuals))
