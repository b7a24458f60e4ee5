"""An eye and a model to a verdict: the step that screening, evaluation and `predict` share."""

import numpy as np

from retina.imaging.errors import plain_memory_errors
from retina.imaging.field import Field
from retina.imaging.quality import Quality
from retina.model.assessment import Assessment
from retina.model.store import Model
from retina.model.verdict import Verdict, verdict, worth_scoring


def grade(field: Field, quality: Quality, model: Model) -> tuple[Verdict, Assessment | None]:
    """The model is not asked where no answer could overrule a refusal."""
    with plain_memory_errors():
        assessment = model.assess(field) if worth_scoring(quality, model.classes) else None
    if assessment and not np.isfinite(assessment.probabilities).all():
        raise FloatingPointError  # the arg-max of NaNs is the first class, which may be normal
    return verdict(quality, assessment, model.classes), assessment
