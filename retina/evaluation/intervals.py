"""95% intervals from resampling patients.

Percentile intervals are too narrow for a small class or a proportion near 1, and have no width at all
when no mistake was seen. So the resamples only give the variance. That sets an effective number of
independent images, as in surveys with clusters, and the interval is that of a proportion of so many.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from retina.evaluation.metrics import OVERALL_METRICS, Key, Outcomes, measure, measure_weighted
from retina.model.proportions import wilson

_PROPORTIONS = {
    "accuracy",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "overall_accuracy",
    "balanced_accuracy",
}
_SKEWED = {"auc", "mean_auc", "brier"}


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

    def interval(self, key: Key) -> tuple[float, float]:
        name, metric = key
        value, error = self.values[key], spread(self.resampled[key])
        if np.isnan(value) or np.isnan(error):
            return np.nan, np.nan
        if metric == "kappa":  # It runs from -1 to 1.
            low, high = self._bounds(name, metric, (value + 1) / 2, error / 2)
            return 2 * low - 1, 2 * high - 1
        return self._bounds(name, metric, value, error)

    def table(self) -> pd.DataFrame:
        rows = [(*key, value, *self.interval(key)) for key, value in self.values.items()]
        return pd.DataFrame(rows, columns=["class", "metric", "value", "ci_low", "ci_high"])

    def _bounds(self, name: str, metric: str, value: float, error: float) -> tuple[float, float]:
        counted = _counted_rows(self.outcomes, name, metric)
        patients = min(len(np.unique(self.outcomes.patient[rows])) for rows in counted)
        if error < 1e-12 or not 0 < value < 1:
            # Nothing shows how alike fellow eyes are, so take them to be fully alike.
            return wilson(value, patients * len(counted))
        effective = value * (1 - value) / error**2
        if metric in _PROPORTIONS:
            # Neither repeats of a cross-validation nor a small class that was lucky add images.
            images = np.array([len(np.unique(self.outcomes.image[rows])) for rows in counted])
            return wilson(value, min(effective, len(images) / np.mean(1 / images)))
        if metric not in _SKEWED:
            return wilson(value, effective, _student(patients - 1))
        # Near the end of the scale a handful of hard cases make up the whole variance, and its degrees
        # of freedom grow with their number; the 4 was set by simulation. The variance is at most that of a
        # proportion of the patients, which bounds the width.
        logit_error = error / (value * (1 - value))
        reach = _student(min(patients - 1, 4 + logit_error**-2)) * logit_error
        widest = wilson(value, patients, _student(patients - 1))
        low, high = special.expit(special.logit(value) + np.array([-reach, reach]))
        return max(float(low), widest[0]), min(float(high), widest[1])


def estimate(outcomes: Outcomes, weights: np.ndarray, specificity: float) -> Estimates:
    resampled = measure_weighted(outcomes, weights, specificity)
    return Estimates(outcomes, measure(outcomes, specificity), resampled)


def _counted_rows(outcomes: Outcomes, name: str, metric: str) -> list[np.ndarray]:
    """Masks of the rows that a metric rests on: one for a proportion, one a class for a mean over classes."""
    if metric in ("accuracy", "overall_accuracy", "brier"):
        return [np.ones(len(outcomes.truth), bool)]
    if metric in OVERALL_METRICS:
        return [outcomes.truth == index for index in np.unique(outcomes.truth)]
    index = outcomes.classes.index(name)
    actual, called = outcomes.truth == index, outcomes.predicted == index
    rows_of = {"specificity": [~actual], "ppv": [called], "npv": [~called], "auc": [actual, ~actual]}
    return rows_of.get(metric, [actual])


def _student(freedom: float) -> float:
    return float(special.stdtrit(max(freedom, 1), 0.975))
