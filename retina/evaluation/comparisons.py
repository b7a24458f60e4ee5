"""Paired differences between arms that were scored on the same images and the same resamples."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from retina.evaluation.intervals import Estimates, spread
from retina.evaluation.metrics import OVERALL
from retina.evaluation.training_luck import luck_of_difference

COMPARED_METRICS = ("balanced_accuracy", "mean_auc")


def compare(estimates: Mapping[str, Estimates], pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """First arm minus second, with p-values corrected over every row of the table."""
    rows = [
        (first, second, metric, *paired_difference(estimates[first], estimates[second], metric))
        for first, second in pairs
        for metric in COMPARED_METRICS
    ]
    table = pd.DataFrame(rows, columns=["arm", "against", "metric", "difference", "ci_low", "ci_high", "p"])
    return table.assign(p_holm=holm(table["p"].to_numpy(float)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down correction. An undefined p-value stays so and does not count as a test."""
    n_tests = int(np.sum(~np.isnan(p_values)))
    order = np.argsort(p_values)[:n_tests]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(n_tests, 0, -1)))
    return corrected


def paired_difference(first: Estimates, second: Estimates, metric: str) -> tuple[float, float, float, float]:
    """The difference, its interval and its p-value, which is below 0.05 just when the interval excludes 0."""
    key, auc = (OVERALL, metric), (OVERALL, "mean_auc")
    difference = first.values[key] - second.values[key]
    resampled = first.resampled[key] - second.resampled[key]
    luck = luck_of_difference(
        (first.values[auc] + second.values[auc]) / 2, resampled, first.resampled[auc] - second.resampled[auc]
    )
    error = spread(resampled) * (1 + first.training_share * luck) ** 0.5
    # The smallest class decides how well the variance of a mean over classes is known.
    freedom = min(first.outcomes.patients_by_class()) - 1
    if np.isnan(difference) or freedom < 1:
        return difference, np.nan, np.nan, np.nan
    if error < 1e-12:  # The arms never differ, or differ alike in every resample: no variance to test with.
        return difference, np.nan, np.nan, 1.0 if abs(difference) < 1e-12 else np.nan
    reach = float(special.stdtrit(freedom, 0.975)) * error
    p_value = 2 * float(special.stdtr(freedom, -abs(difference) / error))
    return difference, max(-1.0, difference - reach), min(1.0, difference + reach), p_value
