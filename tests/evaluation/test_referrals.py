import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from retina.evaluation.referrals import compare_referrals
from retina.model.held_out import HeldOut

CLASSES = ("normal", "drusen")
# Of 99 cases the lowest have probabilities 0.02, 0.04 and so on, so 0.95 refers from 0.1, and 0.8 from 0.4.
LESION = np.concatenate([np.full(20, 0.01), np.minimum(np.arange(1, 100) * 0.02, 1)])
STORED = HeldOut(
    np.column_stack([1 - LESION, LESION]), np.repeat([0, 1], [20, 99]), np.full(119, ""), np.arange(119)
)


def table(rows):
    images = pd.DataFrame(rows, columns=["group", "visit", "eye", "label", "given", "p_drusen"])
    return images.assign(p_normal=1 - images["p_drusen"])


def counts(choice):
    return [(share.count, share.total) for share in (choice.referred, choice.spared)]


def test_images_and_patients_are_counted_by_the_rule_of_a_screening():
    images = table(
        [
            (0, "", "left", "drusen", "normal", 0.2),
            (0, "", "right", "normal", "normal", 0.05),
            (1, "", "left", "normal", "other", 0.01),
            (1, "", "right", "normal", "normal", 0.01),
            (2, "", "left", "drusen", "", np.nan),
            (2, "", "right", "normal", "normal", 0.01),
            (3, "first", "left", "normal", "", np.nan),
            (3, "first", "left", "normal", "normal", 0.01),
            (3, "second", "left", "drusen", "drusen", 0.9),
        ]
    )
    found = compare_referrals(images, CLASSES, STORED)
    lenient, _, usual, *_ = found["images"].choices
    assert (lenient.threshold, usual.threshold) == pytest.approx((0.4, 0.1), abs=2e-4)
    assert counts(lenient) == [(1, 2), (4, 5)] and counts(usual) == [(2, 2), (4, 5)]
    assert counts(found["patients"].choices[2]) == [(2, 2), (1, 2)]
    assert [(each.retakes, each.retakes_with_lesion) for each in found.values()] == [(2, 1), (1, 1)]

    [by_label] = compare_referrals(images, CLASSES, None)["images"].choices
    assert counts(by_label) == [(1, 2), (4, 5)] and "no effect" in by_label.caution


def test_identical_fellow_eyes_do_not_narrow_the_interval():
    rows = [(patient, "", "", "normal", "normal", 0.3 * (patient < 6)) for patient in range(40)]
    for referrals in compare_referrals(table(rows * 2), CLASSES, STORED).values():
        spared = referrals.choices[2].spared
        assert (spared.ci_low, spared.ci_high) == pytest.approx(
            binomtest(34, 40).proportion_ci(method="wilson")
        )
        assert referrals.choices[2].referred is None
