import numpy as np
import pytest
from scipy.sparse import random_array
from scipy.special import softmax
from sklearn.svm import SVC

from retina.features.settings import RawSettings
from retina.model.classifier import fitting as classifier_fitting
from retina.model.classifier.fitting import fit_classifier
from retina.model.classifier.scoring import Classifier
from retina.model.classifier.settings import ClassifierSettings
from retina.model.dictionary.encoding import Reducer, make_coder, pooled
from retina.model.dictionary.evidence import Coded, shares
from retina.model.dictionary.reductions import fit_reduction
from retina.model.dictionary.settings import (
    CoderSettings,
    PoolingSettings,
    Reduction,
    ReductionSettings,
    Vocabulary,
    VocabularySettings,
)
from retina.model.dictionary.vocabularies import fit_vocabulary
from retina.model.method import Training
from retina.model.training.tuning import inner_folds

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
PATCH = RawSettings(patch_size=4)


def clouds(counts, seed, apart=3.0, n_features=12):
    labels = np.repeat(np.arange(len(counts)), counts)
    noise = np.random.default_rng(seed).normal(size=(len(labels), n_features))
    return noise + apart * np.eye(n_features)[labels], labels


def probabilities(train, labels, test, groups=None, **settings):
    classes = tuple("abc"[: labels.max() + 1])
    training = Training((), labels, classes, np.arange(len(labels)) if groups is None else groups, labels, 0)
    classifier = Classifier(fit_classifier(train, training, ClassifierSettings(**settings)), classes)
    return np.array([classifier.assess(vector).probabilities for vector in test])


@pytest.mark.parametrize("name", ["svm", "logistic", "src", "metaface", "incoherent", "fddl", "dksvd"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_classifier_separates_clouds(name, n_classes):
    (train, labels), (test, truth) = (clouds([20] * n_classes, seed, apart=6) for seed in (0, 1))
    found = probabilities(train, labels, test, classifier=name, class_atoms=2, c_values=[3])
    assert np.mean(found.argmax(axis=1) == truth) > 0.75


@pytest.mark.parametrize("most_for_gram", [4000, 0])
def test_probabilities_are_those_of_bayes_at_equal_prevalence(monkeypatch, most_for_gram):
    monkeypatch.setattr(classifier_fitting, "_MOST_FOR_GRAM", most_for_gram)
    train, labels = clouds([400, 100, 100], 0, apart=1.5, n_features=4)
    test, _ = clouds([50] * 3, 1, apart=1.5, n_features=4)
    assert np.abs(probabilities(train, labels, test) - softmax(1.5 * test[:, :3], axis=1)).mean() < 0.05


def test_the_gram_matrix_gives_the_ordinary_linear_svm():
    (train, labels), (test, _) = clouds([40, 20], 0, apart=1.5), clouds([20, 20], 1, apart=1.5)
    units = np.geomspace(1e-3, 1e3, 12)
    found = probabilities(train * units, labels, test * units, c_values=[3])
    scale = train.std(axis=0) * np.sqrt(12)
    oracle = SVC(kernel="linear", C=3, class_weight="balanced").fit(train / scale, labels)
    assert (
        np.corrcoef(np.log(found[:, 1] / found[:, 0]), oracle.decision_function(test / scale))[0, 1] > 0.999
    )


def test_fellow_eyes_do_not_make_noise_look_certain():
    eyes, labels = clouds([20, 20], 0, apart=0, n_features=200)
    groups = np.repeat(np.arange(40), 2)
    assert (
        np.abs(probabilities(eyes[groups], labels[groups], clouds([9, 9], 1, 0, 200)[0], groups) - 0.5).max()
        < 0.4
    )
    for fit, validate in inner_folds(labels[groups], groups, 3, 0):
        assert not set(groups[fit]) & set(groups[validate])


def test_features_that_never_vary_give_even_odds():
    assert np.allclose(probabilities(np.ones((12, 3)), np.arange(12) % 2, np.zeros((1, 3))), 0.5, atol=0.01)


@pytest.fixture(scope="module")
def patches():
    """Non-negative mixtures of six smooth patterns."""
    rng = np.random.default_rng(0)
    patterns = np.repeat(np.kron(rng.random((6, 2, 2)) ** 3, np.ones((2, 2))), 3).reshape(6, 48)
    return (rng.random((300, 6)) ** 4 @ patterns + 0.003 * rng.random((300, 48))).astype(np.float32)


@pytest.mark.parametrize("name", sorted(set(Reduction.__args__) - {"auto", "none"}))
def test_every_reduction_keeps_the_signal_in_few_dimensions(patches, name):
    settings = ReductionSettings(reduction=name, dimensions=16, whiten=1)
    reduced = Reducer(fit_reduction(patches, np.arange(300) % 2, settings, PATCH, 0))(patches)
    assert reduced.dtype == np.float32 and reduced.shape[1] <= 16
    assert reduced.std(axis=0).max() == pytest.approx(1, abs=0.01)
    residual = np.linalg.lstsq(np.c_[reduced, np.ones(300)], patches)[0]
    assert (np.c_[reduced, np.ones(300)] @ residual - patches).var() < 0.1 * patches.var()


@pytest.mark.parametrize(
    ("name", "coder"),
    [(name, "omp") for name in Vocabulary.__args__ if name != "saved"]
    + [("ksvd", "mp"), ("ksvd", "lasso"), ("kmeans", "hard"), ("kmeans", "soft")],
)
def test_every_vocabulary_and_coder_reconstructs_descriptors(patches, name, coder):
    signals = 50 * patches
    vocabulary = fit_vocabulary(
        signals, VocabularySettings(vocabulary=name, atoms=27, iterations=3), PATCH, 0
    )
    codes = make_coder(vocabulary, CoderSettings(coder=coder, nonzeros=6))(signals)
    assert np.square(codes @ vocabulary["atoms"] - signals).sum() < 0.3 * np.square(signals).sum()


@pytest.mark.parametrize("pooling", ["max", "average", "max+mean_absolute"])
@pytest.mark.parametrize("layout", [{"split_signs": False}, {"pyramid": 2}, {"rings": 3}])
def test_the_shares_of_the_codes_are_the_gradient_times_the_input(pooling, layout):
    rng = np.random.default_rng(0)
    codes = random_array((30, 4), density=0.4, rng=rng, data_sampler=rng.standard_normal, format="csr")
    positions, settings = rng.random((30, 2)), PoolingSettings(pooling=pooling, square_root=False, **layout)
    vector = pooled(codes, positions, settings)
    weights = rng.normal(size=len(vector))
    found = shares(Coded("set", codes, positions, settings), (weights * vector)[None])[0]
    for entry in range(0, codes.nnz, 4):
        nudged = codes.copy()
        nudged.data[entry] *= 1 + 1e-7
        assert found[entry] == pytest.approx(
            weights @ (pooled(nudged, positions, settings) - vector) / 1e-7, abs=1e-5
        )
