"""The one rule that turns a picture's quality and a model's assessment into what the user is told."""

from collections.abc import Sequence
from dataclasses import dataclass

from retina.imaging.quality import Quality
from retina.model.assessment import Assessment
from retina.model.classes import normal_class, other_label

_PLAIN = 0.9  # the probability of any lesion from which one counts as plain


@dataclass(frozen=True)
class Verdict:
    reason: str | None
    """Why the eye is ungradable, with the remedy. None if it has a label."""
    label: str = ""
    """One of the model's classes or `other_label(classes)`. Empty if the eye is ungradable."""
    abnormal_macula: bool = False
    """The macula is plainly abnormal, and the label is a class of the model that may not say so."""
    poor_picture: str | None = None
    """What the picture would have been refused for, had its lesion not been plain."""


def worth_scoring(quality: Quality, classes: Sequence[str]) -> bool:
    """False if the eye is ungradable whatever the model says."""
    # Without a normal class, every picture gets some lesion's name, so a label shows nothing.
    return quality.reason is None or (quality.lesions_may_show and normal_class(classes) is not None)


def verdict(quality: Quality, assessment: Assessment | None, classes: Sequence[str]) -> Verdict:
    """The final label or refusal. `assessment` may be None where the eye is not `worth_scoring`."""
    if not worth_scoring(quality, classes):
        return Verdict(quality.reason)
    if assessment is None:
        raise ValueError("This eye is worth scoring, so its verdict needs the model's assessment.")
    normal = normal_class(classes)
    if quality.reason is not None:
        lesion = sum(p for name, p in zip(classes, assessment.probabilities, strict=True) if name != normal)
        is_plain = assessment.label != normal and lesion >= _PLAIN
        if not is_plain:
            return Verdict(quality.reason)
    if assessment.label == normal:
        return Verdict(None, other_label(classes) if quality.is_abnormal else assessment.label)
    return Verdict(None, assessment.label, quality.is_abnormal, quality.reason)
