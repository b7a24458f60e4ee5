"""Every metric of one arm, under many weightings of its patients at once.

A bootstrap resample is a whole-number weight for each patient, so one sort of the scores serves all
resamples. Calling scikit-learn once a resample gives the same numbers, hundreds of times more slowly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

OVERALL = "all"
"""What stands in the `class` column for a metric of all classes together."""
CLASS_METRICS = (
    "accuracy",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "f1",
    "auc",
    "sensitivity_at_specificity",
    "brier",
)
OVERALL_METRICS = ("balanced_accuracy", "mean_auc", "kappa", "overall_accuracy")

Key = tuple[str, str]
"""A class and a metric."""

_BLOCK = 1 << 20  # Weights handled at once: bounds the memory, whatever the number of images.


@dataclass(frozen=True)
class Outcomes:
    """One arm's predictions as arrays, with a row for each image in each repeat."""

    classes: tuple[str, ...]
    truth: np.ndarray
    """(n,) indices into `classes`."""
    predicted: np.ndarray
    probabilities: np.ndarray
    """(n, n_classes)."""
    image: np.ndarray
    """(n,) whole numbers that tell images apart."""
    patient: np.ndarray
    """(n,) rows of the weights."""

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, classes: Sequence[str], patient_of: pd.Series) -> Self:
        """`rows` are one arm's predictions, and `patient_of` gives each path a number from 0."""
        image = patient_of.index.get_indexer(rows["path"])
        return cls(
            tuple(classes),
            pd.Index(classes).get_indexer(rows["label"]),
            pd.Index(classes).get_indexer(rows["predicted"]),
            rows[[f"p_{name}" for name in classes]].to_numpy(float),
            image,
            patient_of.to_numpy()[image],
        )

    def take(self, rows: np.ndarray) -> "Outcomes":
        arrays = (self.truth, self.predicted, self.probabilities, self.image, self.patient)
        return Outcomes(self.classes, *(array[rows] for array in arrays))

    def patients_by_class(self) -> list[int]:
        """For each class that is present, how many patients have it."""
        return [len(np.unique(self.patient[self.truth == index])) for index in np.unique(self.truth)]


def measure(outcomes: Outcomes, specificity: float) -> dict[Key, float]:
    """Every metric, NaN where it is undefined."""
    once_each = np.ones((outcomes.patient.max() + 1, 1))
    return {key: float(value[0]) for key, value in measure_weighted(outcomes, once_each, specificity).items()}


def measure_weighted(outcomes: Outcomes, weights: np.ndarray, specificity: float) -> dict[Key, np.ndarray]:
    """Every metric under each column of `weights` (n_patients, n_resamples), NaN where it is undefined."""
    patients, patient = np.unique(outcomes.patient, return_inverse=True)
    rankings = [
        _Ranking(outcomes.probabilities[:, index], outcomes.truth == index, patient)
        for index in range(len(outcomes.classes))
    ]
    width = max(16, _BLOCK // len(patient))
    blocks = []
    for start in range(0, weights.shape[1], width):
        some_weights = weights[patients, start : start + width].astype(float)
        with np.errstate(invalid="ignore", divide="ignore"):
            blocks.append(_measure_block(outcomes, patient, rankings, some_weights, specificity))
    return {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}


class _Ranking:
    """Where each image of a class stands among the images of the other classes, by that class's score."""

    def __init__(self, scores: np.ndarray, positive: np.ndarray, patient: np.ndarray) -> None:
        order = np.argsort(scores[~positive])
        negative_scores = scores[~positive][order]
        self.negatives = patient[~positive][order]
        self.positives = patient[positive]
        self.lower = np.searchsorted(negative_scores, scores[positive], side="left")
        self.lower_or_tied = np.searchsorted(negative_scores, scores[positive], side="right")
        self.squared_error = np.bincount(patient, (scores - positive) ** 2)

    def auc_and_sensitivity(self, weights: np.ndarray, specificity: float) -> tuple[np.ndarray, np.ndarray]:
        running = np.zeros((len(self.negatives) + 1, weights.shape[1]))
        np.cumsum(weights[self.negatives], axis=0, out=running[1:])
        positives, n_negative, lower = weights[self.positives], running[-1], running[self.lower]
        n_positive = np.where(n_negative > 0, positives.sum(axis=0), np.nan)
        outranked = np.einsum("ij,ij->j", positives, lower + running[self.lower_or_tied]) / 2
        # An image is found if a threshold at its own score leaves enough of the other classes below.
        found = np.einsum("ij,ij->j", positives, lower >= specificity * n_negative - 1e-9)
        return outranked / (n_positive * n_negative), found / n_positive


def _measure_block(
    outcomes: Outcomes, patient: np.ndarray, rankings: list[_Ranking], weights: np.ndarray, specificity: float
) -> dict[Key, np.ndarray]:
    n_classes = len(outcomes.classes)
    cell = outcomes.truth * n_classes + outcomes.predicted  # In the flattened confusion matrix.
    tally = sparse.csr_array((np.ones(len(cell)), (cell, patient)), shape=(n_classes**2, len(weights)))
    confusion = (tally @ weights).reshape(n_classes, n_classes, -1)
    actual, called, hits = confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal().T
    total = actual.sum(axis=0)
    rejections = total - actual - called + hits
    ranked = [ranking.auc_and_sensitivity(weights, specificity) for ranking in rankings]
    # With images on one side only, PPV and NPV are 0 or 1 whatever the model does.
    mixed = (actual > 0) & (actual < total)
    by_class = {
        "accuracy": (hits + rejections) / total,
        "sensitivity": hits / actual,
        "specificity": rejections / (total - actual),
        "ppv": np.where(mixed, hits / called, np.nan),
        "npv": np.where(mixed, rejections / (total - called), np.nan),
        "f1": np.where(mixed, 2 * hits / (actual + called), np.nan),
        "auc": np.array([auc for auc, _ in ranked]),
        "sensitivity_at_specificity": np.array([sensitivity for _, sensitivity in ranked]),
        "brier": np.array([ranking.squared_error for ranking in rankings]) @ weights / total,
    }

    present = np.unique(outcomes.truth)
    agreement, by_chance = hits.sum(axis=0) / total, (actual * called).sum(axis=0) / total**2
    overall = {
        "balanced_accuracy": by_class["sensitivity"][present].mean(axis=0),
        "mean_auc": by_class["auc"][present].mean(axis=0),
        "kappa": (agreement - by_chance) / (1 - by_chance),
        "overall_accuracy": agreement,
    }
    if len(present) == 1:
        overall["balanced_accuracy"] = overall["kappa"] = np.full(weights.shape[1], np.nan)
    measured = {(OVERALL, metric): overall[metric] for metric in OVERALL_METRICS}
    for index, name in enumerate(outcomes.classes):
        measured |= {(name, metric): by_class[metric][index] for metric in CLASS_METRICS}
    return measured
