import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA

from retina.core.decompositions import latent
from retina.core.decompositions.probabilistic_pca import ProbabilisticPCA


def planted(n_samples, n_features, rank, noise, missing, seed=0):
    rng = np.random.default_rng(seed)
    clean = rng.normal(size=(n_samples, rank)) @ rng.normal(size=(rank, n_features)) + 5
    X = clean + noise * rng.normal(size=clean.shape)
    X[1:][rng.random(X[1:].shape) < missing] = np.nan
    return X, clean


def log_likelihood(X, loadings, mean, noise):
    covariance = loadings.T @ loadings + noise * np.eye(X.shape[1])
    seen = ~np.isnan(X)
    return sum(
        multivariate_normal.logpdf(X[(seen == s).all(axis=1)][:, s], mean[s], covariance[np.ix_(s, s)]).sum()
        for s in np.unique(seen, axis=0)
        if s.any()
    )


def test_complete_data_gives_scikit_learns_closed_form():
    X, _ = planted(80, 7, 3, noise=0.5, missing=0)
    ours, theirs = ProbabilisticPCA(3).fit(X), PCA(3).fit(X)
    assert_allclose(ours.components_, theirs.components_, atol=1e-8)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_ * 79 / 80)
    assert_allclose(ours.noise_variance_, theirs.noise_variance_ * 79 / 80)
    assert_allclose(ours.transform(X), (X - ours.mean_) @ ours.projection_.T, atol=1e-10)


def test_missing_data_fit_is_the_maximum_that_a_general_optimiser_finds():
    X, _ = planted(60, 3, 1, noise=0.5, missing=0.25)
    model = ProbabilisticPCA(1, tol=1e-12).fit(X)
    best = minimize(lambda p: -log_likelihood(X, p[None, :3], p[3:6], np.exp(p[6])), [1, 1, 1, 5, 5, 5, 0])
    assert model.score_samples(X).sum() == pytest.approx(-best.fun, abs=1e-5)
    assert_allclose(model.mean_, best.x[3:6], atol=1e-3)


@given(st.integers(0, 1000), st.integers(1, 4), st.floats(0, 0.6))
def test_likelihood_never_falls(seed, rank, missing):
    X, _ = planted(40, 8, 2, noise=0.3, missing=missing, seed=seed)
    assert np.diff(ProbabilisticPCA(rank, tol=1e-4).fit(X).log_likelihoods_).min() > -1e-9


@pytest.mark.parametrize("shape", [(100, 30), (25, 200)])
def test_noise_free_matrix_is_completed(shape):
    X, clean = planted(*shape, 3, noise=0, missing=0.3)
    assert_allclose(ProbabilisticPCA(3).fit(X).impute(X), clean, atol=1e-4)


def test_blocks_do_not_change_the_fit(monkeypatch):
    X, _ = planted(50, 6, 2, noise=0.3, missing=0.2)
    whole = ProbabilisticPCA(2).fit_transform(X)
    monkeypatch.setattr(latent, "_BLOCK_ROWS", 4)
    assert_allclose(ProbabilisticPCA(2).fit_transform(X), whole, atol=1e-9)


def test_a_single_incomplete_row_is_scored_on_what_it_has():
    X, _ = planted(40, 6, 2, noise=0.3, missing=0)
    X[7, :2] = np.nan
    model = ProbabilisticPCA(2).fit(X)
    expected = log_likelihood(X, model.loadings_, model.mean_, model.noise_variance_)
    assert model.score_samples(X).sum() == pytest.approx(expected)


def test_empty_row_gets_the_mean_and_empty_column_is_named():
    X, _ = planted(30, 5, 2, noise=0.3, missing=0.1)
    X[3] = np.nan
    model = ProbabilisticPCA(2).fit(X)
    assert_allclose(model.impute(X)[3], model.mean_)
    X[:, 4] = np.nan
    with pytest.raises(ValueError, match=r"Columns \[4\]"):
        model.fit(X)
