import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, linalg
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from retina.core import KSVD, MOD, KMeans, MiniBatchKSVD, dct_dictionary, haar_dictionary, omp

LEARNERS = [KSVD(), KSVD(exact=True), MOD(), MiniBatchKSVD()]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def configured(learner, n_components, **options):
    return clone(learner).set_params(n_components=n_components, random_state=0, **options)


def planted(seed=0):
    """Aharon's test: 1500 signals of 3 among 50 atoms in 20 dimensions, at 20 dB."""
    random = np.random.default_rng(seed)
    atoms = unit(random.normal(size=(50, 20)))
    X = (random.normal(size=(1500, 50)) * (random.random((1500, 50)).argsort() < 3)) @ atoms
    return X + random.normal(size=X.shape) * X.std() / 10, atoms


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_planted_dictionary_is_recovered(learner):
    X, atoms = planted()
    model = configured(learner, 50, n_nonzero_coefs=3, max_iter=60).fit(X)
    assert (np.abs(atoms @ model.components_.T).max(axis=1) > 0.99).sum() >= 44
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    assert len(model.error_) == 60 and model.error_[-1] < 0.5 * model.error_[0]


@pytest.mark.parametrize(("learner", "name"), [(KSVD(), "aksvd"), (KSVD(exact=True), "ksvd")])
def test_passes_without_relaxation_equal_dictlearns(learner, name):
    dictlearn = pytest.importorskip("dictlearn")
    X = planted()[0][:400]
    options = {"n_nonzero_coefs": 3, "max_iter": 3, "dict_init": unit(X[:30])}
    expected = dictlearn.DictionaryLearning(30, fit_algorithm=name, **options).fit(X)
    model = configured(learner, 30, relaxation=1, **options).fit(X)
    assert_allclose(np.abs((model.components_ * expected.components_).sum(axis=1)), 1)
    assert_allclose(model.error_, expected.error_)


def test_a_pass_of_mod_is_least_squares():
    X = planted()[0]
    expected = np.linalg.lstsq(omp(X, unit(X[:30]), 3).toarray(), X)[0]
    assert_allclose(MOD(30, 3, max_iter=1, dict_init=X[:30]).fit(X).components_, unit(expected), atol=1e-5)


@pytest.mark.parametrize("learner", [KSVD(), MOD()], ids=repr)
def test_dead_and_duplicate_atoms_are_replaced(learner):
    X, atoms = planted()
    start = np.vstack([atoms[:20], atoms[:5], np.zeros((5, 20))])
    found = configured(learner, 30, n_nonzero_coefs=3, max_iter=1, dict_init=start).fit(X).components_
    assert np.abs(found @ found.T - np.eye(30)).max() < 0.99


def test_atoms_that_are_alike_but_useful_are_kept():
    errors = KSVD(30, 1, max_iter=8, relaxation=1, random_state=0).fit(planted()[0] + 5).error_
    assert (np.diff(errors) < 0).all()


@pytest.mark.parametrize("learner", [*LEARNERS, KMeans(tol=None)], ids=repr)
def test_threads_and_the_scale_of_the_data_do_not_change_the_atoms(learner):
    X = np.tile(planted()[0], (3, 1)).astype(np.float32)
    expected = configured(learner, 20, max_iter=2, n_jobs=1).fit(X).components_
    assert_array_equal(configured(learner, 20, max_iter=2, n_jobs=3).fit(X).components_, expected)
    for scale in 2.0**-80, 2.0**80:
        found = configured(learner, 20, max_iter=2).fit(X * scale).components_
        assert_allclose(unit(found.astype(float)), unit(expected), atol=1e-4)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
@pytest.mark.parametrize("X", [np.zeros((9, 4)), np.ones((9, 4)), np.eye(4)[:2]], ids=["zero", "same", "few"])
def test_degenerate_signals_still_give_unit_atoms_that_code_them(learner, X):
    model = configured(learner, 6, n_nonzero_coefs=10).fit(X)
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-9)


def test_learning_to_an_error_target_meets_it():
    X = planted()[0]
    model = KSVD(50, coding_tol=0.1, max_iter=3, random_state=0).fit(X)
    assert ((X - model.inverse_transform(model.transform(X))) ** 2).sum(axis=1).max() <= 0.1


def test_a_tolerance_stops_learning_or_warns():
    X = planted()[0]
    assert KSVD(50, 3, max_iter=100, tol=0.01, random_state=0).fit(X).n_iter_ < 100
    with pytest.warns(ConvergenceWarning):
        KSVD(50, 3, max_iter=2, tol=0.01, random_state=0).fit(X)


@pytest.mark.parametrize("learner", [*LEARNERS, KMeans(3, tol=None)], ids=repr)
def test_scikit_learns_conventions(learner):
    check_estimator(clone(learner).set_params(max_iter=3), on_skip=None)


def test_the_complete_dct_is_scipys():
    patch = np.random.default_rng(0).normal(size=(4, 5, 3))
    assert_allclose(dct_dictionary(patch.shape) @ patch.ravel(), fft.dctn(patch, norm="ortho").ravel())


@pytest.mark.parametrize("n_atoms", [1, 10, 100, 256])
def test_a_dct_of_any_size_has_distinct_unit_atoms_of_full_rank(n_atoms):
    atoms = dct_dictionary((8, 8), n_atoms)
    assert atoms.shape == (n_atoms, 64) and np.linalg.matrix_rank(atoms) == min(n_atoms, 64)
    assert np.abs(atoms @ atoms.T - np.eye(n_atoms)).max() < 0.999
    assert_allclose(atoms[0], 1 / 8)


def test_haar_wavelets():
    expected = unit(np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 0, 0], [0, 0, 1, -1]]))
    assert_allclose(haar_dictionary(4), expected)
    assert_allclose(linalg.svdvals(haar_dictionary((6, 5, 3))), np.ones(90))
    assert haar_dictionary(8, shifts=True).shape == (1 + 1 + 5 + 7, 8)
