"""Whether adapting helps, by cross-validation against the starting model.

The numbers of patients alone decide what is fitted. So there is one candidate, and no choice among several
to flatter its figure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from retina.data.folds import deal
from retina.model.adapting.clinic import Graded, Screened, scores_are_shifted, shares_of
from retina.model.adapting.correction import Correction
from retina.model.adapting.fitting import fit_correction, limits_to_keep, surprise
from retina.model.classes import normal_class
from retina.model.held_out import HeldOut

# Patients of a class, to do without the starting model's record of it. A referral threshold set on 30
# sometimes missed a sixth of the lesions.
FEWEST_TO_STAND_ALONE = 50
_FOLDS = 5
# In balanced accuracy: over the classes that were taught, and over all. Smaller ones were often losses.
_LEAST_GAIN, _LEAST_GAIN_IN_ALL = 0.04, 0.02
_LEAST_SKILL = 0.3  # of the way from chance to perfect
# How much likelier the held-out grades must become, as a logarithm. Little more is needed where the scores
# alone show that the camera is not like the model's own.
_LEAST_SUPPORT, _LEAST_SUPPORT_IF_SHIFTED = 8.0, 1.5


class Outcome(Enum):
    ADAPTED = auto()
    NO_GAIN = auto()
    COULD_BE_CHANCE = auto()
    UNRELATED = auto()
    """Even adapted, the model does little better than guessing on these grades."""


@dataclass(frozen=True, eq=False)
class Trial:
    outcome: Outcome
    correction: Correction
    """From all of the grades. It is to be used only if the outcome is `ADAPTED`."""
    probabilities: np.ndarray
    """(n, n_classes), each row from a correction that was fitted without its patient."""
    before: float
    after: float
    """Balanced accuracy on the graded eyes, over the classes that were taught."""
    error: float
    """The standard error of their difference."""
    in_the_clinic: float
    """The difference, allowing for the eyes that were not picked for grading."""
    is_skewed: bool


def try_adapting(
    graded: Graded, classes: Sequence[str], held_out: HeldOut | None, screened: Screened | None = None
) -> Trial | None:
    """`held_out` is the starting model's. None if the grades lack either a lesion or normal eyes."""
    labels, taught = graded.labels, graded.taught()
    is_normal = np.array([name == normal_class(classes) for name in classes])
    if taught.sum() < 2 or not taught[is_normal].all():
        return None
    shares, is_skewed = shares_of(graded, classes, held_out, screened)
    shares = shares * taught[labels] / taught.sum()
    # They add up to the effective number of eyes, which is small if one class is scarce.
    weights = shares * shares.sum() / (shares @ shares)

    limits = limits_to_keep(~taught, held_out)
    if is_skewed:  # Eyes that nobody graded would pay for any gain of a lesion's.
        limits[~is_normal] = 0
    is_ample = not is_skewed and graded.patients_by_class().min() >= FEWEST_TO_STAND_ALONE
    atoms = is_ample and graded.atom_use is not None

    probabilities, rescaled = np.empty((2, *graded.probabilities.shape))
    folds = _folds(graded)
    for fold in np.unique(folds):
        fit, tested = folds != fold, graded.take(folds == fold)
        correction = fit_correction(graded.take(fit), weights[fit], limits, atoms=atoms)
        probabilities[~fit] = correction.apply(tested.probabilities, tested.atom_use)
        rescaled[~fit] = Correction(correction.scale, np.zeros(len(classes))).apply(tested.probabilities)
    correction = fit_correction(graded, weights, limits, atoms=atoms)

    was_wrong, is_wrong = (each.argmax(axis=1) != labels for each in (graded.probabilities, probabilities))
    changes = was_wrong.astype(float) - is_wrong
    gain = shares @ changes
    gain_in_all = (gain * taught.sum() - _recall_lost(correction, held_out, ~taught)) / len(classes)
    # Few labels change among a few dozen eyes, so chance is ruled out on the probabilities. Merely being
    # less sure suits wrong grades and changes no label, so that earns nothing.
    support = weights @ (surprise(rescaled, labels) - surprise(probabilities, labels))
    is_shifted = held_out is not None and not is_skewed and scores_are_shifted(graded, shares, held_out)
    chance = 1 / taught.sum()
    evenly = taught[labels] / np.bincount(labels)[labels] / taught.sum()
    before, after = 1 - evenly @ was_wrong, 1 - evenly @ is_wrong

    if 1 - shares @ is_wrong < chance + _LEAST_SKILL * (1 - chance):
        outcome = Outcome.UNRELATED
    elif gain < _LEAST_GAIN or gain_in_all < _LEAST_GAIN_IN_ALL:
        outcome = Outcome.NO_GAIN
    elif support < (_LEAST_SUPPORT_IF_SHIFTED if is_shifted else _LEAST_SUPPORT):
        outcome = Outcome.COULD_BE_CHANCE
    else:
        outcome = Outcome.ADAPTED
    error = _standard_error(changes, evenly, graded)
    return Trial(outcome, correction, probabilities, before, after, error, gain, is_skewed)


def _folds(graded: Graded) -> np.ndarray:
    patient = np.unique(graded.patients, return_inverse=True)[1]
    counts = np.zeros((patient.max() + 1, graded.probabilities.shape[1]))
    np.add.at(counts, (patient, graded.labels), 1)
    return deal(counts[:, counts.any(axis=0)], _FOLDS, np.random.default_rng(0))[patient]


def _recall_lost(correction: Correction, held_out: HeldOut | None, untaught: np.ndarray) -> float:
    """Summed over the classes that the grades cannot speak for, on the starting model's own patients."""
    if held_out is None:
        return 0.0
    lost = 0.0
    for label in np.flatnonzero(untaught):
        before = held_out.probabilities[held_out.labels == label]
        lost += np.mean(before.argmax(axis=1) == label) - np.mean(
            correction.apply(before).argmax(axis=1) == label
        )
    return lost


def _standard_error(changes: np.ndarray, shares: np.ndarray, graded: Graded) -> float:
    """Of `shares @ changes`, with each class sampled apart and a patient's eyes together.

    One more changed eye is allowed for in each class, since one that was never seen can still happen.
    """
    deviations, unseen = np.zeros(len(changes)), []
    for label in np.unique(graded.labels[shares > 0]):
        rows = graded.labels == label
        deviations[rows] = shares[rows] * (changes[rows] - np.average(changes[rows], weights=shares[rows]))
        unseen.append(shares[rows].mean())
    return float(np.linalg.norm([*np.bincount(graded.patients, deviations), *unseen]))
