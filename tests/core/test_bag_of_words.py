import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from retina.core import AssignmentCoder, KMeans, hard_assign, pool, soft_assign
from retina.core.coders.shortlist import UNSETTLED


@given(st.integers(1, 20), st.integers(1, 150), st.sampled_from([(np.float64, 1e6), (np.float32, 100)]))
def test_hard_assignment_finds_the_nearest_word_even_far_from_the_origin(n_features, n_words, kind):
    values = (np.random.default_rng(0).normal(size=(100 + n_words, n_features)) + kind[1]).astype(kind[0])
    X, words = np.split(values, [100])
    codes, distances = hard_assign(X, words), cdist(X, words, "sqeuclidean")
    assert_array_equal(codes.data, np.ones(100))
    assert_allclose(distances[np.arange(100), codes.indices], distances.min(axis=1), atol=2e-4)


def near_a_subspace(seed, count):
    return (np.random.default_rng(seed).normal(size=(count, 90)) * 0.88 ** np.arange(90)).astype(np.float32)


def by_full_search(X, words):
    """Few signals to a coder never get a shortlist."""
    return np.concatenate([hard_assign(part, words).indices for part in np.array_split(X, 2)])


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1), (1, 1000), (1e-21, 0), (1e12, 0)])
def test_a_shortlist_gives_the_words_of_the_full_search_even_at_ties(scale, offset):
    words, X = near_a_subspace(0, 450), near_a_subspace(1, 6000)
    words[400:] = words[:50]
    X[:400] = (words[:400] + words[cdist(words[:400], words[:400]).argsort()[:, 1]]) / 2
    X[400:800] += np.random.default_rng(2).normal(size=(400, 90)) * np.linspace(0, 1, 400)[:, None]
    words, X = (values * np.float32(scale) + np.float32(offset) for values in (words, X))
    assert_array_equal(hard_assign(X, words, n_jobs=1).indices, by_full_search(X, words))


def test_a_shortlist_settles_most_signals_and_refuses_what_is_not_finite():
    coder, X = AssignmentCoder(near_a_subspace(0, 450)), near_a_subspace(1, 6000)
    assert np.mean(coder._shortlist.nearest(X) == UNSETTLED) < 0.05
    for bad in (np.nan, np.inf):
        X[5500, 80] = bad
        with pytest.raises(ValueError, match="X contains NaN"):
            coder(X)


@pytest.mark.parametrize("n_neighbors", [3, 100])
def test_soft_assignment_is_a_gaussian_over_the_nearest_words(n_neighbors):
    X, words = np.split(np.random.default_rng(0).normal(size=(70, 6)), [50])
    distances = cdist(X, words, "sqeuclidean")
    weights = np.exp(-distances / (2 * 0.8**2)) * (distances.argsort().argsort() < n_neighbors)
    expected = weights / weights.sum(axis=1, keepdims=True)
    assert_allclose(soft_assign(X, words, n_neighbors, sigma=0.8).toarray(), expected)


def test_default_softness_follows_the_scale_of_the_words():
    X, words = np.split(np.random.default_rng(0).normal(size=(70, 6)), [50])
    assert_allclose(soft_assign(1e4 * X, 1e4 * words).toarray(), soft_assign(X, words).toarray())


def test_kmeans_is_as_good_as_scikit_learns():
    X = make_blobs(3000, 10, centers=60, random_state=0)[0]
    ours = KMeans(60, random_state=0).fit(X)
    error = ((X - ours.inverse_transform(ours.transform(X))) ** 2).sum()
    inertias = [cluster.KMeans(60, random_state=seed).fit(X).inertia_ for seed in range(3)]
    assert error < 1.1 * max(inertias)
    assert (np.diff(ours.error_) <= 1e-12).all()


def test_kmeans_copes_with_fewer_distinct_signals_than_words():
    X = np.repeat(np.eye(3), 5, axis=0)
    model = KMeans(5, random_state=0).fit(X)
    assert_allclose(model.inverse_transform(model.transform(X)), X)
    with pytest.raises(ValueError, match="too few"):
        KMeans(16).fit(X)


def test_kmeans_says_when_it_has_not_converged():
    with pytest.warns(ConvergenceWarning):
        KMeans(20, max_iter=2, random_state=0).fit(np.random.default_rng(0).normal(size=(500, 5)))


DEFINITIONS = {
    "max": lambda codes: np.abs(codes).max(axis=0, initial=0),
    "average": lambda codes: codes.sum(axis=0) / max(len(codes), 1),
    "mean_absolute": lambda codes: np.abs(codes).sum(axis=0) / max(len(codes), 1),
}


@given(st.sampled_from(list(DEFINITIONS)), st.integers(0, 40), st.booleans())
def test_pooling_equals_its_dense_definition_in_every_region(method, n, split_signs):
    random = np.random.default_rng(n)
    codes = random.normal(size=(n, 7)) * (random.random((n, 7)) < 0.3)
    x, y = random.random((2, n))
    inner = np.hypot(x - 0.5, y - 0.5) < 0.5 / np.sqrt(2)
    quarters = [((y >= 0.5) == low) & ((x >= 0.5) == right) for low in (0, 1) for right in (0, 1)]
    parts = np.hstack([codes.clip(0), (-codes).clip(0)]) if split_signs else codes
    expected = [DEFINITIONS[method](parts[region]) for region in [slice(None), *quarters, inner, ~inner]]
    pooled = pool(
        sparse.csr_array(codes), method, positions=np.c_[x, y], split_signs=split_signs, pyramid=2, rings=2
    )
    assert_allclose(pooled, np.concatenate(expected), atol=1e-12)


def test_pooling_never_makes_the_codes_dense():
    assert_array_equal(pool(sparse.eye_array(1_000_000, format="csr")), np.ones(1_000_000))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "median"}, "one of max"),
        ({"pyramid": 2}, "needs positions"),
        ({"rings": 2, "positions": [[0, 0], [300, 20]]}, "fractions"),
        ({"pyramid": 30}, "at most"),
    ],
)
def test_bad_pooling_options_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        pool(np.eye(2), **options)
