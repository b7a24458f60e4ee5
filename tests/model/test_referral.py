import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest, norm

from retina.errors import RetinaError
from retina.model.held_out import HeldOut
from retina.model.referral import ReferralRule, refer, referral_rule

CLASSES = ("drusen", "Normal", "exudates")


def held_out(*groups, seed=0):
    """Each group is (source, class, patients, eyes of each, mean logit of any lesion)."""
    rng, rows = np.random.default_rng(seed), []
    for source, name, patients, eyes, mean in groups:
        first = len(rows)
        rows += [
            (expit(rng.normal(mean)), CLASSES.index(name), source, first + eye // eyes)
            for eye in range(patients * eyes)
        ]
    lesion, *columns = map(np.array, zip(*rows, strict=True))
    return HeldOut(np.column_stack([lesion / 2, 1 - lesion, lesion / 2]), *columns)


def test_the_hardest_lesion_in_the_hardest_source_gets_the_sensitivity():
    groups = [("big", "Normal", 200, 1, -3), ("big", "exudates", 500, 1, 6), ("big", "drusen", 300, 1, 3)]
    rules = [
        referral_rule(held_out(*groups, ("small", "drusen", 50, 1, 0.5), seed=seed), CLASSES, 0.9)
        for seed in range(100)
    ]
    assert np.mean([norm.sf(logit(rule.threshold), 0.5) for rule in rules]) == pytest.approx(0.9, abs=0.012)
    assert not any(rule.caution for rule in rules)


def test_specificity_is_that_of_the_worst_source_and_of_people_with_two_eyes():
    scores = held_out(
        *[("easy", "Normal", 900, 1, -5), ("hard", "Normal", 100, 2, -2)],
        *[("hard", "drusen", 100, 1, 0.5), ("easy", "exudates", 100, 1, 5)],
    )
    rule = referral_rule(scores, CLASSES)
    spared = 1 - scores.probabilities[900:1100, 1] < rule.threshold
    assert rule.specificity == spared.mean() < 0.9
    oracle = binomtest(round(100 * spared.mean()), 100).proportion_ci(method="wilson")
    assert (rule.specificity_low, rule.specificity_high) == pytest.approx(oracle, abs=0.006)
    assert "100 such patients from hard" in rule.basis
    assert f"photograph, it spared {spared.reshape(-1, 2).all(axis=1).mean():.0%}" in rule.basis
    assert ReferralRule(**json.loads(json.dumps(asdict(rule)))) == rule


def test_asking_for_more_never_refers_fewer_and_too_few_patients_are_told():
    scores = held_out(("", "Normal", 30, 1, -2), ("", "drusen", 19, 2, 0), ("", "exudates", 99, 1, 4))
    rules = {asked: referral_rule(scores, CLASSES, asked) for asked in (0.01, 0.5, 0.9, 0.95, 0.96, 0.9999)}
    thresholds = [rule.threshold for rule in rules.values()]
    assert thresholds == sorted(thresholds, reverse=True) and thresholds[0] == 0.5
    assert rules[0.95].caution is None
    assert "24 held-out patients with drusen, and this model has 19" in rules[0.96].caution


@pytest.mark.parametrize(
    ("status", "label", "normal", "with_threshold", "without"),
    [
        ("scored", "Normal", 0.9, "no", "no"),
        ("scored", "Normal", 0.75, "yes", "no"),
        ("scored", "Normal", float("nan"), "yes", "no"),
        ("scored", "other", 0.99, "yes", "yes"),
        ("scored", "drusen", 0.99, "yes", "yes"),
        ("ungradable", "Normal", 0.99, "retake", "retake"),
        ("error", "", 0.99, "retake", "retake"),
        ("missing", "", 0.99, "retake", "retake"),
    ],
)
def test_the_answer_for_one_photograph(status, label, normal, with_threshold, without):
    rules = [ReferralRule(0.95, "Normal", "", threshold=0.25), referral_rule(None, CLASSES)]
    answers = [refer(rule, status, label, [0, normal, 0], CLASSES) for rule in rules]
    assert answers == [with_threshold, without]


def test_a_model_that_cannot_set_a_threshold_says_why():
    assert "no effect: this model holds no scores" in referral_rule(None, CLASSES).caution
    rule = referral_rule(None, ("mild", "severe"))
    assert "healthy" in rule.caution and refer(rule, "scored", "mild", [1, 0], ("mild", "severe")) == "yes"


@pytest.mark.parametrize("asked", [95, 1, 0, -0.5, float("nan")])
def test_a_sensitivity_must_be_a_share(asked):
    with pytest.raises(RetinaError, match=r"give 0\.95"):
        referral_rule(None, CLASSES, asked)


def test_it_loads_no_numpy():
    code = "import sys, retina.model.referral; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
