import random

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from retina.data.graders.agreement import agreement


@pytest.mark.parametrize("seed", range(5))
def test_cohens_kappa_agrees_with_scikit_learn(seed):
    rng = random.Random(seed)
    first = rng.choices("abc", [6, 3, 1], k=60)
    second = [answer if rng.random() < 0.6 else rng.choice("abcd") for answer in first]
    found = agreement([{"x": "a"}, *({"x": x, "y": y} for x, y in zip(first, second, strict=True))])
    assert (found.statistic, found.images) == ("Cohen's kappa", 60)
    assert found.kappa == pytest.approx(cohen_kappa_score(first, second))


def test_fleisss_kappa_by_hand():
    # Pairs that agree: (1 + 1/3 + 1 + 1/3) / 4 = 2/3. By chance: (7/12)² + (5/12)² = 37/72.
    found = agreement([dict(zip("xyz", answers, strict=True)) for answers in ("aaa", "aab", "bbb", "aab")])
    assert found[:4] == ("Fleiss's kappa", pytest.approx(11 / 35), pytest.approx(2 / 3), 4)


def test_one_answer_has_no_kappa_and_one_grader_no_agreement():
    assert agreement([{"x": 1, "y": 1}]).kappa is None
    assert agreement([{"x": 1}, {"y": 2}]) is None


@pytest.mark.parametrize("graders", ["xy", "xyz"])
def test_the_interval_of_kappa_is_as_wide_as_the_jackknife_says(graders):
    rng = random.Random(0)
    truths = rng.choices("abc", [6, 3, 1], k=120)
    images = [
        {name: truth if rng.random() < 0.7 else rng.choice("abc") for name in graders} for truth in truths
    ]
    without_each = [agreement(images[:at] + images[at + 1 :]).kappa for at in range(len(images))]
    low, high = agreement(images).interval
    assert high - low == pytest.approx(2 * 1.96 * np.std(without_each) * 119**0.5, rel=0.05)
    fellow_eyes = agreement(images * 2, [f"P{at}" for at in range(120)] * 2)
    assert fellow_eyes.interval == pytest.approx((low, high))


def test_perfect_agreement_on_a_rare_finding_is_not_certain():
    low, high = agreement([{"x": at < 2, "y": at < 2} for at in range(100)]).interval
    assert 0.2 < low < 0.5 and high == 1
