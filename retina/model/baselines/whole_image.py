"""Methods that turn the whole field into one vector with nothing learned, and classify that."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from retina.features.describe import describe
from retina.features.settings import DESCRIPTORS
from retina.imaging.field import Field
from retina.model.assessment import Assessment
from retina.model.baselines.settings import WholeImageSettings
from retina.model.classifier.scoring import Classifier
from retina.model.method import Example, Method, Predictor, State, Training


class WholeImageMethod(Method[WholeImageSettings]):
    validates_itself = True
    features: ClassVar[str]
    """A sentence on what the vector holds."""

    @abstractmethod
    def vector(self, field: Field) -> np.ndarray: ...

    def describe(self) -> str:
        return f"{self.features} {self.settings.classifier.describe()}"

    def preparation(self) -> State:
        return {}

    def prepare(self, field: Field, seed: int, lesions: np.ndarray | None) -> State:
        return {"vector": self.vector(field)}

    def fit(self, training: Training) -> State:
        from retina.model.classifier.fitting import fit_classifier

        vectors = np.stack([example.prepared()["vector"] for example in training.examples])
        return fit_classifier(vectors, training, self.settings.classifier)

    def restore(self, state: State, classes: tuple[str, ...]) -> Predictor:
        return _WholeImagePredictor(self.vector, Classifier(state, classes))


class LesionBlind(WholeImageMethod):
    """Sees the camera but no lesion: what it scores is what a shortcut is worth."""

    is_blind = True
    features = "Each image was reduced to a tiny thumbnail, the shape of its field and its size in pixels."

    def name(self) -> str:
        return "lesion-blind control"

    def vector(self, field: Field) -> np.ndarray:
        return describe(field, DESCRIPTORS["blind"]())[0].values[0]


class _WholeImagePredictor(Predictor):
    def __init__(self, vector: Callable[[Field], np.ndarray], classifier: Classifier) -> None:
        self._vector, self._classifier = vector, classifier

    def assess(self, field: Field) -> Assessment:
        return self._classifier.assess(self._vector(field))

    def predict(self, example: Example) -> np.ndarray:
        return self._classifier.assess(example.prepared()["vector"]).probabilities
