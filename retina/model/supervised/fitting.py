"""Fitting the supervised method: an ensemble whose members calibrate each other."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retina.core.bags import BagClassifier
from retina.core.supervised import SupervisedDictionary
from retina.features.settings import AnySettings
from retina.model.classes import normal_class
from retina.model.held_out import held_out_state
from retina.model.method import State, Training
from retina.model.supervised.bags import Bag, Variants, half_precision, interleaved
from retina.model.supervised.composites import Composite, exudates_and_drusen, make_composites
from retina.model.supervised.settings import SupervisedSettings
from retina.model.training.tuning import balanced_log_loss, calibrate, inner_folds

_PAIRS_SHARE = 0.03  # how often the spots of an exudate eye and a drusen eye are drawn as one eye with both
_FALSELY_BOTH = 0.03  # of held-out eyes with one lesion
_LEAST_MARGIN = -1.0  # Where single lesions are easy, the flag must still need "both" to be plausible.


class _Eye(NamedTuple):
    """One thing that a member learns from."""

    views: Sequence[Bag]
    label: int
    chance: float
    copies: Sequence[Bag] = ()
    """Of the first view."""


def fit_ensemble(training: Training, settings: SupervisedSettings, sets: Sequence[AnySettings]) -> State:
    views, copies, grafts = [], [], []
    for example in training.examples:
        prepared = example.prepared()
        views.append([half_precision(prepared["photograph"]), *map(tuple, prepared["views"])])
        copies.append([*map(tuple, prepared["copies"])])
        grafts.append(prepared["grafts"])
    labels, weights = training.labels, source_balanced_weights(training.labels, training.sources)
    composites = make_composites(training, grafts, weights, sets, settings.views)

    members, held_out, rows = [], [], []
    splits = inner_folds(labels, training.groups, settings.members, training.seed)
    for number, (fit, validate) in enumerate(splits):
        seed, total = (training.seed + number) % 2**32, weights[fit].sum()
        real = [_Eye(views[row], labels[row], weights[row] / total, copies[row]) for row in fit]
        eyes = real + _made_of(composites, set(fit.tolist())) + _pairs(real, training.classes, seed)
        learner = _fit_member(eyes, training.classes, settings, seed)
        member = learner.classifier_
        members.append(member)
        # Scored in every view, so that the calibration suits cameras that the training set lacks.
        pooled = learner.transform([view for row in validate for view in views[row]])
        held_out.append(pooled @ member.weights.T + member.bias)
        rows.append(np.repeat(validate, 1 + settings.views))

    n_classes, row = len(training.classes), np.concatenate(rows)
    scores = np.vstack(held_out)
    mixing, bias = calibrate(scores[:, :n_classes], labels[row], weights[row] / weights[row].mean())
    stored = [_stored(member, mixing, bias) for member in members]
    if scores.shape[1] > n_classes:
        exudates, drusen = exudates_and_drusen(training.classes)
        has_one_lesion = (labels[row] == exudates) | (labels[row] == drusen)
        margin = _margin_for_both(scores[has_one_lesion])
        for state, member in zip(stored, members, strict=True):
            state["both"] = _lead_of_both(member, margin)
    as_taken = slice(None, None, 1 + settings.views)
    logits = scores[as_taken, :n_classes] @ mixing.T + bias
    return {
        "members": stored,
        "held_out": held_out_state(logits, splits, training),
        "chosen": {"validation_loss": balanced_log_loss(logits, labels[row[as_taken]])},
    }


def source_balanced_weights(labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Weights under which a source's classes are equally common, so that its prevalence cannot be learned.

    A source counts by the square root of its size, so a small one is heard without being memorised.
    """
    cells = list(zip(sources.tolist(), labels.tolist(), strict=True))
    in_cell, in_source = Counter(cells), Counter(sources.tolist())
    return np.array([in_source[source] ** 0.5 / in_cell[source, label] for source, label in cells])


def _made_of(composites: Sequence[Composite], rows: set[int]) -> list[_Eye]:
    """The composites that hold nothing of any other image, so that a member's held-out eyes stay unseen."""
    allowed = [composite for composite in composites if rows.issuperset(composite.rows)]
    counts = Counter(composite.recipe for composite in allowed)
    return [_Eye([bag], recipe.result, recipe.share / counts[recipe]) for recipe, _, bag in allowed]


def _pairs(real: Sequence[_Eye], classes: Sequence[str], seed: int) -> list[_Eye]:
    """Each eye with exudates joined to one with drusen, as examples of both whose lesions are all real."""
    exudates, drusen = ([eye for eye in real if eye.label == label] for label in exudates_and_drusen(classes))
    if not drusen:
        return []
    rng, pairs = np.random.default_rng(seed), []
    for eye in exudates:
        other, view = drusen[rng.integers(len(drusen))], int(rng.integers(len(eye.views)))
        bag = interleaved(eye.views[view], other.views[view])
        pairs.append(_Eye([bag], len(classes), _PAIRS_SHARE / len(exudates)))
    return pairs


def _fit_member(
    eyes: Sequence[_Eye], classes: Sequence[str], settings: SupervisedSettings, seed: int
) -> SupervisedDictionary:
    views, labels, chances, _ = zip(*eyes, strict=True)
    running_chances = np.cumsum([eye.chance if eye.copies else 0.0 for eye in eyes])

    def copied(rng: np.random.Generator) -> tuple[Bag, Bag]:
        """A real eye, drawn by its chance, and one of its copies."""
        eye = eyes[running_chances.searchsorted(rng.random() * running_chances[-1], side="right")]
        return eye.views[0], eye.copies[rng.integers(len(eye.copies))]

    learner = SupervisedDictionary(settings.layer_atoms, n_steps=settings.steps, random_state=seed)
    normal = [number for number, name in enumerate(classes) if name == normal_class(classes)]
    variants = Variants(views, np.isin(labels, normal))
    learner.fit([own[0] for own in views], labels, chances, variants, copied)
    for array in (learner.classifier_.weights, learner.classifier_.bias):
        # What all classes share is arbitrary, and differs between members.
        array -= array[: len(classes)].mean(axis=0)
    return learner


def _stored(member: BagClassifier, mixing: np.ndarray, bias: np.ndarray) -> State:
    """With the calibration folded into its classifier."""
    n_classes = len(bias)
    return {
        "stacks": [[layer._asdict() for layer in stack] for stack in member.stacks],
        "weights": (mixing @ member.weights[:n_classes]).astype(np.float32),
        "bias": (mixing @ member.bias[:n_classes] + bias).astype(np.float32),
    }


def _margin_for_both(scores: np.ndarray) -> float:
    """The lead of "both", the last score, over the best class that few of these eyes reach."""
    leads = scores[:, -1] - scores[:, :-1].max(axis=1)
    return max(float(np.quantile(leads, 1 - _FALSELY_BOTH)), _LEAST_MARGIN)


def _lead_of_both(member: BagClassifier, margin: float) -> State:
    """For each class, the linear function that is positive where "both" leads it by the margin."""
    return {
        "weights": member.weights[-1] - member.weights[:-1],
        "bias": member.bias[-1] - member.bias[:-1] - np.float32(margin),
    }
