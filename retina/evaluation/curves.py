"""What the figures of one arm are drawn from."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_curve

from retina.evaluation.metrics import Outcomes

_ROC_STEP = 0.004  # Points closer together than this cannot be told apart in print.
_CALIBRATION_BINS = 10


def confusion(outcomes: Outcomes) -> pd.DataFrame:
    """Counts of predictions, and each as a share of its true class."""
    counts = confusion_matrix(outcomes.truth, outcomes.predicted, labels=range(len(outcomes.classes)))
    cells = pd.MultiIndex.from_product([outcomes.classes] * 2, names=["label", "predicted"])
    table = pd.DataFrame({"count": counts.ravel()}, index=cells).reset_index()
    return table.assign(share=table["count"] / table.groupby("label")["count"].transform("sum"))


def roc(outcomes: Outcomes) -> pd.DataFrame:
    """Each class against the rest, for the classes that have a curve.

    An image is positive if its probability is at least `threshold`, which is undefined where none is.
    """
    points = []
    for index, name in enumerate(outcomes.classes):
        positive = outcomes.truth == index
        if positive.any() and not positive.all():
            false_rate, true_rate, thresholds = roc_curve(positive, outcomes.probabilities[:, index])
            thresholds[0] = np.nan
            travelled = false_rate + true_rate
            _, first_of_each_step = np.unique(travelled // _ROC_STEP, return_index=True)
            kept = np.union1d(first_of_each_step, len(travelled) - 1)
            points += [(name, 1 - false_rate[at], true_rate[at], thresholds[at]) for at in kept]
    return pd.DataFrame(points, columns=["class", "specificity", "sensitivity", "threshold"])


def calibration(outcomes: Outcomes) -> pd.DataFrame:
    """Mean predicted probability against observed frequency, in bins that hold equally many predictions.

    Both are given for the set as it is and with its classes weighted equally, because a model can only be
    calibrated for one mix of classes.
    """
    bins = []
    n_bins = int(np.clip(len(np.unique(outcomes.image)) // 40, 2, _CALIBRATION_BINS))
    balancing = 1 / np.bincount(outcomes.truth)[outcomes.truth]
    for index in np.unique(outcomes.truth):
        scores = outcomes.probabilities[:, index]
        pairs = np.column_stack([scores, outcomes.truth == index])
        inner_edges = np.quantile(scores, np.linspace(0, 1, n_bins + 1)[1:-1])
        bin_of = np.searchsorted(inner_edges, scores)
        for number in np.unique(bin_of):
            inside = bin_of == number
            balanced = np.average(pairs[inside], axis=0, weights=balancing[inside])
            bins.append((outcomes.classes[index], inside.sum(), *pairs[inside].mean(axis=0), *balanced))
    columns = ["class", "count", "probability", "frequency", "balanced_probability", "balanced_frequency"]
    return pd.DataFrame(bins, columns=columns)
