"""Whom to refer: a threshold from a model's held-out scores, and the answer for one photograph.

It loads no numerical library, so that a screening can be referred again from its stored results alone.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from retina.errors import RetinaError
from retina.imaging.eye import ERROR, SKIPPED, UNGRADABLE
from retina.model.classes import normal_class
from retina.model.proportions import wilson

if TYPE_CHECKING:
    from retina.model.held_out import HeldOut

YES, NO, RETAKE = "yes", "no", "retake"
DEFAULT_SENSITIVITY = 0.95
# Every lesion label has at least this probability of a lesion, and is referred whatever is asked.
_HIGHEST_THRESHOLD = 0.5
_FEWEST_PATIENTS = 20  # for a source to be judged by itself

_Patients = list[list[float]]
"""For each patient, the probability of any lesion in each of their photographs."""


@dataclass(frozen=True)
class ReferralRule:
    """Plain values, which survive JSON."""

    sensitivity: float
    """What was asked for."""
    normal: str | None
    """The class that is not referred."""
    basis: str
    """For clinicians: the rule, what to expect of it and where that was measured."""
    caution: str | None = None
    """Why the sensitivity asked for has no effect, or cannot be relied on. Always show it."""
    threshold: float | None = None
    """An eye is referred from this probability of any lesion. None if the label decides."""
    specificity: float | None = None
    """The share of normal eyes that were spared, in the source where it was lowest."""
    specificity_low: float | None = None
    specificity_high: float | None = None


def refer(
    rule: ReferralRule, status: str, label: str, probabilities: Sequence[float], classes: Sequence[str]
) -> str:
    """`YES`, `NO` or `RETAKE` for one photograph. `probabilities` are in the order of `classes`."""
    if status in (UNGRADABLE, SKIPPED, ERROR) or not label:
        return RETAKE
    if label != rule.normal:
        return YES
    if rule.threshold is None:
        return NO
    return NO if 1 - probabilities[classes.index(label)] < rule.threshold else YES


def check_sensitivity(sensitivity: float) -> None:
    if not 0 < sensitivity < 1:
        raise RetinaError(
            f"--sensitivity is {sensitivity:g}, but must be a share above 0 and below 1. "
            "To refer 95% of the eyes with a lesion, give 0.95."
        )


def referral_rule(
    held_out: HeldOut | None, classes: Sequence[str], sensitivity: float = DEFAULT_SENSITIVITY
) -> ReferralRule:
    """The highest threshold that refers `sensitivity` of the eyes with each lesion, in each source.

    A threshold for all cases together would be set by the easy lesion and the largest source.
    """
    check_sensitivity(sensitivity)
    normal = normal_class(classes)
    if normal is None:
        caution = (
            f"--sensitivity has no effect: none of this model's classes ({', '.join(classes)}) is named as "
            'the healthy one. Train it again with that class called "normal".'
        )
        return ReferralRule(sensitivity, normal, "Every eye with a label is referred.", caution)
    if held_out is None:
        caution = (
            "--sensitivity has no effect: this model holds no scores of patients left out of its training, "
            "from which to set a threshold. Models from retina 0.1.0, the ResNet and models of very few "
            "patients have none. Train it again with `retina train`, or use the built-in model."
        )
        return ReferralRule(sensitivity, normal, f"An eye is referred unless its label is {normal}.", caution)

    groups = _groups(held_out, classes, normal)
    healthy = groups.pop(normal)
    cases = {
        f"{lesion}{_from(source)}": patients
        for lesion, by_source in groups.items()
        for source, patients in by_source.items()
    }
    highest = min(_threshold(patients, sensitivity) for patients in cases.values())
    threshold = min(math.floor(highest * 1e4) / 1e4, _HIGHEST_THRESHOLD)

    source = min(healthy, key=lambda source: _spared_eyes(healthy[source], threshold))
    specificity = _spared_eyes(healthy[source], threshold)
    # Counting patients takes fellow eyes to be fully alike, which errs on the wide side.
    low, high = wilson(specificity, len(healthy[source]))
    basis = [
        f"An eye is referred if its probability of any lesion is {threshold * 100:.3g}% or more, or its "
        f"label is not {normal}.",
        f"That was set to find {sensitivity * 100:g}% or more of the eyes with each lesion, among patients "
        "left out of the model's training.",
        f"It spared {specificity:.0%} of the normal eyes of {len(healthy[source]):,} such "
        f"patients{_from(source)} (95% interval {low:.0%} to {high:.0%}).",
        _about_both_eyes(healthy[source], threshold),
        "Your camera and patients may give other figures: retina evaluate measures them on your labels.",
    ]
    return ReferralRule(
        sensitivity, normal, " ".join(basis), _too_few(cases, sensitivity), threshold, specificity, low, high
    )


def _groups(held_out: HeldOut, classes: Sequence[str], normal: str) -> dict[str, dict[str, _Patients]]:
    """By class: its patients from all sources (under ""), and from each source that has enough."""
    any_lesion = 1 - held_out.probabilities[:, classes.index(normal)]
    groups = {}
    for index, name in enumerate(classes):
        rows = held_out.labels == index
        scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for source, patient, score in zip(
            held_out.sources[rows].tolist(),
            held_out.patients[rows].tolist(),
            any_lesion[rows].tolist(),
            strict=True,
        ):
            for group in dict.fromkeys([source, ""]):
                scores[group][patient].append(score)
        # The pool comes last, so that in a tie it is a source that is named.
        groups[name] = {
            source: list(scores[source].values())
            for source in sorted(scores, reverse=True)
            if not source or len(scores[source]) >= _FEWEST_PATIENTS
        }
    return groups


def _threshold(patients: _Patients, sensitivity: float) -> float:
    """A new eye falls below the k-th lowest of n with probability k / (n + 1), whatever the scores."""
    scores = sorted(score for patient in patients for score in patient)
    rank = min(max((len(scores) + 1) * (1 - sensitivity), 1), len(scores))
    below, above = scores[math.floor(rank) - 1], scores[math.ceil(rank) - 1]
    return below + (above - below) * (rank % 1)


def _spared_eyes(patients: _Patients, threshold: float) -> float:
    spared = [score < threshold for patient in patients for score in patient]
    return sum(spared) / len(spared)


def _about_both_eyes(patients: _Patients, threshold: float) -> str:
    spared = [max(patient) < threshold for patient in patients if len(patient) > 1]
    if len(spared) < _FEWEST_PATIENTS:
        return "Fewer people than eyes are spared, since either eye can refer them."
    share = sum(spared) / len(spared)
    low, high = wilson(share, len(spared))
    return (
        f"Either eye can refer a person: of the {len(spared):,} with more than one photograph, it spared "
        f"{share:.0%} ({low:.0%} to {high:.0%})."
    )


def _too_few(cases: dict[str, _Patients], sensitivity: float) -> str | None:
    needed = math.ceil(sensitivity / (1 - sensitivity) - 1e-9)
    name = min(cases, key=lambda name: len(cases[name]))
    count = len(cases[name])
    if count >= needed:
        return None
    return (
        f"Too few cases to vouch for a sensitivity of {sensitivity * 100:g}%: that takes {needed:,} held-out "
        f"patients with {name}, and this model has {count:,}. They support about "
        f"{math.floor(1000 * count / (count + 1)) / 10:g}%. Ask for less, or train on more patients."
    )


def _from(source: str) -> str:
    return f" from {source}" if source else ""
