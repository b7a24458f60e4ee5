import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, orthogonal_mp
from sklearn.utils.estimator_checks import check_estimator

from retina.core import DKSVD, FDDL, SRC, ClassDictionaries, class_scores

CLASSIFIERS = [
    SRC(),
    SRC(4),
    DKSVD(15, 3, random_state=0),
    ClassDictionaries(4, random_state=0),
    ClassDictionaries(4, incoherence=0.1, random_state=0),
    FDDL(4, random_state=0),
]


def subspaces():
    """Unit signals in three unequal classes, each near its own three dimensions; training, then test."""
    random = np.random.default_rng(0)
    y = random.choice(3, 240, p=[0.5, 0.3, 0.2])
    X = np.einsum("ij,ijk->ik", random.normal(size=(240, 3)) + 1.5, random.normal(size=(3, 3, 20))[y])
    X += 0.3 * random.normal(size=X.shape)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X[:160], y[:160], X[160:], y[160:]


X, Y, X_TEST, Y_TEST = subspaces()


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_planted_subspaces_are_told_apart_from_plain_arrays(classifier):
    names = np.array(["a", "b", "c"])
    model = clone(classifier).fit(1000 * X, names[Y])
    assert model.score(X_TEST, names[Y_TEST]) >= 0.95
    arrays = model.scoring_arrays()
    assert all(array.dtype.kind in "if" for array in arrays.values())
    assert_allclose(class_scores(X_TEST / 50, **arrays), model.decision_function(X_TEST), atol=1e-5)
    assert np.isfinite(model.decision_function(0 * X_TEST)).all()


@pytest.mark.parametrize("nonzeros", [None, 4])
def test_src_scores_are_the_residuals_of_scikit_learns_codes(nonzeros):
    signals = X_TEST[:10]
    if nonzeros:
        codes = orthogonal_mp(X.T, signals.T, n_nonzero_coefs=nonzeros).T
    else:
        codes = Lasso(0.05 / 20, fit_intercept=False, tol=1e-10, max_iter=100_000).fit(X.T, signals.T).coef_
    expected = [-((signals - (codes * (label == Y)) @ X) ** 2).sum(axis=1) for label in range(3)]
    assert_allclose(SRC(nonzeros, alpha=0.05).fit(X, Y).decision_function(signals).T, expected, atol=1e-4)


def test_dksvd_reproduces_the_labels_and_matches_dictlearn():
    peers = pytest.importorskip("dictlearn.classification")
    model = DKSVD(15, 3, label_weight=4, random_state=0).fit(X, Y)
    assert np.median(np.abs(model.decision_function(X) - np.eye(3)[Y])[np.arange(len(Y)), Y]) < 0.15
    peer = peers.DDLClassifier(15, alpha=4, n_nonzero_coefs=3, init_method="trained", random_state=0)
    assert model.score(X_TEST, Y_TEST) >= peer.fit(X, Y).score(X_TEST, Y_TEST) - 0.02


@pytest.mark.parametrize("incoherence", [0, 0.2])
def test_class_dictionaries_descend_to_a_stationary_point(incoherence):
    model = ClassDictionaries(3, incoherence=incoherence, max_iter=400, tol=None, random_state=0).fit(X, Y)
    assert np.diff(model.objective_).max() < 1e-9
    for label in range(3):
        own, others = (model.components_[(model.atom_classes_ == label) == side] for side in (True, False))
        codes = Lasso(0.05 / 20, fit_intercept=False, tol=1e-10).fit(own.T, X[label == Y].T).coef_
        gradient = codes.T @ (codes @ own - X[label == Y]) + 2 * incoherence * own @ others.T @ others
        assert_allclose(gradient, (gradient * own).sum(axis=1, keepdims=True) * own, atol=5e-3)


def fddl_objective(codes, atoms, owners, alpha, fisher):
    """Term by term, as published."""
    fidelity = ((X - codes @ atoms) ** 2).sum()
    within = between = 0
    for label in range(3):
        part, members = codes[:, owners == label] @ atoms[owners == label], label == Y
        fidelity += ((X - part)[members] ** 2).sum() + (part[~members] ** 2).sum()
        within += ((codes[members] - codes[members].mean(axis=0)) ** 2).sum()
        between += members.sum() * ((codes[members].mean(axis=0) - codes.mean(axis=0)) ** 2).sum()
    return fidelity / 2 + alpha * np.abs(codes).sum() + fisher / 2 * (within - between + (codes**2).sum())


def test_fddl_minimises_the_published_objective():
    model = FDDL(3, alpha=0.02, fisher=0.1, max_iter=200, tol=None, random_state=0).fit(X, Y)
    codes, atoms, rest = model.codes_, model.components_, (model.atom_classes_, 0.02, 0.1)
    best = fddl_objective(codes, atoms, *rest)
    assert_allclose(model.objective_[-1], best)
    assert np.diff(model.objective_).max() < 1e-6
    random = np.random.default_rng(0)
    for _ in range(20):
        step, turn = 1e-3 * codes * random.normal(size=codes.shape), 1e-3 * random.normal(size=atoms.shape)
        for sign in 1, -1:
            turned = (atoms + sign * turn) / np.linalg.norm(atoms + sign * turn, axis=1, keepdims=True)
            assert fddl_objective(codes + sign * step, atoms, *rest) > best
            assert fddl_objective(codes, turned, *rest) > best


@pytest.mark.parametrize(
    "classifier", [ClassDictionaries(max_iter=2), FDDL(max_iter=2), DKSVD(max_iter=2)], ids=repr
)
def test_not_converging_is_reported(classifier):
    with pytest.warns(ConvergenceWarning):
        classifier.set_params(tol=1e-9).fit(X, Y)


@pytest.mark.parametrize("classifier", [SRC(alpha=1), ClassDictionaries(alpha=2), FDDL(alpha=1)], ids=repr)
def test_a_penalty_that_would_empty_every_code_is_refused(classifier):
    with pytest.raises(ValueError, match="alpha must be below 1"):
        classifier.fit(X, Y)


@pytest.mark.parametrize(
    "classifier",
    [
        SRC(),
        SRC(2),
        DKSVD(max_iter=2),
        ClassDictionaries(2, max_iter=2, tol=None),
        FDDL(2, max_iter=2, tol=None),
    ],
    ids=repr,
)
def test_scikit_learns_conventions(classifier):
    check_estimator(classifier, on_skip=None)
