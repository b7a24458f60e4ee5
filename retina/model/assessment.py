"""What a model says about one eye."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Spot:
    """One place in the photograph that raised the score of a class."""

    label: str
    x: float
    """In pixels of the original file, as displayed (after any EXIF rotation)."""
    y: float
    strength: float
    """What the spot added to the class's score."""
    atoms: tuple[str, ...]
    """The atoms that contributed most, strongest first, as `<descriptor set>:<index>`."""


@dataclass(frozen=True)
class Assessment:
    label: str
    probabilities: np.ndarray
    """(n_classes,), in the order of the model's `classes`."""
    evidence: tuple[Spot, ...] = ()
    """Strongest first. Empty for a method that cannot point at places."""
    both_lesions: bool = False
    """There is evidence of exudates and of drusen. Always False from a model that was not taught to tell."""


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, np.finfo(np.float32).tiny, dtype=np.float64))


def as_probabilities(logits: np.ndarray) -> np.ndarray:
    """For one eye, or a row for each."""
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
