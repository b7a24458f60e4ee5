"""A fitted classifier of feature vectors, as plain arrays."""

import numpy as np

from retina import core
from retina.model.assessment import Assessment
from retina.model.method import State


class Classifier:
    """Logits are `weights @ inputs + bias`. The inputs are the vector less its training mean or, if the
    classifier is not linear, the class scores of a discriminative dictionary."""

    def __init__(self, state: State, classes: tuple[str, ...]) -> None:
        self.classes, self._state = classes, state
        self._mean, self._weights, self._bias = state["mean"], state["weights"], state["bias"]
        if len(self._weights) != len(classes):
            raise ValueError("the classifier was fitted for other classes")
        self._scorer = state.get("dictionary")

    def assess(self, vector: np.ndarray) -> Assessment:
        inputs = vector.astype(np.float64) - self._mean
        if self._scorer:
            inputs = dictionary_scores(self._scorer, inputs[None])[0]
        logits = self._weights @ inputs + self._bias
        odds = np.exp(logits - logits.max())
        return Assessment(self.classes[logits.argmax()], odds / odds.sum())

    def effects(self, vector: np.ndarray) -> np.ndarray | None:
        """(n_classes, n_features): what each feature adds to a class's lead over the others, if linear.

        Only what is stronger than in the average training image counts, since an absence has no place.
        """
        if self._scorer:
            return None
        excess = np.where(np.abs(vector) > np.abs(self._mean), vector - self._mean, 0)
        return (self._weights - self._weights.mean(axis=0)) * excess


def dictionary_scores(scorer: State, features: np.ndarray) -> np.ndarray:
    return core.class_scores(as_directions(features, scorer["projection"]), **scorer["arrays"])


def as_directions(features: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Subspaces cannot tell x from -x, which is how centred classes differ. A constant coordinate can."""
    return np.column_stack([features @ projection.T, np.ones(len(features))])
