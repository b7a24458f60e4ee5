"""The settings of the baselines."""

from typing import Literal

from pydantic import Field

from retina.model.classifier.settings import ClassifierSettings
from retina.model.options import Count, Options


class WholeImageSettings(Options):
    method: Literal["blind", "dinov2"]
    classifier: ClassifierSettings = ClassifierSettings()


class ResNetSettings(Options):
    method: Literal["resnet18"] = "resnet18"
    epochs: Count = Field(default=12, ge=1, le=1000, description="Passes over the training images.")
    batch_size: Count = Field(default=16, ge=2, le=256, description="Images in each step.")
    learning_rate: float = Field(default=1e-3, gt=0, le=1, description="The peak of the one-cycle schedule.")
    threads: Count = Field(
        default=1,
        ge=1,
        le=256,
        description="Threads for each fold. Results depend on it, so `--jobs` never sets it.",
    )


BLIND = WholeImageSettings(method="blind")
