"""Multilinear PCA of samples that are matrices or tensors, with 2D-PCA as its one-sided case."""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from retina.core.checks import check_amount, check_count, check_size, warn_unconverged
from retina.core.decompositions.subspace import principal_axes


class MultilinearPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """One orthonormal projection per mode, together keeping the most variance (Lu et al., 2008).

    Parameters
    ----------
    ranks : int or sequence of (int or None), default=1
        The size of each mode after projection, or one size for all. None leaves a mode whole, so
        `ranks=(None, k)` is 2D-PCA (Yang et al., 2004).
    sample_shape : sequence of int, default=None
        The shape of one sample, when X has flat rows. Flat input gives flat output.
    max_iter : int, default=100
        The most passes. Using them up before reaching `tol` gives a ConvergenceWarning.
    tol : float, default=1e-7
        Stop when a pass over the modes raises the kept variance by less than this share.

    Attributes
    ----------
    factors_ : list of ndarray of shape (rank, size)
        For each mode, its projection, with orthonormal rows.
    components_ : ndarray of shape (prod(ranks), prod(sample_shape))
        The same projection for flat rows; built when asked for.
    mean_ : ndarray of shape sample_shape
        The mean sample.
    explained_variance_ : ndarray of shape ranks
        The variance of each coefficient.
    n_iter_ : int
        Passes made.
    n_features_in_ : int
        The size of X's second axis in `fit`.

    Examples
    --------
    Matrices that share two column patterns and three row patterns shrink without loss.

    >>> import numpy as np
    >>> from retina.core import MultilinearPCA
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(8, 2)) @ rng.normal(size=(30, 2, 3)) @ rng.normal(size=(3, 10))
    >>> model = MultilinearPCA(ranks=(2, 3)).fit(X)
    >>> X.shape, model.transform(X).shape
    ((30, 8, 10), (30, 2, 3))
    >>> np.allclose(model.inverse_transform(model.transform(X)), X)
    True
    """

    def __init__(
        self,
        ranks: int | Sequence[int | None] = 1,
        *,
        sample_shape: Sequence[int] | None = None,
        max_iter: int = 100,
        tol: float = 1e-7,
    ) -> None:
        self.ranks = ranks
        self.sample_shape = sample_shape
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit X (n_samples, *sample_shape) or (n_samples, prod(sample_shape))."""
        data = validate_data(self, X, dtype=np.float64, allow_nd=True)
        check_count(self.max_iter, "max_iter")
        check_amount(self.tol, "tol")
        shape = data.shape[1:] if self.sample_shape is None else tuple(self.sample_shape)
        data = _as_tensors(data, shape)
        ranks = self._reduced_modes(shape)
        self.mean_ = data.mean(axis=0)
        data = data - self.mean_

        factors = {mode: _mode_axes(data, mode, rank)[1] for mode, rank in ranks.items()}
        kept, self.n_iter_ = 0.0, 0
        for _ in range(self.max_iter):
            previous = kept
            for mode, rank in ranks.items():
                others = {other: factor for other, factor in factors.items() if other != mode}
                kept, factors[mode] = _mode_axes(_project(data, others), mode, rank)
            self.n_iter_ += 1
            if len(ranks) <= 1 or kept - previous <= self.tol * kept:
                break
        else:
            warn_unconverged(f"Multilinear PCA did not converge in {self.max_iter} passes. Raise max_iter.")

        self.factors_ = [factors[m] if m in factors else np.eye(size) for m, size in enumerate(shape)]
        self.explained_variance_ = np.mean(_project(data, factors) ** 2, axis=0)
        self._n_features_out = self.explained_variance_.size
        return self

    @property
    def components_(self) -> np.ndarray:
        return reduce(np.kron, self.factors_)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Project X to (n_samples, *ranks), or to (n_samples, prod(ranks)) if its rows are flat."""
        check_is_fitted(self)
        data = validate_data(self, X, dtype=np.float64, allow_nd=True, reset=False)
        cores = _project(_as_tensors(data, self.mean_.shape) - self.mean_, dict(enumerate(self.factors_)))
        return cores.reshape(len(data), -1) if data.ndim == 2 else cores

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The samples that the output of `transform` stands for."""
        check_is_fitted(self)
        cores = check_array(X, allow_nd=True)
        transposed = {mode: factor.T for mode, factor in enumerate(self.factors_)}
        samples = _project(_as_tensors(cores, self.explained_variance_.shape), transposed) + self.mean_
        return samples.reshape(len(cores), -1) if cores.ndim == 2 else samples

    def _reduced_modes(self, shape: tuple[int, ...]) -> dict[int, int]:
        ranks = [self.ranks] * len(shape) if np.ndim(self.ranks) == 0 else list(self.ranks)  # type: ignore
        if len(ranks) != len(shape):
            raise ValueError(
                f"ranks has {len(ranks)} entries but each sample has shape {shape}. "
                "Give one rank per mode, and sample_shape if the rows are flat."
            )
        return {
            mode: check_size(rank, f"ranks[{mode}]", shape[mode], "the mode's size")
            for mode, rank in enumerate(ranks)
            if rank is not None
        }


def _as_tensors(X: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if X.shape[1:] not in (shape, (prod(shape),)):
        raise ValueError(f"Each sample must have shape {shape} or be a row of that size, not {X.shape[1:]}.")
    return X.reshape(len(X), *shape)


def _project(tensors: np.ndarray, factors: dict[int, np.ndarray]) -> np.ndarray:
    """Multiply each listed mode of (n_samples, ...) by its factor (new size, size)."""
    for mode, factor in factors.items():
        before, after = tensors.shape[: mode + 1], tensors.shape[mode + 2 :]
        # Both forms read the array in place; moving the mode to the end would copy it.
        if after:
            product = factor @ tensors.reshape(prod(before), -1, prod(after))
        else:
            product = tensors.reshape(prod(before), -1) @ factor.T
        tensors = product.reshape(*before, len(factor), *after)
    return tensors


def _mode_axes(tensors: np.ndarray, mode: int, rank: int) -> tuple[float, np.ndarray]:
    """The energy that the best `rank` axes of one mode keep, and those axes."""
    fibres = np.moveaxis(tensors, mode + 1, -1).reshape(-1, tensors.shape[mode + 1])
    variances, axes = principal_axes(fibres, rank)
    return variances.sum() * len(fibres), axes
