"""The honest figure for a sweep: in each fold, the arm that looked best from the training set alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from retina.model.methods import method_for
from retina.model.training.fits import Fit
from retina.model.training.tuning import balanced_log_loss, inner_folds
from retina.study.config.arms import ArmSpec
from retina.study.config.schema import Config
from retina.study.fitting import Checkpoints
from retina.study.planning import plan_fits

_INNER_FOLDS = 3


class Selection:
    """Chooses among the arms of one sweep, for one fold.

    Methods that validate themselves as they fit cost nothing more. Others are cross-validated within the
    training set by `fits`, which must be run before `winner` is called.
    """

    def __init__(self, outer: Sequence[Fit], train: pd.DataFrame) -> None:
        self._outer, self._splits = outer, []
        first, arms = outer[0], [fit.settings for fit in outer]
        if not _are_free(arms):
            train = train.sort_values(["sha256", "label"])
            labels = pd.Index(first.classes).get_indexer(train["label"])
            groups = pd.factorize(train["group"])[0]
            for fitted, validate in inner_folds(labels, groups, _INNER_FOLDS, first.seed):
                rows = train.iloc[validate]
                fits = plan_fits(arms, train.iloc[fitted], rows, first.classes, first.seed, first.framing)
                self._splits.append((fits, rows["sha256"], labels[validate]))
        self.fits = [fit for fits, _, _ in self._splits for fit in fits]

    def winner(self, checkpoints: Checkpoints) -> int:
        return min(range(len(self._outer)), key=lambda arm: self._loss(arm, checkpoints))

    def _loss(self, arm: int, checkpoints: Checkpoints) -> float:
        if not self._splits:
            return checkpoints.read(self._outer[arm])["chosen"]["validation_loss"]
        found = np.vstack([checkpoints.probabilities(fits[arm], hashes) for fits, hashes, _ in self._splits])
        labels = np.concatenate([labels for _, _, labels in self._splits])
        return balanced_log_loss(np.log(np.maximum(found, 1e-12)), labels)


def nested_families(config: Config) -> dict[str, list[ArmSpec]]:
    """The sweeps that get a nested arm, by the name of that arm."""
    families = defaultdict(list)
    for arm in config.arms:
        if not method_for(arm.settings).is_blind:
            families[f"{arm.family} (nested)"].append(arm)
    wanted = config.study.nested
    return {
        name: arms
        for name, arms in families.items()
        if len(arms) > 1 and (_are_free([arm.settings for arm in arms]) if wanted is None else wanted)
    }


def _are_free(arms: Sequence[object]) -> bool:
    return all(method_for(settings).validates_itself for settings in arms)
