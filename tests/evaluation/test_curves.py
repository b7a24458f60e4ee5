import numpy as np
from scipy.special import softmax

from retina.evaluation.curves import calibration, roc
from retina.evaluation.metrics import Outcomes


def test_probabilities_that_are_right_for_equal_classes_look_so_only_when_balanced():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], [40_000, 8_000])
    probabilities = softmax(np.eye(2)[truth] + rng.normal(size=(len(truth), 2)), axis=1)  # Bayes's rule.
    rows = np.arange(len(truth))
    bins = calibration(Outcomes(("a", "b"), truth, probabilities.argmax(axis=1), probabilities, rows, rows))
    np.testing.assert_allclose(bins["balanced_frequency"], bins["balanced_probability"], atol=0.03)
    assert (bins["frequency"] - bins["probability"]).abs().max() > 0.2


def test_each_threshold_gives_its_point_of_the_roc_curve():
    rng, rows = np.random.default_rng(0), np.arange(900)
    truth = rows % 2
    probabilities = softmax(np.eye(2)[truth] + rng.normal(size=(900, 2)), axis=1).round(2)
    points = roc(Outcomes(("a", "b"), truth, truth, probabilities, rows, rows)).query("`class` == 'b'")
    called = probabilities[:, 1:] >= points["threshold"].to_numpy()
    np.testing.assert_allclose(called[truth == 1].mean(axis=0), points["sensitivity"])
    np.testing.assert_allclose(1 - called[truth == 0].mean(axis=0), points["specificity"], atol=1e-12)
