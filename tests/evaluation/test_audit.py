import numpy as np
import pytest

from retina.evaluation.audit import audit
from retina.evaluation.intervals import estimate, resample_patients
from retina.evaluation.metrics import Outcomes


def arm_with(sensitivities, per_class):
    n_classes = len(sensitivities)
    truth = np.repeat(np.arange(n_classes), per_class)
    right = np.tile(np.arange(per_class), n_classes) < np.round(
        np.repeat(sensitivities, per_class) * per_class
    )
    predicted = np.where(right, truth, np.maximum((truth + 1) % n_classes, 1 if n_classes > 3 else 0))
    rows = np.arange(len(truth))
    outcomes = Outcomes(
        tuple("abcdefgh"[:n_classes]), truth, predicted, np.eye(n_classes)[predicted], rows, rows
    )
    return estimate(outcomes, resample_patients(len(rows), 200, seed=0), 0.95, training_share=1)


def verdict(blind, best, per_class=300):
    arms = {"blind": arm_with(blind, per_class), "best": arm_with([best] * len(blind), per_class)}
    return audit(arms, blind="blind", best="best")


@pytest.mark.parametrize(
    ("blind", "best", "n_classes", "fires"),
    [
        (0.90, 0.97, 3, True),
        (0.65, 0.97, 3, True),  # Not near, but far above chance.
        (0.47, 0.49, 3, True),  # Not far above chance, but near.
        (0.30, 0.32, 3, True),  # Nothing works.
        (0.41, 0.49, 3, False),
        (0.47, 0.55, 3, False),
        (0.47, 0.85, 3, False),
        (0.60, 0.90, 2, False),
        (0.75, 0.95, 2, True),
    ],
)
def test_the_audit_fires_when_blind_is_near_or_far_above_chance(blind, best, n_classes, fires):
    found = verdict([blind] * n_classes, best)
    assert found.fired == fires
    assert f"{blind:.1%}" in found.message


def test_a_tiny_study_is_not_accused_by_luck():
    assert not verdict([0.6] * 3, 1.0, per_class=3).fired


def test_one_class_given_away_among_many_is_named():
    found = verdict([1.0] + [0.15] * 7, 0.9, per_class=60)
    assert found.fired
    assert "“a”" in found.message


@pytest.mark.parametrize(
    ("blind", "per_class", "finding"),
    [
        (0.34, 300, "found no sign that the camera gives the classes away"),
        (0.40, 300, "more than luck, though too little to fail"),
        (0.52, 300, "found some sign"),
        (0.33, 3, "could have missed one"),
        (0.60, 3, "too few patients to tell"),
    ],
)
def test_a_passed_audit_says_what_it_found_and_what_it_cannot_see(blind, per_class, finding):
    found = verdict([blind] * 3, 1.0, per_class)
    assert not found.fired and finding in found.message and "noise or sharpness" in found.message
