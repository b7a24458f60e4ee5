import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from retina.evaluation import metrics
from retina.evaluation.metrics import Outcomes, measure, measure_weighted


def random_outcomes(seed, n_classes, n=40):
    rng = np.random.default_rng(seed)
    truth = np.resize(np.arange(n_classes), n)
    probabilities = rng.dirichlet(np.ones(n_classes), n).round(1)  # Many ties.
    classes = tuple(f"c{index}" for index in range(n_classes))
    return Outcomes(
        classes, truth, rng.integers(n_classes, size=n), probabilities, np.arange(n), np.arange(n) // 2
    )


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_weighting_a_patient_equals_repeating_their_images(seed, n_classes):
    outcomes = random_outcomes(seed, n_classes)
    weights = np.random.default_rng(seed).integers(1, 4, size=(20, 1))
    repeated = outcomes.take(np.repeat(np.arange(40), weights[outcomes.patient, 0]))
    weighted = {key: value[0] for key, value in measure_weighted(outcomes, weights, 0.8).items()}
    assert weighted == pytest.approx(measure(repeated, 0.8), nan_ok=True)


@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.7, 0.9, 0.95]))
def test_ranking_metrics_treat_ties_as_scikit_learn_does(seed, specificity):
    outcomes = random_outcomes(seed, 2)
    positive, scores = outcomes.truth == 1, outcomes.probabilities[:, 1]
    false_rate, true_rate, _ = sk.roc_curve(positive, scores, drop_intermediate=False)
    found = measure(outcomes, specificity)
    assert found["c1", "auc"] == pytest.approx(sk.roc_auc_score(positive, scores))
    best = true_rate[false_rate <= 1 - specificity + 1e-12].max()
    assert found["c1", "sensitivity_at_specificity"] == pytest.approx(best)


def test_resamples_measured_in_blocks_give_the_same_numbers(monkeypatch):
    outcomes = random_outcomes(0, 3)
    weights = np.random.default_rng(0).integers(0, 3, size=(20, 50))
    whole = measure_weighted(outcomes, weights, 0.9)
    monkeypatch.setattr(metrics, "_BLOCK", 1)
    np.testing.assert_allclose(list(measure_weighted(outcomes, weights, 0.9).values()), list(whole.values()))


def test_a_class_that_is_never_predicted_has_zero_sensitivity_but_no_ppv():
    outcomes = random_outcomes(0, 3)
    found = measure(outcomes.take(outcomes.predicted != 2), 0.9)
    assert found["c2", "sensitivity"] == 0
    assert np.isnan(found["c2", "ppv"])


def test_one_class_alone_has_a_sensitivity_and_little_else():
    outcomes = random_outcomes(0, 3)
    found = measure(outcomes.take(outcomes.truth == 0), 0.9)
    assert 0 < found["c0", "sensitivity"] < 1
    undefined = [("c0", "specificity"), ("c0", "auc"), ("c0", "sensitivity_at_specificity"), ("c0", "ppv")]
    undefined += [("all", "balanced_accuracy"), ("all", "mean_auc"), ("all", "kappa")]
    assert np.isnan([found[key] for key in undefined]).all()
