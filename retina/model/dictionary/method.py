"""The dictionary method: descriptors are coded with a vocabulary, pooled and classified.

Bag of words is this method with k-means, hard assignment and average pooling. Its fit comes in two parts,
because every image has to be coded in between: `stages` learns the codebooks and pools the images, sharing
what it can among arms and folds, and `Dictionary.fit` then learns the classifier.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from retina.features.describe import draw_atom
from retina.imaging.eye import Framing
from retina.model.assessment import Assessment
from retina.model.classifier.scoring import Classifier
from retina.model.dictionary import wording
from retina.model.dictionary.encoding import Encoder, pooled
from retina.model.dictionary.evidence import find_spots
from retina.model.dictionary.saved import borrow_codebook
from retina.model.dictionary.settings import DictionarySettings
from retina.model.method import AtomLegend, Borrowed, Example, Method, Predictor, State, Training

if TYPE_CHECKING:
    from retina.imaging.field import Field
    from retina.model.training.cache import Cache
    from retina.model.training.fits import Fit, SharedWork

_MOST_PICTURES = 256


class Dictionary(Method[DictionarySettings]):
    validates_itself = True

    def name(self) -> str:
        return wording.name_dictionary(self.settings)

    def setting_in_words(self, key: str, value: str) -> str:
        words = wording.setting_in_words(key, value)
        return super().setting_in_words(key, value) if words is None else words

    def describe(self) -> str:
        return wording.describe_dictionary(self.settings)

    def atom_legend(self) -> AtomLegend:
        return wording.atom_legend(self.settings)

    @property
    def dictionary_size(self) -> int | None:
        vocabularies = [part.vocabulary for part in self.settings.sets]
        sizes = {each.atoms for each in vocabularies if each.vocabulary != "haar"}
        return sizes.pop() if len(sizes) == 1 else None

    @staticmethod
    def shared_work(fits: Sequence[Fit], cache: Cache) -> SharedWork:
        from retina.model.dictionary.stages import SharedCoding

        return SharedCoding(fits, cache)

    def borrow(
        self, locate: Callable[[str], Path], framing: Framing
    ) -> tuple[DictionarySettings, list[Borrowed]]:
        sets, borrowed = list(self.settings.sets), []
        for index, part in enumerate(sets):
            if path := part.vocabulary.saved_model:
                sets[index], codebook = borrow_codebook(part, locate(path), framing)
                borrowed.append(codebook)
        return self.settings.model_copy(update={"sets": tuple(sets)}), borrowed

    def fit(self, training: Training) -> State:
        from sklearn.feature_extraction.text import TfidfTransformer

        from retina.model.classifier.fitting import fit_classifier

        vectors = np.stack([example.prepared()["vector"] for example in training.examples])
        idf = TfidfTransformer().fit(vectors != 0).idf_ if self.settings.tfidf else None
        classifier = fit_classifier(
            _weighted(vectors, idf), training, self.settings.classifier, standardise=idf is None
        )
        return classifier | {"idf": idf, "codebooks": list(training.learned)}

    def restore(self, state: State, classes: tuple[str, ...]) -> DictionaryPredictor:
        return DictionaryPredictor(self.settings, state, classes)


class DictionaryPredictor(Predictor):
    def __init__(self, settings: DictionarySettings, state: State, classes: tuple[str, ...]) -> None:
        self._codebooks, self._idf = state["codebooks"], state["idf"]
        self._classifier = Classifier(state, classes)
        self._encoders = [Encoder(*pair) for pair in zip(self._codebooks, settings.sets, strict=True)]

    def assess(self, field: Field) -> Assessment:
        coded = [scale for encoder in self._encoders for scale in encoder(field)]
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
        first = self._encoders[0]
        atoms = first.reducers[0].restored(self._codebooks[0]["vocabularies"][0]["atoms"][:_MOST_PICTURES])
        if atoms is None:
            return None
        return np.stack([draw_atom(atom, first.settings.descriptor) for atom in atoms])


def _weighted(vectors: np.ndarray, idf: np.ndarray | None) -> np.ndarray:
    if idf is None:
        return vectors
    weighted = vectors * idf
    return weighted / np.maximum(np.linalg.norm(weighted, axis=-1, keepdims=True), 1e-30)
