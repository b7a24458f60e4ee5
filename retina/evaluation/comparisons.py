"""Paired differences between arms that were scored on the same images and the same resamples."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from retina.evaluation.intervals import Estimates, spread
from retina.evaluation.metrics import OVERALL, Key
from retina.evaluation.training_luck import luck_of_difference
from retina.model.proportions import Z_95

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
    if error < 1e-12:
        if abs(difference) < 1e-12:
            return difference, np.nan, np.nan, 1.0
        error = _unpaired_error(*((first, second) if difference > 0 else (second, first)), key)
    reach = float(special.stdtrit(freedom, 0.975)) * error
    p_value = 2 * float(special.stdtr(freedom, -abs(difference) / error))
    return difference, max(-1.0, difference - reach), min(1.0, difference + reach), p_value


def _unpaired_error(ahead: Estimates, behind: Estimates, key: Key) -> float:
    """For a gap that is the same in every resample, as between a perfect arm and a constant one.

    It is not certain for all that, so the sides of the arms' own intervals that face each other are
    combined, as in Newcombe's interval.
    """
    below = ahead.values[key] - ahead.interval(key)[0]
    above = behind.interval(key)[1] - behind.values[key]
    return float(np.hypot(below, above)) / Z_95
