"""Predictions as a table, and pictures of the worst ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from retina.imaging.field import Field
from retina.model.assessment import Spot
from retina.study.results.pictures import ErrorPicture


def prediction_rows(
    arm: str, repeat: int, fold: str, rows: pd.DataFrame, probabilities: np.ndarray, classes: Sequence[str]
) -> pd.DataFrame:
    return pd.DataFrame(
        {"arm": arm, "repeat": repeat, "fold": fold, "path": rows["path"].to_numpy()}
        | {"label": rows["label"].to_numpy(), "predicted": np.asarray(classes)[probabilities.argmax(axis=1)]}
        | {f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)}
    )


def error_picture(row: Any, field: Field, evidence: Sequence[Spot]) -> ErrorPicture:
    """Marks what spoke for the wrong class or, failing that, what little spoke for the right one."""
    spots = [spot for spot in evidence if spot.label == row["predicted"]] or [
        spot for spot in evidence if spot.label == row["label"]
    ]
    places = [tuple(field.from_original((spot.x, spot.y)).tolist()) for spot in spots]
    probability = float(row[f"p_{row['predicted']}"])
    spots_for = spots[0].label if spots else ""
    return ErrorPicture(
        row["arm"], row["path"], row["label"], row["predicted"], probability, field.pixels, places, spots_for
    )
