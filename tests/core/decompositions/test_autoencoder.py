import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.decomposition import PCA

from retina.core.decompositions.autoencoder import Autoencoder
from retina.core.decompositions.autoencoder_layers import ACTIVATIONS, encode
from retina.core.decompositions.autoencoder_loss import SMOOTHING, LayerLoss

PENALTIES = ["sparsity", "contraction", "class_sparsity"]


def correlated(n_samples=200):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_samples, 6)) * [5, 4, 3, 1, 0.5, 0.2] @ np.linalg.qr(rng.random((6, 6)))[0] + 7


def small_layer(activation, **penalties):
    rng = np.random.default_rng(0)
    classes = np.eye(2)[[0, 0, 1, 1, 1, 1, 1]]
    loss = LayerLoss(*rng.normal(size=(2, 7, 4)), ACTIVATIONS[activation], classes=classes, **penalties)
    return loss, rng.normal(size=3 * 4 + 3 + 4) / 2


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("penalties", [[], *([name] for name in PENALTIES), PENALTIES])
def test_gradient_equals_finite_differences(activation, penalties):
    loss, point = small_layer(activation, **dict.fromkeys(penalties, 0.7))
    assert_allclose(loss(point)[1], approx_fprime(point, lambda p: loss(p)[0]), atol=1e-5)


def test_loss_is_the_stated_objective():
    loss, point = small_layer("tanh", sparsity=0.2, contraction=0.3, class_sparsity=0.4)
    W, b, c = loss.unpack(point)
    drive = loss.inputs @ W.T + b
    jacobians = np.array([approx_fprime(x, lambda x: np.tanh(W @ x + b)) for x in loss.inputs])
    groups = sum(np.sqrt(len(a)) * np.linalg.norm(a, axis=0).sum() for a in (drive[:2], drive[2:]))
    error = np.sum((loss.targets - np.tanh(drive) @ W - c) ** 2)
    expected = (error + 0.2 * abs(drive).sum() + 0.3 * np.sum(jacobians**2) / 4 + 0.4 * groups) / 7
    assert loss(point)[0] == pytest.approx(expected, abs=(0.2 + 0.4) * 3 * SMOOTHING)


@pytest.mark.parametrize(
    ("option", "ridge", "atol"),
    [({}, 0, 1e-6), ({"contraction": 0.6}, 0.6, 1e-4), ({"noise": 0.8}, 0.64, 0.05)],
)
def test_linear_case_is_shrunken_pca(option, ridge, atol):
    X = correlated(3000)
    pca = PCA().fit(X)
    variance, weight = pca.explained_variance_ratio_[:3], ridge / 6
    gain = variance / (variance + weight) if "noise" in option else 1 - weight / (2 * variance)
    model = Autoencoder(3, activation="linear", tol=1e-13, random_state=0, **option).fit(X)
    expected = pca.components_[:3].T * gain @ pca.components_[:3]
    assert_allclose(model.weights_[0].T @ model.decoder_weights_[0], expected, atol=atol)


def test_sparsity_finds_planted_sparse_directions():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(8, 4)))[0].T
    X = (rng.random((500, 4)) < 0.2) * rng.normal(size=(500, 4)) @ axes
    weights = Autoencoder(4, activation="linear", sparsity=0.1, tol=1e-8, random_state=0).fit(X).weights_[0]
    assert (abs(weights @ axes.T).max(axis=1) / np.linalg.norm(weights, axis=1)).min() > 0.99


def test_class_sparsity_gives_each_class_its_own_units():
    rng = np.random.default_rng(0)
    y = np.repeat(["a", "b"], 100)
    X = (rng.normal(size=(200, 4)) * np.repeat([[1, 1, 0, 0], [0, 0, 1, 1]], 100, axis=0)) @ np.linalg.qr(
        rng.normal(size=(4, 4))
    )[0]
    codes = Autoencoder(4, activation="linear", class_sparsity=0.1, random_state=0).fit_transform(X, y)
    in_a, in_b = codes[:100].std(axis=0) > 0.03, codes[100:].std(axis=0) > 0.03
    assert in_a.sum() == 2 and (in_a != in_b).all()
    with pytest.raises(ValueError, match="requires y"):
        Autoencoder(class_sparsity=0.1).fit(X)


def test_stack_is_layers_trained_in_turn_and_plain_arrays_reproduce_it():
    X, random = correlated(), np.random.RandomState(0)
    first = Autoencoder(5, random_state=random).fit_transform(X)
    second = Autoencoder(3, random_state=random).fit_transform(first)
    stack = Autoencoder((5, 3), random_state=0).fit(X)
    assert_allclose(encode(X, stack.weights_, stack.biases_, "tanh"), second)
    assert np.mean((stack.inverse_transform(second) - X) ** 2) < 0.1 * X.var(axis=0).mean()


def test_codes_do_not_depend_on_the_unit():
    model = Autoencoder(3, sparsity=0.05, random_state=0)
    assert_allclose(model.fit_transform(correlated() / 2**20), model.fit_transform(correlated()), atol=1e-6)
