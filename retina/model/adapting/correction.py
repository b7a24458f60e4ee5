"""A change to a model's scores, and the predictor that applies it. Screening imports this."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from retina.model.assessment import Assessment, as_logits, as_probabilities
from retina.model.method import Predictor

if TYPE_CHECKING:
    from retina.imaging.field import Field


class Correction(NamedTuple):
    """The new logits are `scale * logits + offsets + weights @ atom_use`."""

    scale: float
    offsets: np.ndarray
    """(n_classes,)"""
    weights: np.ndarray | None = None
    """(n_classes, n_atoms), if the atoms were weighed afresh."""

    def apply(self, probabilities: np.ndarray, atom_use: np.ndarray | None = None) -> np.ndarray:
        """For one eye, or a row for each."""
        logits = self.scale * as_logits(probabilities) + self.offsets
        if self.weights is not None:
            assert atom_use is not None
            logits += atom_use @ self.weights.T
        return as_probabilities(logits)

    def then(self, later: Correction) -> Correction:
        """This and a later one, as one."""
        weights = later.weights
        if self.weights is not None:
            weights = later.scale * self.weights + (0 if weights is None else weights)
        return Correction(later.scale * self.scale, later.scale * self.offsets + later.offsets, weights)


class Corrected(Predictor):
    """The sign of both lesions has scores of its own, and stays as it was."""

    def __init__(self, predictor: Predictor, correction: Correction, classes: tuple[str, ...]) -> None:
        """Takes `predictor` over."""
        if correction.offsets.shape != (len(classes),):
            raise ValueError("the correction was fitted for other classes")
        if correction.weights is not None:  # inside the method, so that its evidence follows
            predictor.reweigh(correction.weights / correction.scale)
        self._predictor, self._classes = predictor, classes
        self._correction = correction._replace(weights=None)

    def assess(self, field: Field) -> Assessment:
        before = self._predictor.assess(field)
        probabilities, scale = self._correction.apply(before.probabilities), self._correction.scale
        return replace(
            before,
            label=self._classes[probabilities.argmax()],
            probabilities=probabilities,
            evidence=tuple(replace(spot, strength=scale * spot.strength) for spot in before.evidence),
        )

    def atom_use(self, field: Field) -> np.ndarray | None:
        return self._predictor.atom_use(field)

    def atom_pictures(self) -> np.ndarray | None:
        return self._predictor.atom_pictures()
