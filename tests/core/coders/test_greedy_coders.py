import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import orthogonal_mp

from retina.core import OMPCoder, masked_omp, matching_pursuit, omp


def problem(n=40, n_features=24, n_atoms=70, seed=0):
    random = np.random.default_rng(seed)
    atoms = random.normal(size=(n_atoms, n_features))
    return random.normal(size=(n, n_features)), atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def squared_errors(X, codes, atoms):
    return ((X - codes @ atoms) ** 2).sum(axis=1)


@given(st.integers(2, 110), st.integers(12, 33), st.integers(12, 200), st.integers(1, 9))
def test_omp_equals_scikit_learn_in_any_shape(n, n_features, n_atoms, nonzeros):
    X, atoms = problem(n, n_features, n_atoms)
    expected = orthogonal_mp(atoms.T, X.T, n_nonzero_coefs=nonzeros).T
    codes = omp(X, atoms, nonzeros)
    assert codes.format == "csr" and codes.has_canonical_format
    assert_allclose(codes.toarray(), expected, atol=1e-9)
    single = omp(X.astype(np.float32), atoms, nonzeros)
    assert single.dtype == np.float32
    assert_allclose(single.toarray(), expected, atol=1e-3)


def test_omp_by_error_equals_scikit_learn():
    X, atoms = problem()
    assert_allclose(omp(X, atoms, tol=3.0).toarray(), orthogonal_mp(atoms.T, X.T, tol=3.0).T, atol=1e-9)


def test_whichever_of_count_and_error_comes_first_stops_omp():
    X, atoms = problem()
    by_error = np.diff(omp(X, atoms, tol=8.0).indptr)
    assert by_error.min() < 4 < by_error.max()
    assert_array_equal(np.diff(omp(X, atoms, 4, tol=8.0).indptr), np.minimum(by_error, 4))


@pytest.mark.parametrize("coder", [omp, matching_pursuit])
def test_a_signal_already_within_the_error_takes_no_atom(coder):
    X, atoms = problem()
    assert coder(X, atoms, tol=1000.0).nnz == 0


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_faint_and_strong_signals_are_coded_alike(scale):
    X, atoms = problem()
    scaled = omp((X * scale).astype(np.float32), atoms, 5).toarray() / scale
    assert_allclose(scaled, omp(X, atoms, 5).toarray(), atol=1e-4)


@pytest.mark.parametrize("coder", [omp, matching_pursuit])
def test_atoms_are_compared_by_direction(coder):
    X, atoms = problem()
    lengths = np.geomspace(1e-3, 1e3, len(atoms))
    assert_allclose(coder(X, atoms * lengths[:, None], 5).toarray() * lengths, coder(X, atoms, 5).toarray())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_omp_stops_when_nothing_is_left_to_explain(dtype):
    X, atoms = problem(n_atoms=6)
    codes = omp(X.astype(dtype), np.vstack([atoms, -atoms, atoms[:1] + atoms[1:2]]), 100)
    assert np.diff(codes.indptr).max() == 6
    assert omp(3 * atoms.astype(dtype), atoms, 4).nnz == 6


def test_a_code_depends_neither_on_threads_nor_on_other_signals():
    X, atoms = problem(n=2000)
    coder = OMPCoder(atoms.astype(np.float32), 5)
    whole = coder(X).toarray()
    assert_array_equal(coder(X, n_jobs=3).toarray(), whole)
    assert_array_equal(coder(X[7::13]).toarray(), whole[7::13])


def test_matching_pursuit_follows_its_definition():
    X, atoms = problem()
    expected = np.zeros((len(X), len(atoms)))
    for signal, code in zip(X, expected, strict=True):
        for _ in range(30):
            correlations = atoms @ (signal - code @ atoms)
            best = np.abs(correlations).argmax()
            code[best] += correlations[best]
    assert_allclose(matching_pursuit(X, atoms, 30).toarray(), expected, atol=1e-10)


def test_matching_pursuit_reaches_the_error_or_says_so():
    X, atoms = problem()
    assert squared_errors(X, matching_pursuit(X, atoms, tol=0.01), atoms).max() <= 0.01
    with pytest.warns(ConvergenceWarning):
        matching_pursuit([[0.0, 1.0]], [[1.0, 0.0], [1.0, 0.01]], tol=0.01)


@pytest.mark.parametrize("stop", [{"n_nonzero_coefs": 5}, {"tol": 0.5}])
def test_masked_omp_is_omp_on_the_observed_entries(stop):
    X, atoms = problem()
    observed = np.random.default_rng(1).random(X.shape) < 0.6
    codes = masked_omp(np.where(observed, X, np.nan), observed, 2 * atoms, **stop).toarray()
    for signal, seen, code in zip(X, observed, codes, strict=True):
        lengths = np.linalg.norm(2 * atoms[:, seen], axis=1)
        expected = orthogonal_mp(2 * atoms[:, seen].T / lengths, signal[seen], **stop) / lengths
        assert_allclose(code, expected, atol=1e-9)


def test_masked_omp_takes_no_more_atoms_than_entries_were_seen():
    X, atoms = problem(n=4)
    observed = np.arange(X.shape[1]) < np.arange(4)[:, None]
    assert_array_equal(np.diff(masked_omp(X, observed, atoms, 10).indptr), [0, 1, 2, 3])
    with pytest.raises(ValueError, match="observed must be"):
        masked_omp(X, observed.T, atoms, 2)
