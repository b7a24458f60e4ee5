"""What the PCA variants, the unmixing and the autoencoder must all do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from retina.core.decompositions.autoencoder import Autoencoder
from retina.core.decompositions.multilinear_pca import MultilinearPCA
from retina.core.decompositions.probabilistic_pca import ProbabilisticPCA
from retina.core.decompositions.robust_pca import RobustPCA
from retina.core.decompositions.unmixing import RobustUnmixing

X = np.random.default_rng(0).normal(size=(30, 6))


def name(estimator):
    return type(estimator).__name__


@pytest.fixture(
    params=[
        ProbabilisticPCA(3),
        MultilinearPCA((1, 2), sample_shape=(2, 3)),
        RobustPCA(3),
        RobustUnmixing(3, random_state=0),
        Autoencoder(3, noise=0.1, sparsity=0.01, random_state=0),
    ],
    ids=name,
)
def estimator(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "default",
    [
        ProbabilisticPCA(),
        MultilinearPCA(),
        RobustPCA(),
        RobustUnmixing(),
        Autoencoder(),
        Autoencoder((3, 2), noise=0.1, sparsity=0.01, contraction=0.1, class_sparsity=0.01, max_iter=10),
    ],
    ids=name,
)
def test_follows_scikit_learns_conventions(default):
    check_estimator(default)


def test_warns_when_iterations_run_out(estimator):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        estimator.set_params(max_iter=1).fit(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data",
    [np.zeros((9, 6)), np.ones((9, 6)), X[:1], X[[0, 0, 1, 1]]],
    ids=["zero", "flat", "one", "repeats"],
)
def test_degenerate_data_is_reproduced(estimator, data):
    if isinstance(estimator, MultilinearPCA):
        estimator.set_params(ranks=2)
    if isinstance(estimator, RobustPCA):
        estimator.set_params(alpha=2)  # so few rows would otherwise all count as errors
    assert_allclose(estimator.inverse_transform(estimator.fit_transform(data)), data, atol=0.1)


def test_memory_layout_does_not_matter_and_input_is_kept(estimator):
    strided = np.asfortranarray(np.repeat(X, 2, axis=1))[:, ::2]
    strided.flags.writeable = False
    writable = X.copy()
    assert_allclose(estimator.fit_transform(strided), estimator.fit_transform(writable), atol=1e-6)
    assert_array_equal(writable, X)


@pytest.mark.parametrize("setting", [{"max_iter": 0}, {"tol": np.nan}, {"n_components": 2.5}])
def test_bad_setting_is_named(estimator, setting):
    [(key, value)] = setting.items()
    key = key if key in estimator.get_params() else "ranks"
    with pytest.raises(ValueError, match=key):
        estimator.set_params(**{key: value}).fit(X)


@pytest.mark.parametrize("too_many", [ProbabilisticPCA(7), RobustPCA(7)], ids=name)
def test_more_axes_than_features_are_refused(too_many):
    with pytest.raises(ValueError, match="n_features=6"):
        too_many.fit(X)


@pytest.mark.parametrize("unit", [2.0**-80, 2.0**70])
def test_float32_whose_squares_are_out_of_range_gives_the_same_fit(estimator, unit):
    def fitted(data):
        return estimator.inverse_transform(estimator.fit_transform(data.astype(np.float32)))

    assert_allclose(fitted(X * unit) / unit, fitted(X), atol=1e-3)
