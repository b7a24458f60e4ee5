import numpy as np
import pytest
from scipy import stats

from benchmarks.accuracy.interval_coverage import simulate
from benchmarks.accuracy.simulated_studies import Scenario, draw_study
from retina.evaluation.comparisons import compare, holm
from retina.evaluation.intervals import _auc_variance, estimate, resample_patients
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
    [
        Scenario(patients=150),
        Scenario(patients=200, prevalence=(0.85, 0.15), separation=2.6, repeats=2),
        Scenario(patients=100, prevalence=(0.5, 0.5), features=30, separation=0.7),
    ],
    ids=["typical", "small class, near 1, repeated", "a weak classifier in folds"],
)
def test_intervals_cover_and_equal_arms_are_seldom_called_different(scenario):
    coverage, different = simulate(scenario, studies=150, resamples=200)
    assert 0.92 <= coverage.mean() <= 0.98
    assert coverage.min() >= 0.9  # Each of these rests on few studies; the benchmark has the tight figures.
    assert different["either, corrected"] <= 0.07


def auc_interval(positives, negatives, misranked):
    """The classes lie apart, but for one positive that ranks below so many negatives."""
    rank = np.arange(negatives + positives)
    truth = (rank >= negatives).astype(int)
    score = np.where(rank == negatives, negatives - misranked - 0.5, rank) / len(rank)
    outcomes = Outcomes(("a", "b"), truth, truth, np.c_[1 - score, score], rank, rank)
    return estimate(outcomes, resample_patients(len(rank), 500, seed=0), 0.95).interval(("b", "auc"))


@pytest.mark.parametrize(
    ("positives", "negatives", "lowest"), [(3, 100, 0.7), (10, 30, 0.87), (50, 50, 0.97)]
)
def test_one_misranked_pair_hardly_moves_the_interval_of_a_perfect_auc(positives, negatives, lowest):
    perfect, nearly = (auc_interval(positives, negatives, misranked) for misranked in (0, 1))
    assert lowest < perfect[0] < 1 == perfect[1]
    assert nearly == pytest.approx(perfect, abs=0.015)


@pytest.mark.parametrize("gap", [0, 1, 2.5])
def test_the_expected_variance_of_an_auc_is_that_of_normal_scores(gap):
    scores = np.random.default_rng(0).normal(size=(20_000, 25))
    aucs = (scores[:, :5, None] + gap > scores[:, None, 5:]).mean(axis=(1, 2))
    assert _auc_variance(stats.norm.cdf(gap / 2**0.5), [(5, 20)]) == pytest.approx(aucs.var(), rel=0.05)


@pytest.mark.parametrize("seed", range(25))
def test_on_any_small_study_intervals_hold_their_value_and_agree_with_the_p_value(seed):
    rng = np.random.default_rng(seed)
    scenario = Scenario(patients=rng.choice([2, 5, 12, 40]), separation=rng.choice([0, 0.5, 2, 6]))
    weights = resample_patients(scenario.patients, 200, seed)
    arms = draw_study(scenario, rng)
    external, first, second = (
        estimate(arms[at], weights, 0.95, share) for at, share in [(0, 0), (0, 1), (1, 1)]
    )
    narrow, wide = external.table().dropna(), first.table().dropna()
    assert narrow.eval("-1 <= ci_low <= value <= ci_high <= 1 and ci_low < ci_high").all()
    assert (wide["ci_low"] <= narrow["ci_low"] + 1e-7).all()
    assert (wide["ci_high"] >= narrow["ci_high"] - 1e-7).all()
    tests = compare({"1": first, "2": second}, [("1", "2")]).dropna()
    assert ((tests["p"] < 0.05) == (tests["ci_low"] * tests["ci_high"] > 0)).all()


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


@pytest.mark.parametrize(("patients", "is_clear"), [(6, False), (200, True)])
def test_a_perfect_arm_is_compared_with_a_constant_one(patients, is_clear):
    def arm(calls):
        patient = np.arange(patients)
        outcomes = Outcomes(("a", "b"), patient % 2, calls, np.eye(2)[calls], patient, patient)
        return estimate(outcomes, resample_patients(patients, 200, seed=0), 0.95)

    arms = {"perfect": arm(np.arange(patients) % 2), "constant": arm(np.zeros(patients, int))}
    table = compare(arms, [("perfect", "constant"), ("constant", "perfect")])
    assert table["difference"].tolist() == [0.5, 0.5, -0.5, -0.5]
    assert (table["p_holm"] < 0.05).tolist() == [is_clear] * 4 and table["p_holm"].notna().all()
    perfect, constant = (
        stats.binomtest(right, patients).proportion_ci(method="wilson") for right in (patients, patients // 2)
    )
    newcombe = np.hypot(1 - perfect.low, constant.high - 0.5)
    reach = newcombe * stats.t.ppf(0.975, patients // 2 - 1) / stats.norm.ppf(0.975)
    assert table["ci_low"][0] == pytest.approx(0.5 - reach, abs=1e-3) == -table["ci_high"][2]


def test_holm_steps_down_and_passes_over_undefined_tests():
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.6])
