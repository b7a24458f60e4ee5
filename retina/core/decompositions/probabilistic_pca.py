"""Probabilistic PCA, fitted by EM so that entries may be missing."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.checks import check_amount, check_count, check_size, warn_unconverged
from retina.core.decompositions.latent import em_step, in_blocks, posterior
from retina.core.decompositions.subspace import principal_axes

# Noise-free data has unbounded likelihood; this share of the data's variance stands in for zero.
_NOISE_FLOOR = 1e-10


class ProbabilisticPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The model x = z @ W + mean + noise, with z ~ N(0, I) and noise ~ N(0, noise_variance * I).

    NaN marks a missing entry. The fit maximises the likelihood of the observed entries (Tipping and
    Bishop, 1999).

    Parameters
    ----------
    n_components : int, default=2
        The length of z.
    max_iter : int, default=200
        The most iterations of EM. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float, default=1e-6
        Stop when an iteration gains less log-likelihood than this for each observed entry.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Orthonormal axes, strongest first.
    explained_variance_ : ndarray of shape (n_components,)
        The model's variance along each axis.
    loadings_ : ndarray of shape (n_components, n_features)
        W.
    projection_ : ndarray of shape (n_components, n_features)
        A complete row transforms to `(x - mean_) @ projection_.T`.
    mean_ : ndarray of shape (n_features,)
        The model's mean.
    noise_variance_ : float
        The variance of the noise in each entry.
    log_likelihoods_ : ndarray of shape (n_iter_,)
        The mean over rows at the start of each iteration.
    n_iter_ : int
        Iterations made.
    n_features_in_ : int
        Features seen in `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from retina.core import ProbabilisticPCA
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 1)) * [1, 2, 3] + rng.normal(scale=0.01, size=(100, 3))
    >>> X[::10, 0] = np.nan
    >>> model = ProbabilisticPCA(n_components=1).fit(X)
    >>> model.impute([[1, np.nan, 3]]).round(1)
    array([[1., 2., 3.]])
    """

    def __init__(self, n_components: int = 2, *, max_iter: int = 200, tol: float = 1e-6) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit X (n_samples, n_features)."""
        data = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        check_size(self.n_components, "n_components", data.shape[1], "n_features")
        check_count(self.max_iter, "max_iter")
        check_amount(self.tol, "tol")
        centred, blocks = in_blocks(data)
        counts = len(data) - np.isnan(data).sum(axis=0)
        if not counts.all():
            empty = np.flatnonzero(counts == 0).tolist()
            raise ValueError(f"Columns {empty} are NaN in every row, so they cannot be modelled. Drop them.")

        origin = centred.sum(axis=0) / counts
        for block in blocks:
            block.values[:] -= origin * block.observed
        floor = _NOISE_FLOOR * (np.vdot(centred, centred) / counts.sum() or 1.0)
        loadings, noise = _closed_form(centred, self.n_components, floor)
        mean = np.zeros_like(origin)
        history: list[float] = []
        for _ in range(self.max_iter):
            likelihood, loadings, mean, noise = em_step(blocks, loadings, mean, max(noise, floor))
            history.append(likelihood)
            if len(history) > 1 and history[-1] - history[-2] <= self.tol * counts.sum() / len(data):
                break
        else:
            warn_unconverged(f"EM did not converge in {self.max_iter} iterations. Raise max_iter.")

        # W is defined up to a rotation: choose the one that orders the axes as PCA does.
        energies, self.components_ = principal_axes(loadings, self.n_components)
        signal = energies * self.n_components
        self.noise_variance_ = float(max(noise, floor))
        self.explained_variance_ = signal + self.noise_variance_
        self.loadings_ = np.sqrt(signal)[:, None] * self.components_
        self.projection_ = self.loadings_ / self.explained_variance_[:, None]
        self.mean_ = origin + mean
        self.log_likelihoods_, self.n_iter_ = np.array(history), len(history)
        self._n_features_out = self.n_components
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The posterior mean of z (n_samples, n_components), given each row's observed entries."""
        _, latent, _ = self._infer(X)
        return latent

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The rows (n_samples, n_features) that latent variables (n_samples, n_components) stand for."""
        check_is_fitted(self)
        return check_array(X) @ self.loadings_ + self.mean_

    def impute(self, X: ArrayLike) -> np.ndarray:
        """Fill in missing entries from the rest of their row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            NaN marks a missing entry.

        Returns
        -------
        filled : ndarray of shape (n_samples, n_features)
            A copy of X with each NaN replaced by its expected value.
        """
        data, latent, _ = self._infer(X)
        return np.where(np.isnan(data), self.inverse_transform(latent), data)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The log-likelihood (n_samples,) of each row's observed entries."""
        _, _, likelihoods = self._infer(X)
        return likelihoods

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def _infer(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        check_is_fitted(self)
        data = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        latent, likelihoods = np.empty((len(data), len(self.loadings_))), np.empty(len(data))
        for block in in_blocks(data)[1]:
            found = posterior(block, self.loadings_, self.mean_, self.noise_variance_)
            latent[block.rows], likelihoods[block.rows] = found.means.T, found.log_likelihoods
        return data, latent, likelihoods

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _closed_form(centred: np.ndarray, n_components: int, floor: float) -> tuple[np.ndarray, float]:
    """The maximum-likelihood loadings and noise variance of complete data."""
    variances, axes = principal_axes(centred, n_components)
    left_over = np.vdot(centred, centred) / len(centred) - variances.sum()
    noise = left_over / max(centred.shape[1] - n_components, 1)
    return np.sqrt(np.maximum(variances - noise, floor))[:, None] * axes, noise
