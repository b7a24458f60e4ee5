"""An adapted model's record of its errors, on which its referrals and corrected prevalence rest."""

import numpy as np

from retina.model.adapting.clinic import Graded
from retina.model.adapting.trial import FEWEST_TO_STAND_ALONE, Trial
from retina.model.classes import normal_class
from retina.model.held_out import ADAPTING_CLINIC, HeldOut

_FEWEST_NORMAL = 10  # patients. They set no threshold, and the corrected prevalence allows for so few.


def known_errors(
    graded: Graded, trial: Trial, classes: tuple[str, ...], earlier: HeldOut | None
) -> HeldOut | None:
    """Each class from the clinic's cross-validation if it has enough patients, or else from `earlier`.

    The earlier scores are corrected like any others. So a threshold that rests on them moves with the
    correction, and goes on referring the eyes that it did.
    """
    fewest = [_FEWEST_NORMAL if name == normal_class(classes) else FEWEST_TO_STAND_ALONE for name in classes]
    is_own = (graded.patients_by_class() >= fewest) & (not trial.is_skewed)
    rows = is_own[graded.labels]
    own = (
        trial.probabilities[rows],
        graded.labels[rows],
        np.full(rows.sum(), ADAPTING_CLINIC),
        graded.patients[rows],
    )
    if is_own.all():
        return HeldOut(*own)
    if earlier is None:
        return None
    rows = ~is_own[earlier.labels]
    others = (
        trial.correction.apply(earlier.probabilities[rows]),
        earlier.labels[rows],
        earlier.sources[rows],
        earlier.patients[rows] + graded.patients.max() + 1,
    )
    return HeldOut(*map(np.concatenate, zip(own, others, strict=True)))
