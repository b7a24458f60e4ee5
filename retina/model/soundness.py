"""Checks on a model file's arrays. Its digest shows damage, but not what another program wrote wrongly."""

from typing import Any

import numpy as np

from retina.model.held_out import HeldOut

_PRINT_BYTES = 192


def check_arrays(value: Any, n_classes: int, key: str = "") -> None:
    """Raises ValueError for what would else fail, or quietly mislead, long after the model was loaded."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf" or not np.isfinite(value).all():
            raise ValueError(f"{key} must hold finite numbers")
        if key == "prints" and (value.dtype, value.shape[1:]) != (np.uint8, (_PRINT_BYTES,)):
            raise ValueError("these are no vessel prints")
    elif isinstance(value, list):
        for item in value:
            check_arrays(item, n_classes, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            check_arrays(item, n_classes, name)
        if key == "held_out":
            _check_held_out(HeldOut.restore(value), n_classes)
        # A single offset would be broadcast to every row, and give a score.
        for rows, offsets in (("weights", "bias"), ("atoms", "thresholds")):
            if offsets in value and rows in value and value[offsets].shape != value[rows].shape[:1]:
                raise ValueError(f"{offsets} must have a value for each row of {rows}")
        if key == "correction" and value["offsets"].shape != (n_classes,):
            raise ValueError("an adaptation must have an offset for each class")


def _check_held_out(scores: HeldOut, n_classes: int) -> None:
    """These set the threshold for referral."""
    count = len(scores.probabilities)
    if (
        scores.probabilities.shape != (count, n_classes)
        or any(column.shape != (count,) for column in (scores.labels, scores.sources, scores.patients))
        or any(column.dtype.kind != "i" or (column < 0).any() for column in (scores.labels, scores.patients))
        or (scores.labels >= n_classes).any()
        or (scores.probabilities < 0).any()
        or not np.allclose(scores.probabilities.sum(axis=1), 1, atol=1e-3)
    ):
        raise ValueError("the held-out scores do not fit each other or the classes")
