"""Fitting, tuning and calibrating the classifier that ends most methods."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from retina.model.classifier.dictionaries import fit_scorer
from retina.model.classifier.scoring import dictionary_scores
from retina.model.classifier.settings import LINEAR_CLASSIFIERS, ClassifierSettings
from retina.model.held_out import held_out_state
from retina.model.method import State, Training
from retina.model.training.tuning import balanced_log_loss, calibrate, inner_folds

# The Gram matrix frees the SVM's cost from the number of features, but grows as the square of the images.
_MOST_FOR_GRAM = 4000

LinearFit = Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]
"""From the rows to fit and C, to weights (n_classes, n_features) and bias."""


def fit_classifier(
    vectors: np.ndarray, training: Training, settings: ClassifierSettings, *, standardise: bool = True
) -> State:
    """The state of a `Classifier`, from (n_images, n_features)."""
    labels = training.labels
    mean = vectors.mean(axis=0, dtype=np.float64)
    features = vectors - mean
    deviation = features.std(axis=0)
    varies = deviation > 1e-6 * np.abs(mean)
    gain = np.divide(1, deviation if standardise else 1.0, where=varies, out=np.zeros_like(mean))
    gain /= np.linalg.norm(deviation * gain) or 1.0
    features *= gain

    splits = inner_folds(labels, training.groups, settings.inner_folds, training.seed)
    held_out = labels[np.concatenate([validate for _, validate in splits])]

    def calibrated(scores: list[np.ndarray]) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        stacked = np.vstack(scores)
        mixing, offset = calibrate(stacked, held_out)
        logits = stacked @ mixing.T + offset
        return balanced_log_loss(logits, held_out), mixing, offset, logits

    state: State = {"mean": mean}
    if settings.classifier not in LINEAR_CLASSIFIERS:
        scorers = [fit_scorer(features[fit], labels[fit], settings, training.seed) for fit, _ in splits]
        loss, mixing, offset, logits = calibrated(
            [
                dictionary_scores(scorer, features[rows])
                for scorer, (_, rows) in zip(scorers, splits, strict=True)
            ]
        )
        scorer = fit_scorer(features, labels, settings, training.seed)
        scorer["projection"] = scorer["projection"] * gain
        return state | {
            "dictionary": scorer,
            "weights": mixing,
            "bias": offset,
            "held_out": held_out_state(logits, splits, training),
            "chosen": {"validation_loss": loss},
        }

    fit_linear = (_svm if settings.classifier == "svm" else _logistic)(features, labels)
    trials = {}
    with config_context(assume_finite=True, skip_parameter_validation=True), warnings.catch_warnings():
        # A value of C at which the solver stops early scores badly, and is simply not chosen.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for c in sorted(settings.c_values):
            fits = [(fit_linear(fit, c), features[validate]) for fit, validate in splits]
            trials[c] = calibrated([rows @ weights.T + bias for (weights, bias), rows in fits])
            # Large values are by far the slowest to fit, so stop once the loss is clearly on its way up.
            losses = [loss for loss, *_ in trials.values()]
            if len(losses) > 2 and losses[-1] > losses[-2] > losses[-3]:
                break
        best = min(trials, key=lambda c: trials[c][0])
        weights, bias = fit_linear(np.arange(len(labels)), best)
    loss, mixing, offset, logits = trials[best]
    return state | {
        "weights": mixing @ weights * gain,
        "bias": mixing @ bias + offset,
        "held_out": held_out_state(logits, splits, training),
        "chosen": {"C": best, "validation_loss": loss},
    }


def _svm(features: np.ndarray, labels: np.ndarray) -> LinearFit:
    def fit_primal(rows: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
        svm = LinearSVC(C=c, loss="hinge", class_weight="balanced", tol=0.01, random_state=0)
        svm.fit(features[rows], labels[rows])
        return svm.coef_, svm.intercept_

    if len(features) > _MOST_FOR_GRAM:
        return fit_primal
    gram = features @ features.T
    counts = np.bincount(labels)
    positives = range(len(counts)) if len(counts) > 2 else [1]

    def fit_dual(rows: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
        kernel = gram[rows][:, rows]
        balance = len(labels) / (len(counts) * counts[labels[rows]])
        duals, bias = np.zeros((len(positives), len(features))), np.zeros(len(positives))
        for index, label in enumerate(positives):
            svm = SVC(C=c, kernel="precomputed", tol=0.01).fit(kernel, labels[rows] == label, balance)
            duals[index, rows[svm.support_]], bias[index] = svm.dual_coef_[0], svm.intercept_[0]
        return duals @ features, bias

    return fit_dual


def _logistic(features: np.ndarray, labels: np.ndarray) -> LinearFit:
    def fit(rows: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
        model = LogisticRegression(C=c, class_weight="balanced", max_iter=200).fit(
            features[rows], labels[rows]
        )
        return model.coef_, model.intercept_

    return fit
