"""Classifiers that are themselves dictionaries of feature vectors: SRC, class dictionaries, FDDL, D-KSVD."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd

from retina import core
from retina.model.classifier.scoring import as_directions
from retina.model.classifier.settings import ClassifierSettings
from retina.model.method import State

# Sparse codes tell classes apart only where atoms outnumber dimensions, and pooled vectors are far longer.
_DIMENSIONS = 40
_NONZEROS = 5
_INCOHERENCE = 0.01


def fit_scorer(features: np.ndarray, labels: np.ndarray, settings: ClassifierSettings, seed: int) -> State:
    """The state that `classifier.dictionary_scores` takes."""
    projection = randomized_svd(features, min(_DIMENSIONS, *features.shape), random_state=seed)[2]
    projection /= np.linalg.norm(features @ projection.T) / np.sqrt(len(features)) or 1.0
    estimator = _estimator(settings, int(labels.max()) + 1, seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # held-out scores show what the fit is worth
        estimator.fit(as_directions(features, projection), labels)
    return {"projection": projection, "arrays": estimator.scoring_arrays()}


def _estimator(settings: ClassifierSettings, n_classes: int, seed: int) -> Any:
    size = settings.class_atoms
    match settings.classifier:
        case "src":
            return core.SRC(n_jobs=1)
        case "fddl":
            return core.FDDL(size, random_state=seed, n_jobs=1)
        case "dksvd":
            return core.DKSVD(size * n_classes, min(_NONZEROS, size), random_state=seed, n_jobs=1)
    incoherence = _INCOHERENCE if settings.classifier == "incoherent" else 0.0
    return core.ClassDictionaries(size, incoherence=incoherence, random_state=seed, n_jobs=1)
