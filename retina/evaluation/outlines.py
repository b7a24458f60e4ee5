"""How well outlines agree with graders' marks, from a table with a row for each eye and kind of lesion."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from retina.evaluation.intervals import amount_interval, resample_patients, share_interval

SHARES = ("dice", "area_precision", "lesion_sensitivity", "lesion_precision", "area_icc")
_FEWEST_PATIENTS = 3  # for an interval


def outline_agreement(overlaps: pd.DataFrame, resamples: int, seed: int) -> pd.DataFrame:
    """A row for each kind and metric. `overlaps` has the columns of an `Overlap`, and a `group`."""
    rows = [
        (kind, len(eyes), *estimate)
        for kind, eyes in overlaps.groupby("kind", sort=False)
        for estimate in _estimates(eyes, resamples, seed)
    ]
    return pd.DataFrame(rows, columns=["kind", "images", "metric", "value", "ci_low", "ci_high"])


def intraclass_correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Absolute agreement of single measures, ICC(A,1) of McGraw and Wong, for each row of `weights`."""
    count = weights.sum(axis=1)
    _, of_sums = _mean_and_variance(first + second, weights)
    bias, of_differences = _mean_and_variance(first - second, weights)
    return (of_sums - of_differences) / (of_sums + of_differences + 2 * (bias**2 - of_differences / count))


def _estimates(eyes: pd.DataFrame, resamples: int, seed: int) -> Iterator[tuple[str, float, float, float]]:
    patient, patients = pd.factorize(eyes["group"])
    drawn = resample_patients(len(patients), resamples, seed)[patient].T
    with np.errstate(divide="ignore", invalid="ignore"):
        metrics = _metrics(eyes, np.vstack([np.ones(len(eyes)), drawn]))
    for name, (value, *samples) in metrics.items():
        interval = share_interval if name in SHARES else amount_interval
        if len(patients) < _FEWEST_PATIENTS:
            yield name, value, np.nan, np.nan
        else:
            yield name, value, *interval(value, np.array(samples), len(patients))


def _metrics(eyes: pd.DataFrame, weights: np.ndarray) -> dict[str, np.ndarray]:
    def total(column: str) -> np.ndarray:
        return weights @ eyes[column].to_numpy(float)

    has_scale = eyes["marked_mm2"].notna().to_numpy()
    marked, outlined = (eyes[name].to_numpy(float)[has_scale] for name in ("marked_mm2", "outlined_mm2"))
    bias, variance = _mean_and_variance(outlined - marked, weights[:, has_scale])
    return {
        "dice": 2 * total("common_share") / (total("marked_share") + total("outlined_share")),
        "area_precision": total("common_share") / total("outlined_share"),
        "lesion_sensitivity": total("marks_found") / total("marks"),
        "lesion_precision": total("outlines_right") / total("outlines"),
        "area_icc": intraclass_correlation(outlined, marked, weights[:, has_scale]),
        "area_bias_mm2": bias,
        "area_lower_limit_mm2": bias - 1.96 * np.sqrt(variance),
        "area_upper_limit_mm2": bias + 1.96 * np.sqrt(variance),
    }


def _mean_and_variance(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = weights.sum(axis=1)
    mean = weights @ values / count
    return mean, (weights * (values - mean[:, None]) ** 2).sum(axis=1) / (count - 1)
