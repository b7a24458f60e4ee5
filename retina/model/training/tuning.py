"""Choosing and calibrating inside a training set, with each patient on one side only."""

import warnings

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

Split = tuple[np.ndarray, np.ndarray]


def inner_folds(labels: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> list[Split]:
    """(fit, validate) row numbers. Every fit side holds every class; rows are validated at most once.

    Where the patients are too few for that, the one split validates on the rows that it fits.
    """
    classes = np.unique(labels)
    n_folds = min(n_folds, *(len(np.unique(groups[labels == label])) for label in classes))
    splits = []
    if n_folds >= 2:
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
        splits = [
            (fit, validate)
            for fit, validate in splitter.split(labels, labels, groups)
            if len(validate) and np.isin(classes, labels[fit]).all()
        ]
    if splits and np.isin(classes, labels[np.concatenate([validate for _, validate in splits])]).all():
        return splits
    return [(np.arange(len(labels)), np.arange(len(labels)))]


def calibrate(
    scores: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (n_classes, n_scores) and bias that turn held-out scores into logits, at equal prevalence."""
    centre, spread = scores.mean(axis=0), scores.std(axis=0).mean() + 1e-12
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
        model.fit((scores - centre) / spread, labels, sample_weight)
    weights, bias = model.coef_ / spread, model.intercept_
    if len(weights) == 1:
        weights, bias = np.vstack([-weights, weights]) / 2, np.concatenate([-bias, bias]) / 2
    return weights, bias - weights @ centre


def balanced_log_loss(logits: np.ndarray, labels: np.ndarray) -> float:
    losses = -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]
    return float(np.mean([losses[labels == label].mean() for label in np.unique(labels)]))
