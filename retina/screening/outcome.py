"""What screening found in one file, and when a person should look at it."""

from collections.abc import Sequence
from typing import NamedTuple

from retina.imaging.eye import ERROR, SKIPPED, UNGRADABLE
from retina.model.classes import normal_class

SCORED = "scored"
STATUSES = (SCORED, UNGRADABLE, SKIPPED, ERROR)
CLOSE_CALL, BOTH_LESIONS, UNFAMILIAR = "close call", "signs of both lesions", "unlike the training images"

SURE_PROBABILITY = 0.7
"""A label less probable than this is a close call."""
REAL_PROBABILITY = 0.2
"""A lesion at least this probable has shown signs."""


class Mark(NamedTuple):
    """A spot of evidence, placed both in the original's pixels and as fractions of the thumbnail."""

    label: str
    x: float
    y: float
    strength: float
    atoms: str
    thumbnail_x: float
    thumbnail_y: float


class Outcome(NamedTuple):
    status: str
    reason: str = ""
    label: str = ""
    probabilities: Sequence[float] = ()
    unfamiliar: bool = False
    laterality: str = ""
    evidence: Sequence[Mark] = ()


def review_flags(
    classes: Sequence[str], label: str, probabilities: Sequence[float], unfamiliar: bool = False
) -> list[str]:
    probability = dict(zip(classes, probabilities, strict=True))
    normal = normal_class(classes)
    lesions = [name for name in classes if name != normal and probability[name] >= REAL_PROBABILITY]
    applies = {
        CLOSE_CALL: probability[label] < SURE_PROBABILITY,
        BOTH_LESIONS: normal is not None and len(lesions) > 1,
        UNFAMILIAR: unfamiliar,
    }
    return [flag for flag, raised in applies.items() if raised]
