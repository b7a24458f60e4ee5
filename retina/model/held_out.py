"""The scores that a model gave to training patients that it had left out: the record of its own errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retina.model.assessment import as_probabilities
from retina.model.method import State, Training

ADAPTING_CLINIC = "the clinic that adapted it"
"""The source of scores from `retina adapt`'s cross-validation."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A row for each photograph, as it was taken."""

    probabilities: np.ndarray
    """(n, n_classes), calibrated like the model's own."""
    labels: np.ndarray
    """(n,) indices into the model's classes."""
    sources: np.ndarray
    """(n,) strings: the manifest's `source`, which may be blank."""
    patients: np.ndarray
    """(n,) integers that say which photographs are of one person, and nothing else."""

    @classmethod
    def restore(cls, state: State) -> "HeldOut":
        sources = np.array(state["source_names"], str)[state["sources"]]
        return cls(state["probabilities"].astype(np.float64), state["labels"], sources, state["patients"])

    def state(self) -> State:
        probabilities = self.probabilities.astype(np.float32)
        # The rows' order follows the images' hashes, which a model lists. Sorting by score cuts that link.
        order = np.lexsort([self.labels, *probabilities.T])
        patients = self.patients[order].tolist()
        numbers = {patient: number for number, patient in enumerate(dict.fromkeys(patients))}
        source_names, sources = np.unique(self.sources[order], return_inverse=True)
        return {
            "probabilities": probabilities[order],
            "labels": self.labels[order].astype(np.int32),
            "source_names": source_names.tolist(),
            "sources": sources.astype(np.int32),
            "patients": np.array([numbers[patient] for patient in patients], np.int32),
        }


def held_out_state(
    logits: np.ndarray, splits: Sequence[tuple[np.ndarray, np.ndarray]], training: Training
) -> State | None:
    """What a method keeps under `held_out` in its state. None if it was validated on patients that it fitted.

    `logits` are calibrated, with a row for each validated row of `splits`, one split after another.
    """
    if any(np.isin(training.groups[validate], training.groups[fit]).any() for fit, validate in splits):
        return None
    rows = np.concatenate([validate for _, validate in splits])
    probabilities = as_probabilities(logits)
    return HeldOut(
        probabilities, training.labels[rows], training.sources[rows], training.groups[rows]
    ).state()
