"""Fitting the supervised method: an ensemble whose members calibrate each other."""

from collections import Counter

import numpy as np

from retina.core.supervised import SupervisedDictionary
from retina.model.classes import normal_class
from retina.model.familiarity import fit_familiarity
from retina.model.held_out import held_out_state
from retina.model.method import State, Training
from retina.model.supervised.bags import Variants, summary_of
from retina.model.supervised.settings import SupervisedSettings
from retina.model.tuning import balanced_log_loss, calibrate, inner_folds


def fit_ensemble(training: Training, settings: SupervisedSettings) -> State:
    views = [example.prepared()["views"] for example in training.examples]
    labels, weights = training.labels, source_balanced_weights(training.labels, training.sources)
    is_normal = np.array([name == normal_class(training.classes) for name in training.classes])[labels]

    members, held_out, rows = [], [], []
    splits = inner_folds(labels, training.groups, settings.members, training.seed)
    for number, (fit, validate) in enumerate(splits):
        own = [views[row] for row in fit]
        learner = SupervisedDictionary(
            settings.layer_atoms, n_steps=settings.steps, random_state=(training.seed + number) % 2**32
        )
        learner.fit(
            [tuple(image[0]["bag"]) for image in own],
            labels[fit],
            weights[fit],
            Variants(own, is_normal[fit]),
        )
        member = learner.classifier_
        for array in (member.weights, member.bias):
            array -= array.mean(axis=0)  # What all classes share is arbitrary, and differs between members.
        members.append(member)
        # Scored in every view, so that the calibration suits cameras that the training set lacks.
        pooled = learner.transform([tuple(view["bag"]) for row in validate for view in views[row]])
        held_out.append(pooled @ member.weights.T + member.bias)
        rows.append(np.repeat(validate, 1 + settings.views))

    scores, row = np.vstack(held_out), np.concatenate(rows)
    mixing, bias = calibrate(scores, labels[row], weights[row] / weights[row].mean())
    as_taken = slice(None, None, 1 + settings.views)
    return {
        "members": [
            {
                "stacks": [[layer._asdict() for layer in stack] for stack in member.stacks],
                "weights": (mixing @ member.weights).astype(np.float32),
                "bias": (mixing @ member.bias + bias).astype(np.float32),
            }
            for member in members
        ],
        "familiarity": fit_familiarity(np.stack([summary_of(image[0]["bag"]) for image in views])),
        "held_out": held_out_state(scores[as_taken] @ mixing.T + bias, splits, training),
        "chosen": {
            "validation_loss": balanced_log_loss(scores[as_taken] @ mixing.T + bias, labels[row[as_taken]])
        },
    }


def source_balanced_weights(labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Weights under which a source's classes are equally common, so that its prevalence cannot be learned.

    A source counts by the square root of its size, so a small one is heard without being memorised.
    """
    cells = list(zip(sources.tolist(), labels.tolist(), strict=True))
    in_cell, in_source = Counter(cells), Counter(sources.tolist())
    return np.array([in_source[source] ** 0.5 / in_cell[source, label] for source, label in cells])
