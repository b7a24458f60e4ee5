"""95% intervals from resampling patients.

Percentile intervals are too narrow for a small class or a proportion near 1, and have no width at all
when no mistake was seen. So each metric gets a score interval, as Wilson's is for a proportion: the true
values that lie within 1.96 of their own standard errors of what was seen. A formula for independent patients
says how the variance changes with the true value, and the resamples scale it, as in surveys with clusters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import optimize, special

from retina.evaluation.metrics import OVERALL, OVERALL_METRICS, Key, Outcomes, measure_weighted
from retina.evaluation.training_luck import luck_of_metric
from retina.model.proportions import Z_95, wilson

_PROPORTIONS = {
    "accuracy",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "overall_accuracy",
    "balanced_accuracy",
}
# These two were set by simulation.
_BRIER_CASES_A_PATIENT = 1.5  # Squared errors vary less than zeros and ones with the same mean.
_THRESHOLD_ALLOWANCE = 1.1  # A few images fix the threshold, so the resamples know its variance poorly.
_NEAR_END = 1e-9


def resample_patients(n_patients: int, resamples: int, seed: int) -> np.ndarray:
    """(n_patients, resamples): how often each resample draws each patient."""
    rng = np.random.default_rng(seed)
    weights = np.empty((n_patients, resamples), np.uint8)
    for resample in range(resamples):
        weights[:, resample] = np.bincount(rng.integers(n_patients, size=n_patients), minlength=n_patients)
    return weights


def spread(samples: np.ndarray) -> float:
    """The standard deviation of the samples that are defined."""
    defined = samples[~np.isnan(samples)]
    return float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def share_interval(value: float, samples: np.ndarray, patients: int) -> tuple[float, float]:
    """For a ratio of totals that lies between 0 and 1, from its value in each resample."""
    error = spread(samples)
    if not 0 <= value <= 1 or np.isnan(error):
        return amount_interval(value, samples, patients)
    if error < 1e-12 or value in (0, 1):
        return wilson(value, patients)
    return wilson(value, value * (1 - value) / error**2, _student(patients - 1))


def amount_interval(value: float, samples: np.ndarray, patients: int) -> tuple[float, float]:
    reach = _student(patients - 1) * spread(samples)
    return value - reach, value + reach


@dataclass(frozen=True)
class Estimates:
    """One arm's metrics, as observed and in each resample."""

    outcomes: Outcomes
    values: dict[Key, float]
    resampled: dict[Key, np.ndarray]
    training_share: float
    """The share of a cross-validation's patients that these are, or 0 if one model scored them all."""

    def interval(self, key: Key) -> tuple[float, float]:
        value, variance = self.values[key], spread(self.resampled[key]) ** 2
        if np.isnan(value) or np.isnan(variance):
            return np.nan, np.nan
        if key[1] in ("auc", "mean_auc"):
            return self._auc_bounds(key, value, variance)
        if key[1] == "kappa":  # It runs from -1 to 1.
            low, high = self._share_bounds(key, (value + 1) / 2, variance / 4)
            return 2 * low - 1, 2 * high - 1
        return self._share_bounds(key, value, variance)

    def table(self) -> pd.DataFrame:
        rows = [(*key, value, *self.interval(key)) for key, value in self.values.items()]
        return pd.DataFrame(rows, columns=["class", "metric", "value", "ci_low", "ci_high"])

    def _share_bounds(self, key: Key, value: float, variance: float) -> tuple[float, float]:
        metric = key[1]
        cases = _cases(self.outcomes, key, self.outcomes.patient)
        if metric == "brier":
            cases *= _BRIER_CASES_A_PATIENT
        scale = _design_effect(value, variance, value * (1 - value) / cases) * self._widening(key)
        if metric == "sensitivity_at_specificity":
            scale *= _THRESHOLD_ALLOWANCE
        effective = cases / scale
        if metric in _PROPORTIONS:
            # Neither repeats of a cross-validation nor a small class that was lucky add images.
            effective = min(effective, _cases(self.outcomes, key, self.outcomes.image))
        return wilson(value, effective)

    def _auc_bounds(self, key: Key, value: float, variance: float) -> tuple[float, float]:
        sides = list(self._sides.values()) if key[1] == "mean_auc" else [self._sides[key[0]]]

        def expected(auc: float) -> float:
            # Two classes have one AUC between them, and k classes about k - 1 that are independent.
            return _auc_variance(auc, sides) / max(len(sides) - 1, 1)

        scale = _design_effect(value, variance, expected(value)) * self._widening(key)
        return _score_interval(value, lambda auc: scale * expected(auc))

    def _widening(self, key: Key) -> float:
        """What the luck of the training folds multiplies the variance by."""
        if not self.training_share:
            return 1.0
        name, metric = key
        auc = (OVERALL, "mean_auc") if metric in OVERALL_METRICS else (name, "auc")
        luck = luck_of_metric(metric, self.values[auc], self.resampled[key], self.resampled[auc])
        return 1 + self.training_share * luck

    @cached_property
    def _sides(self) -> dict[str, tuple[int, int]]:
        """For each class that is present, the patients with an image in it and with one outside it."""
        truth, patient = self.outcomes.truth, self.outcomes.patient
        return {
            self.outcomes.classes[index]: (
                _distinct(patient[truth == index]),
                _distinct(patient[truth != index]),
            )
            for index in np.unique(truth)
        }


def estimate(
    outcomes: Outcomes, weights: np.ndarray, specificity: float, training_share: float = 0.0
) -> Estimates:
    once_each = np.ones((len(weights), 1), weights.dtype)
    measured = measure_weighted(outcomes, np.hstack([once_each, weights]), specificity)
    values = {key: float(found[0]) for key, found in measured.items()}
    return Estimates(outcomes, values, {key: found[1:] for key, found in measured.items()}, training_share)


def _design_effect(value: float, resampled: float, expected: float) -> float:
    """How many times the `expected` variance the true one is.

    Near the end of the scale a handful of hard cases make up the `resampled` variance, and there may be none.
    So the formula, which takes fellow eyes to be fully alike, is weighed in as one more such case.
    """
    if resampled < 1e-24 or not 0 < value < 1:
        return 1.0
    hard_cases = (value * (1 - value)) ** 2 / expected
    return (hard_cases * resampled / expected + 1) / (hard_cases + 1)


def _auc_variance(auc: float, sides: list[tuple[int, int]]) -> float:
    """With normal scores of equal spread; the mean over these numbers of positives and negatives."""
    of_pair = auc * (1 - auc)
    # The covariance of two pairs that share a patient.
    shared = of_pair - 2 * float(special.owens_t(special.ndtri(auc), 3**-0.5))
    return sum((of_pair + (m + n - 2) * shared) / (m * n) for m, n in sides) / len(sides)


def _score_interval(value: float, variance_at: Callable[[float], float]) -> tuple[float, float]:
    # The variance vanishes at 0 and 1, so the search stays just inside them.
    start = min(max(value, _NEAR_END), 1 - _NEAR_END)

    def excess(truth: float) -> float:
        return abs(truth - start) - Z_95 * variance_at(truth) ** 0.5

    low = optimize.brentq(excess, _NEAR_END, start, xtol=1e-8) if excess(_NEAR_END) > 0 else 0.0
    high = optimize.brentq(excess, start, 1 - _NEAR_END, xtol=1e-8) if excess(1 - _NEAR_END) > 0 else 1.0
    return low, high


def _cases(outcomes: Outcomes, key: Key, unit: np.ndarray) -> float:
    """How many patients or images, as `unit` numbers the rows, a metric is in effect a proportion of."""
    name, metric = key
    if metric in ("accuracy", "overall_accuracy", "brier"):
        return _distinct(unit)
    if metric in OVERALL_METRICS:
        counts = [_distinct(unit[outcomes.truth == index]) for index in np.unique(outcomes.truth)]
        return len(counts) ** 2 / sum(1 / count for count in counts)
    index = outcomes.classes.index(name)
    actual, called = outcomes.truth == index, outcomes.predicted == index
    if metric == "f1":
        return _distinct(unit[actual]) + _distinct(unit[called])
    rows_of = {"specificity": ~actual, "ppv": called, "npv": ~called}
    return _distinct(unit[rows_of.get(metric, actual)])


def _distinct(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def _student(freedom: float) -> float:
    return float(special.stdtrit(max(freedom, 1), 0.975))
