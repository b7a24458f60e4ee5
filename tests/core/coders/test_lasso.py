import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

from retina.core import haar_dictionary, lasso

pytestmark = pytest.mark.filterwarnings("error")


def problem(n_features=16, n_atoms=40, offset=0.0):
    values = np.random.default_rng(0).normal(size=(30 + n_atoms, n_features)) + offset
    return np.split(values / np.linalg.norm(values, axis=1).mean(), [30])


def assert_optimal(X, atoms, codes, alpha, positive=False, atol=1e-8):
    codes = codes.toarray().astype(float)
    correlations = (X - codes @ atoms) @ atoms.T
    assert ((correlations if positive else np.abs(correlations)) <= alpha + atol).all()
    assert_allclose(correlations[codes != 0], (alpha * np.sign(codes))[codes != 0], atol=atol)
    assert not positive or codes.min() >= 0


@pytest.mark.parametrize("positive", [False, True])
def test_equals_coordinate_descent(positive):
    X, atoms = problem()
    oracle = Lasso(0.05 / 16, fit_intercept=False, positive=positive, tol=1e-12, max_iter=100_000)
    assert_allclose(
        lasso(X, atoms, 0.05, positive=positive).toarray(), oracle.fit(atoms.T, X.T).coef_, atol=1e-6
    )


@given(
    st.integers(1, 30),
    st.integers(1, 150),
    st.sampled_from([0, 1e-3, 0.05, 0.5]),
    st.booleans(),
    st.integers(0, 3),
)
def test_optimality_conditions_hold(n_features, n_atoms, alpha, positive, offset):
    X, atoms = problem(n_features, n_atoms, offset)
    assert_optimal(X, atoms, lasso(X, atoms, alpha, positive=positive), alpha, positive)
    alpha = max(alpha, 1e-3)
    single = lasso(X.astype(np.float32), atoms, alpha, positive=positive)
    assert_optimal(X, atoms, single, alpha, positive, atol=3e-4)


@pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 1e-4), (np.float64, 1e-8)])
@pytest.mark.parametrize("alpha", [0.01, 0.5])
def test_exact_ties_are_resolved(dtype, atol, alpha):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (300, 16)).astype(dtype)
    for atoms in haar_dictionary((4, 4), shifts=True), random.integers(-1, 2, (60, 16)):
        assert_optimal(X, atoms, lasso(X, atoms, alpha), alpha, atol=atol)


def test_basis_pursuit_denoising_is_the_lasso_whose_error_is_the_target():
    X, atoms = problem()
    codes = lasso(X, atoms, tol=0.1)
    residuals = X - codes @ atoms
    assert_allclose((residuals**2).sum(axis=1), 0.1)
    assert_optimal(X, atoms, codes, np.abs(residuals @ atoms.T).max(axis=1, keepdims=True))
    assert lasso(X, atoms, tol=100).nnz == 0


def test_basis_pursuit_recovers_a_sparse_code_exactly():
    atoms = problem(30, 60)[1]
    code = np.zeros((1, 60))
    code[0, [3, 17, 40]] = 1, -2, 0.5
    assert_allclose(lasso(code @ atoms, atoms, tol=0).toarray(), code, atol=1e-6)


def test_a_penalty_or_a_target_is_needed():
    with pytest.raises(ValueError, match="needs alpha"):
        lasso(*problem())
