from pathlib import Path

import numpy as np
import pytest

from retina.imaging.eye import Framing
from retina.model.baselines.settings import WholeImageSettings
from retina.model.classifier.fitting import fit_classifier
from retina.model.classifier.settings import ClassifierSettings
from retina.model.held_out import HeldOut, held_out_state
from retina.model.method import Training
from retina.model.store import Model, TrainingSummary, load_model, read_model
from retina.model.training.tuning import balanced_log_loss, inner_folds

CLASSES = ("normal", "drusen")


def training_of(labels, groups):
    return Training((), labels, CLASSES, groups, np.where(groups % 3 == 0, "north", "söder"), 0)


def saved_and_loaded(vectors, training, **settings):
    state = fit_classifier(vectors, training, ClassifierSettings(**settings))
    model = Model(WholeImageSettings(method="blind"), state, CLASSES, Framing(), TrainingSummary())
    return read_model(model.to_bytes(), "model")


@pytest.mark.parametrize("classifier", ["svm", "src"])
def test_scores_are_those_of_patients_that_were_left_out(classifier):
    # Noise in many dimensions, twice for each patient: a fit that saw either eye gets both right.
    groups = np.repeat(np.arange(60), 2)
    vectors = np.random.default_rng(0).normal(size=(60, 200))[groups]
    model = saved_and_loaded(vectors, training_of(groups % 2, groups), classifier=classifier)
    held_out = model.held_out
    assert len(held_out.labels) == 120
    assert np.mean(held_out.probabilities.argmax(axis=1) == held_out.labels) < 0.7
    assert balanced_log_loss(np.log(held_out.probabilities), held_out.labels) == pytest.approx(
        model.state["chosen"]["validation_loss"], abs=1e-5
    )


def test_scores_of_fitted_rows_are_never_kept():
    labels = np.array([0, 0, 0, 0, 1, 1])
    one_patient_with_drusen = training_of(labels, np.array([0, 1, 2, 3, 4, 4]))
    assert saved_and_loaded(np.eye(6), one_patient_with_drusen).held_out is None


def test_rows_keep_their_class_source_and_fellow_eye_but_not_their_order():
    groups = np.repeat(np.arange(100, 130), 2)
    training = training_of(groups % 2, groups)
    logits = np.column_stack([np.zeros(60), np.random.default_rng(0).normal(size=60)])

    def kept(seed):
        splits = inner_folds(training.labels, groups, 3, seed)
        rows = np.concatenate([validate for _, validate in splits])
        return HeldOut.restore(held_out_state(logits[rows], splits, training))

    first, second = kept(0), kept(1)
    assert all(np.array_equal(vars(first)[name], vars(second)[name]) for name in vars(first))
    rows = np.argsort(logits[:, 1])
    assert np.allclose(first.probabilities[:, 1], 1 / (1 + np.exp(-logits[rows, 1])))
    assert np.array_equal(first.labels, training.labels[rows])
    assert np.array_equal(first.sources, training.sources[rows])
    assert np.array_equal(first.patients[:, None] == first.patients, groups[rows, None] == groups[rows])
    assert list(dict.fromkeys(first.patients)) == list(range(30))


def test_released_models_have_none():
    assert load_model(Path(__file__).parents[1] / "released/0.1.0/models/supervised.retina").held_out is None
