"""The variance that a cross-validation owes to its training images.

Resampling held-out predictions counts each patient once, as a test case. In a cross-validation the same
patient also trains the other folds' models. If a chance likeness lets patient A's eyes teach the model to
get B right, then B's teach it to get A right, and that luck enters the score twice. A model that is all
chance likenesses therefore has twice the resampled variance, and one that any training set would have given
has no more than it.

Where a model lies between the two cannot be measured without refitting it, so it is judged from its AUC.
The constants were set on simulated studies; docs/reference/statistics.md says how far they hold.
"""

import numpy as np

_ALL_LUCK_BELOW, _NO_LUCK_ABOVE = 0.7, 0.98  # AUC
_LEAST_LUCK = 0.2  # A strong model may still be overfitted.
# A fitted cut-off follows the training images, which steadies these and cancels a part of their luck.
_STEADIED = {"sensitivity", "specificity", "ppv", "npv", "sensitivity_at_specificity", "brier"}


def luck_of_metric(metric: str, auc: float, resampled: np.ndarray, resampled_auc: np.ndarray) -> float:
    """The variance to add, as a share of the resampled variance, from 0 to 1.

    The luck moves the classes together or apart, so a metric has its part as far as it moves with the AUC.
    """
    tie = _correlation(resampled, resampled_auc)
    if metric in _STEADIED:
        return _unsteadiness(auc) * tie**2
    return max(_unsteadiness(auc), _LEAST_LUCK) * tie


def luck_of_difference(auc: float, resampled: np.ndarray, resampled_auc: np.ndarray) -> float:
    """The same for a difference between two arms, whose `auc` is their mean.

    What both arms learn reliably cancels, so more of what is left is luck.
    """
    return max(_unsteadiness(auc), _LEAST_LUCK) ** 0.5 * _correlation(resampled, resampled_auc)


def _unsteadiness(auc: float) -> float:
    return 0.0 if np.isnan(auc) else float(np.interp(auc, (_ALL_LUCK_BELOW, _NO_LUCK_ABOVE), (1, 0)))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Without its sign, and 0 where it is undefined."""
    defined = ~np.isnan(first + second)
    if not defined.any():
        return 0.0
    first, second = first[defined], second[defined]
    first, second = first - first.mean(), second - second.mean()
    scale = np.sqrt((first @ first) * (second @ second))
    return float(abs(first @ second) / scale) if scale > 1e-12 else 0.0
