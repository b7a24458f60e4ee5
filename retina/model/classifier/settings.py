"""The settings of the classifier."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from retina.model.options import Count, Listed, Options, Word

_CLASSIFIERS = {
    "svm": "a linear support vector machine (one class against the rest)",
    "logistic": "logistic regression",
    "src": "sparse representation-based classification",
    "metaface": "one dictionary per class",
    "incoherent": "mutually incoherent class dictionaries",
    "fddl": "Fisher discrimination dictionary learning",
    "dksvd": "discriminative K-SVD",
}
LINEAR_CLASSIFIERS = ("svm", "logistic")


class ClassifierSettings(Options):
    classifier: Annotated[
        Literal["svm", "logistic", "src", "metaface", "incoherent", "fddl", "dksvd"], Word
    ] = Field(default="svm", description="What turns an image's feature vector into class scores.")
    c_values: Annotated[tuple[Annotated[float, Field(ge=1e-4, le=1e4)], ...], Listed] = Field(
        default=(0.3, 1.0, 3.0, 10.0, 30.0, 100.0),
        min_length=1,
        max_length=30,
        description="The values of C to try, rising until the loss has worsened twice running. Feature "
        "vectors are scaled to a mean length of 1.",
    )
    class_atoms: Count = Field(
        default=20, ge=1, le=1000, description="Atoms per class, for the classifiers that learn a dictionary."
    )
    inner_folds: Count = Field(
        default=3,
        ge=2,
        le=20,
        description="Folds of the training set on which C and the calibration are chosen.",
    )

    chosen_by = "classifier"
    only_for: ClassVar = {
        "c_values": LINEAR_CLASSIFIERS,
        "class_atoms": ("metaface", "incoherent", "fddl", "dksvd"),
    }

    def describe(self) -> str:
        name, calibration = _CLASSIFIERS[self.classifier], "Probabilities"
        if self.classifier in LINEAR_CLASSIFIERS:
            name, calibration = f"{name}, with balanced classes", "C was chosen, and probabilities"
        return (
            f"The classifier was {name}. {calibration} were calibrated for equal prevalence, by "
            f"{self.inner_folds}-fold cross-validation grouped by patient within the training set."
        )
