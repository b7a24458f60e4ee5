"""The honest figure for a sweep: in each fold, the arm that looked best from the training set alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from retina.model.methods import method_for
from retina.model.tuning import balanced_log_loss, inner_folds
from retina.study.config.arms import ArmSpec
from retina.study.config.schema import Config
from retina.study.fitting import Checkpoints
from retina.study.jobs import Job, plan_jobs

_INNER_FOLDS = 3


class Selection:
    """Chooses among the arms of one sweep, for one fold.

    Methods that validate themselves as they fit cost nothing more. Others are cross-validated within the
    training set by `jobs`, which must be run before `winner` is called.
    """

    def __init__(self, outer: Sequence[Job], train: pd.DataFrame) -> None:
        self._outer, self._inner = outer, []
        self.jobs: list[Job] = []
        if not _are_free([job.settings for job in outer]):
            first = outer[0]
            train = train.sort_values(["sha256", "label"])
            labels = pd.Index(first.classes).get_indexer(train["label"])
            for fit, validate in inner_folds(
                labels, pd.factorize(train["group"])[0], _INNER_FOLDS, first.seed
            ):
                rows = train.iloc[validate]
                jobs = plan_jobs(
                    [job.settings for job in outer],
                    train.iloc[fit],
                    rows,
                    first.classes,
                    first.seed,
                    first.field_size,
                )
                self._inner.append((jobs, rows["sha256"], labels[validate]))
                self.jobs += jobs

    def winner(self, checkpoints: Checkpoints) -> int:
        if not self._inner:
            return int(np.argmin([checkpoints.read(job)["chosen"]["validation_loss"] for job in self._outer]))
        labels = np.concatenate([labels for _, _, labels in self._inner])
        losses = []
        for arm in range(len(self._outer)):
            found = np.vstack(
                [checkpoints.probabilities(jobs[arm], hashes) for jobs, hashes, _ in self._inner]
            )
            losses.append(balanced_log_loss(np.log(np.maximum(found, 1e-12)), labels))
        return int(np.argmin(losses))


def nested_families(config: Config) -> dict[str, list[ArmSpec]]:
    """The sweeps that get a nested arm, by the name of that arm."""
    families = defaultdict(list)
    for arm in config.arms:
        if arm.settings.method != "blind":
            families[f"{arm.family} (nested)"].append(arm)
    wanted = config.study.nested
    return {
        name: arms
        for name, arms in families.items()
        if len(arms) > 1 and (_are_free([arm.settings for arm in arms]) if wanted is None else wanted)
    }


def _are_free(arms: Sequence[object]) -> bool:
    return all(method_for(settings).validates_itself for settings in arms)
