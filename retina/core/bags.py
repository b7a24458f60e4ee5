"""Classifying bags of descriptors: stacked soft-threshold codes, log-average pooling and a linear layer."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

# Keeps the logarithm finite for an atom that never fires. Codes of standardised descriptors are near 1.
_FLOOR = 0.05

Bag = np.ndarray | tuple[np.ndarray, ...]
"""(n_descriptors, n_features), or one such matrix for each descriptor set."""


def parts_of(bag: Bag) -> tuple[np.ndarray, ...]:
    return bag if isinstance(bag, tuple) else (bag,)


class Layer(NamedTuple):
    atoms: np.ndarray
    """(n_atoms, n_features)"""
    thresholds: np.ndarray
    """(n_atoms,)"""

    def encode(self, X: np.ndarray) -> np.ndarray:
        """max(0, X @ atoms.T - thresholds)"""
        codes = X @ self.atoms.T
        codes -= self.thresholds
        return np.maximum(codes, 0, out=codes)


class Batch(NamedTuple):
    """One descriptor set of several bags."""

    rows: np.ndarray
    """(n_descriptors, n_features), bag after bag."""
    counts: np.ndarray
    """(n_bags,): the rows of each bag, at least one."""

    @staticmethod
    def of(bags: Sequence[Bag]) -> list["Batch"]:
        """One batch for each descriptor set."""
        return [
            Batch(np.concatenate(parts, dtype=np.float32), np.array([len(part) for part in parts]))
            for parts in zip(*map(parts_of, bags), strict=True)
        ]

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """Views of each bag's share of `rows`."""
        ends = np.cumsum(self.counts).tolist()
        return [rows[start:end] for start, end in pairwise([0, *ends])]

    def means(self, codes: np.ndarray) -> np.ndarray:
        """(n_bags, n_atoms). A matrix product is faster than `mean` down the rows."""
        return np.stack([np.full(len(part), 1 / len(part), part.dtype) @ part for part in self.split(codes)])

    def shift(self, offsets: np.ndarray, gains: np.ndarray) -> None:
        """In place, add one row of `offsets` to each bag, then multiply by `gains`."""
        for part, offset in zip(self.split(self.rows), offsets.astype(self.rows.dtype), strict=True):
            part += offset
            part *= gains


class BagClassifier(NamedTuple):
    stacks: Sequence[Sequence[Layer]]
    """For each descriptor set, its dictionaries: each codes the codes of the one before."""
    weights: np.ndarray
    """(n_classes, n_pooled), over the last dictionaries' atoms, set after set."""
    bias: np.ndarray

    def parameters(self) -> list[np.ndarray]:
        """Each layer's atoms and thresholds, set after set, then the weights and the bias."""
        of_layers = [array for stack in self.stacks for layer in stack for array in layer]
        return [*of_layers, self.weights, self.bias]

    def trace(self, batches: Sequence[Batch]) -> "Trace":
        """Classify bags given as one batch for each descriptor set."""
        signals, means = [], []
        for stack, batch in zip(self.stacks, batches, strict=True):
            levels = [batch.rows]
            for layer in stack:
                levels.append(layer.encode(levels[-1]))
            signals.append(levels)
            means.append(batch.means(levels[-1]))
        return Trace(self, batches, signals, np.hstack(means) + _FLOOR)


class Trace(NamedTuple):
    """All that was computed on the way to some bags' scores."""

    classifier: BagClassifier
    batches: Sequence[Batch]
    signals: list[list[np.ndarray]]
    """For each set: its descriptors, then the codes of each layer."""
    means: np.ndarray

    @property
    def pooled(self) -> np.ndarray:
        """(n_bags, n_pooled), 0 where an atom never fires."""
        return np.log(self.means / _FLOOR)

    @property
    def scores(self) -> np.ndarray:
        """(n_bags, n_classes) logits."""
        return self.pooled @ self.classifier.weights.T + self.classifier.bias

    @property
    def log_probabilities(self) -> np.ndarray:
        """(n_bags, n_classes)"""
        scores = self.scores
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def shares(self, number: int) -> np.ndarray:
        """(n_descriptors, n_atoms) for one descriptor set: its pooled values, divided among the codes.

        A bag's shares add up to its pooled values, so weighting them gives each descriptor's part in a score.
        """
        per_code = self.pooled / np.maximum(self.means - _FLOOR, 1e-12)
        return self._spread(per_code, number) * self.signals[number][-1]

    def loss(self, targets: np.ndarray) -> tuple[float, list[np.ndarray]]:
        """The mean cross-entropy, and its gradient for each of the classifier's `parameters()`.

        `targets` (n_bags, n_classes) are the probabilities wanted.
        """
        log_probabilities = self.log_probabilities
        errors = (np.exp(np.maximum(log_probabilities, -30)) - targets) / len(targets)
        gradients = []
        by_mean = errors @ self.classifier.weights / self.means
        for number, (stack, signals) in enumerate(zip(self.classifier.stacks, self.signals, strict=True)):
            slope = self._spread(by_mean, number)
            of_stack: list[np.ndarray] = []
            for depth in reversed(range(len(stack))):
                slope *= signals[depth + 1] > 0
                of_atoms = slope.T @ signals[depth]
                of_thresholds = -(np.ones(len(slope), slope.dtype) @ slope)
                of_stack = [of_atoms, of_thresholds, *of_stack]
                if depth:
                    slope = slope @ stack[depth].atoms
            gradients += of_stack
        gradients += [errors.T @ self.pooled, errors.sum(axis=0)]
        return -float((targets * log_probabilities).sum() / len(targets)), gradients

    def _spread(self, by_mean: np.ndarray, number: int) -> np.ndarray:
        """From a factor on each bag's means to the factor on the codes of each descriptor of one set."""
        widths = [len(stack[-1].atoms) for stack in self.classifier.stacks]
        start, counts = sum(widths[:number]), self.batches[number].counts
        part = by_mean[:, start : start + widths[number]]
        return np.repeat(part / counts[:, None].astype(part.dtype), counts, axis=0)
