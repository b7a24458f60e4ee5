import numpy as np
import pytest
from scipy import stats

from benchmarks.interval_coverage import Scenario, simulate
from retina.evaluation.comparisons import compare, holm
from retina.evaluation.intervals import estimate, resample_patients
from retina.evaluation.metrics import Outcomes


def estimates_of(right, copies=1, same_image=False):
    """Two classes of equal size, in which each patient's outcome is there `copies` times."""
    patient = np.repeat(np.arange(len(right)), copies)
    truth = patient % 2
    predicted = np.where(np.asarray(right)[patient], truth, 1 - truth)
    image = patient if same_image else np.arange(len(patient))
    outcomes = Outcomes(("a", "b"), truth, predicted, np.eye(2)[predicted], image, patient)
    return estimate(outcomes, resample_patients(len(right), 2000, seed=0), 0.95)


@pytest.mark.parametrize("wrong", [0, 2, 30, 100])
@pytest.mark.parametrize(("copies", "same_image"), [(1, False), (2, False), (5, True)])
def test_identical_fellow_eyes_and_repeats_leave_the_wilson_interval_of_the_patients(
    wrong, copies, same_image
):
    found = estimates_of(np.arange(100) >= wrong, copies, same_image)
    wilson = stats.binomtest(100 - wrong, 100).proportion_ci(method="wilson")
    assert found.interval(("all", "overall_accuracy")) == pytest.approx(wilson, abs=0.004)


def test_a_perfect_score_on_few_patients_is_not_certain():
    table = estimates_of(np.ones(20, bool)).table().query("metric != 'brier'")
    assert (table["ci_high"] == 1).all()
    assert table["ci_low"].between(0.5, 0.9).all()


@pytest.mark.parametrize(
    "scenario",
    [Scenario(patients=150), Scenario(patients=200, prevalence=(0.85, 0.15), separation=2.6, repeats=2)],
    ids=["typical", "small class, near 1, repeated"],
)
def test_intervals_cover_and_equal_arms_are_seldom_called_different(scenario):
    coverage, different = simulate(scenario, studies=150, resamples=200)
    assert 0.92 <= coverage.mean() <= 0.98
    assert coverage.min() >= 0.9  # Each of these rests on few studies; the benchmark has the tight figures.
    assert different["either, corrected"] <= 0.07


def test_a_paired_difference_agrees_with_the_paired_t_test():
    rng = np.random.default_rng(0)
    first = rng.random(400) < 0.8
    second = np.where(rng.random(400) < 0.2, rng.random(400) < 0.6, first)
    row = compare({"1": estimates_of(first), "2": estimates_of(second)}, [("1", "2")]).iloc[0]
    oracle = stats.ttest_rel(first.astype(float), second.astype(float))
    assert row["difference"] == pytest.approx(first.mean() - second.mean())
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(oracle.confidence_interval(), abs=0.002)
    assert row["p"] == pytest.approx(oracle.pvalue, rel=0.4)


def test_identical_arms_do_not_differ():
    found = estimates_of(np.arange(40) > 7)
    assert (compare({"1": found, "2": found}, [("1", "2")])["p_holm"] == 1).all()


def test_holm_steps_down_and_passes_over_undefined_tests():
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.6])
