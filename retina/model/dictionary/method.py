"""The dictionary method: descriptors are coded with a vocabulary, pooled and classified.

Bag of words is this method with k-means, hard assignment and average pooling. Its fit comes in two parts,
because every image has to be coded in between: `workflows.coding` learns the codebooks and pools the
images, sharing what it can among arms and folds, and `Dictionary.fit` then learns the classifier.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from retina.features.describe import describe, draw_atom
from retina.model.assessment import Assessment
from retina.model.classifier.scoring import Classifier
from retina.model.dictionary.encoding import Reducer, make_coder, pooled
from retina.model.dictionary.evidence import Coded, find_spots
from retina.model.dictionary.settings import DictionarySettings
from retina.model.dictionary.wording import describe_dictionary
from retina.model.method import Example, Method, Predictor, State, Training

if TYPE_CHECKING:
    from retina.imaging.field import Field

_MOST_PICTURES = 256


class Dictionary(Method[DictionarySettings]):
    """A codebook holds, for one descriptor set, `reductions` and `vocabularies`: one of each for a scale."""

    validates_itself = True

    def describe(self) -> str:
        return describe_dictionary(self.settings)

    def preparation(self) -> None:
        return None

    def fit(self, training: Training) -> State:
        from sklearn.feature_extraction.text import TfidfTransformer

        from retina.model.classifier.fitting import fit_classifier

        vectors = np.stack([example.prepared()["vector"] for example in training.examples])
        idf = TfidfTransformer().fit(vectors != 0).idf_ if self.settings.tfidf else None
        classifier = fit_classifier(
            _weighted(vectors, idf), training, self.settings.classifier, standardise=idf is None
        )
        return classifier | {"idf": idf, "codebooks": list(training.codebooks)}

    def restore(self, state: State, classes: tuple[str, ...]) -> DictionaryPredictor:
        return DictionaryPredictor(self.settings, state, classes)


class DictionaryPredictor(Predictor):
    def __init__(self, settings: DictionarySettings, state: State, classes: tuple[str, ...]) -> None:
        self._sets, self._codebooks, self._idf = settings.sets, state["codebooks"], state["idf"]
        self._classifier = Classifier(state, classes)
        self._steps = [
            [
                (Reducer(reduction), make_coder(vocabulary, settings.coder))
                for reduction, vocabulary in zip(
                    codebook["reductions"], codebook["vocabularies"], strict=True
                )
            ]
            for settings, codebook in zip(self._sets, self._codebooks, strict=True)
        ]

    def code(self, field: Field) -> list[Coded]:
        """The codes of each descriptor set at each scale, in the order of the feature vector."""
        coded = []
        for settings, steps in zip(self._sets, self._steps, strict=True):
            scales = getattr(settings.descriptor, "scales", ())
            for index, found in enumerate(describe(field, settings.descriptor)):
                reduce, coder = steps[index]
                name = settings.descriptor.descriptor + (f"@{scales[index]:g}" if len(scales) > 1 else "")
                coded.append(Coded(name, coder(reduce(found.values)), found.positions, settings.pooling))
        return coded

    def assess(self, field: Field) -> Assessment:
        coded = self.code(field)
        parts = [pooled(part.codes, part.positions, part.pooling) for part in coded]
        vector = _weighted(np.concatenate(parts), self._idf)
        assessment = self._classifier.assess(vector)
        if (effects := self._classifier.effects(vector)) is None:
            return assessment
        by_part = np.split(effects, np.cumsum([len(part) for part in parts[:-1]], dtype=int), axis=1)
        return replace(assessment, evidence=find_spots(coded, by_part, self._classifier.classes, field))

    def predict(self, example: Example) -> np.ndarray:
        return self._classifier.assess(_weighted(example.prepared()["vector"], self._idf)).probabilities

    def atom_pictures(self) -> np.ndarray | None:
        reducer, _ = self._steps[0][0]
        atoms = reducer.restored(self._codebooks[0]["vocabularies"][0]["atoms"][:_MOST_PICTURES])
        if atoms is None:
            return None
        return np.stack([draw_atom(atom, self._sets[0].descriptor) for atom in atoms])


def _weighted(vectors: np.ndarray, idf: np.ndarray | None) -> np.ndarray:
    if idf is None:
        return vectors
    weighted = vectors * idf
    return weighted / np.maximum(np.linalg.norm(weighted, axis=-1, keepdims=True), 1e-30)
