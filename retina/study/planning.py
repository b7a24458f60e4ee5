"""From rows of a cohort to the fits that they call for."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from retina.imaging.eye import Framing
from retina.model.methods import method_for
from retina.model.training.cache import Image
from retina.model.training.fits import Fit, TrainingSet


def plan_fits(
    arms: Sequence[Any],
    train: pd.DataFrame,
    test: pd.DataFrame,
    classes: tuple[str, ...],
    seed: int,
    framing: Framing,
) -> list[Fit]:
    """One fit for each arm's settings, all on one split."""
    uses_masks = [method_for(settings).uses_lesion_masks for settings in arms]
    train = train.sort_values(["sha256", "label", "source", "mask_sha256"])
    test = test.sort_values(["sha256", "mask_sha256"]).drop_duplicates("sha256")
    facts = tuple(train["label"]), tuple(pd.factorize(train["group"])[0].tolist()), tuple(train["source"])
    sides = {
        masks: (TrainingSet(_images(train, masks), *facts), _images(test, masks)) for masks in set(uses_masks)
    }
    return [
        Fit(settings, classes, *sides[masks], seed, framing)
        for settings, masks in zip(arms, uses_masks, strict=True)
    ]


def _images(rows: pd.DataFrame, with_masks: bool) -> tuple[Image, ...]:
    if with_masks:
        return tuple(map(Image, rows["sha256"], rows["mask_sha256"]))
    return tuple(map(Image, rows["sha256"]))
