"""A fitted supervised model: its members' mean score, and the spots behind it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from retina.core.bags import BagClassifier, Batch, Layer, Trace
from retina.features.describe import draw_atom
from retina.features.descriptors import Descriptors
from retina.features.settings import DESCRIPTORS
from retina.model.assessment import Assessment, Spot, as_probabilities
from retina.model.classes import normal_class
from retina.model.method import Example, Predictor, State
from retina.model.supervised.bags import describe_sets

if TYPE_CHECKING:
    from retina.imaging.field import Field

_SPOTS_PER_CLASS = 12
_ATOMS_PER_SPOT = 3
_WEAKEST_SHOWN = 0.15  # of the class's strongest spot


class Ensemble(Predictor):
    def __init__(self, state: State, classes: tuple[str, ...]) -> None:
        members = state["members"]
        self._classes = classes
        self._sets = [DESCRIPTORS[settings["descriptor"]](**settings) for settings in state["sets"]]
        self._first_atoms = members[0]["stacks"][0][0]["atoms"]
        stacks = [
            [_SideBySide.of(layers) for layers in zip(*stacks_of_set, strict=True)]
            for stacks_of_set in zip(*(member["stacks"] for member in members), strict=True)
        ]
        self._classifier = BagClassifier(stacks, *_averaged(members, len(stacks)))
        if len(self._classifier.weights) != len(classes):
            raise ValueError("the classifier was fitted for other classes")
        self._both = None
        if "both" in members[0]:
            self._both = _averaged([member["both"] for member in members], len(stacks))

        self._is_normal = np.array([name == normal_class(classes) for name in classes])
        self._lesions = np.flatnonzero(~self._is_normal)
        # Dark spots add to the score, but beside bright ones a haemorrhage would be mistaken for an exudate.
        names = [settings.descriptor for settings in self._sets]
        self._shown = names.index("bright_spots") if "bright_spots" in names else 0
        self._leads = self._leads_of_shown()

    def assess(self, field: Field) -> Assessment:
        described = describe_sets(field, self._sets)
        trace = self._trace([part.values for part in described])
        probabilities = _probabilities(trace)
        return Assessment(
            self._classes[probabilities.argmax()],
            probabilities,
            self._evidence(trace, described[self._shown], field),
            both_lesions=self._shows_both(trace),
        )

    def predict(self, example: Example) -> np.ndarray:
        return _probabilities(self._trace(example.prepared()["photograph"]))

    def atom_use(self, field: Field) -> np.ndarray:
        return self._trace([part.values for part in describe_sets(field, self._sets)]).pooled[0]

    def reweigh(self, change: np.ndarray) -> None:
        self._classifier.weights[:] += change
        self._leads = self._leads_of_shown()

    def atom_pictures(self) -> np.ndarray:
        return np.stack([draw_atom(atom, self._sets[0]) for atom in self._first_atoms])

    def _leads_of_shown(self) -> np.ndarray:
        """A lesion's evidence is its lead over the class without lesions or, with none, over the average."""
        weights = self._classifier.weights
        leads = weights - (weights[self._is_normal] if self._is_normal.any() else weights).mean(axis=0)
        return np.hsplit(leads, len(self._sets))[self._shown]

    def _trace(self, bag: Sequence[np.ndarray]) -> Trace:
        return self._classifier.trace(Batch.of([tuple(bag)]))

    def _shows_both(self, trace: Trace) -> bool:
        """The two together must fit better than either alone, which doubt between them cannot achieve."""
        if self._both is None:
            return False
        weights, bias = self._both
        return bool((weights @ trace.pooled[0] + bias > 0).all())

    def _evidence(self, trace: Trace, described: Descriptors, field: Field) -> tuple[Spot, ...]:
        """Atoms are numbered through the members' last dictionaries, one member after another."""
        name, shares = self._sets[self._shown].descriptor, trace.shares(self._shown)
        spots = []
        for lesion in self._lesions:
            gains = shares @ self._leads[lesion]
            rows = np.argsort(-gains)[:_SPOTS_PER_CLASS]
            rows = rows[gains[rows] > max(_WEAKEST_SHOWN * gains.max(), 0)]
            places = field.to_original(described.positions[rows]).tolist()
            by_atom = shares[rows] * self._leads[lesion]
            best_atoms = np.argsort(-by_atom)[:, :_ATOMS_PER_SPOT].tolist()
            for row, (x, y), parts, atoms in zip(rows, places, by_atom, best_atoms, strict=True):
                fired = tuple(f"{name}:{atom}" for atom in atoms if parts[atom] > 0)
                spots.append(Spot(self._classes[lesion], x, y, float(gains[row]), fired))
        return tuple(sorted(spots, key=lambda spot: -spot.strength))


class _SideBySide(Layer):
    """The same layer of every member, so that one product serves them all."""

    @staticmethod
    def of(layers: Sequence[State]) -> _SideBySide:
        # Column-major, because products take the transpose.
        atoms = np.asfortranarray(np.vstack([layer["atoms"] for layer in layers]))
        return _SideBySide(atoms, np.concatenate([layer["thresholds"] for layer in layers]))

    def encode(self, X: np.ndarray) -> np.ndarray:
        """`X` is either descriptors, which all members share, or each member's own codes in turn."""
        width = self.atoms.shape[1]
        blocks = X.shape[1] // width
        codes = np.empty((len(X), len(self.atoms)), X.dtype)

        def by_block(matrix: np.ndarray) -> np.ndarray:
            return matrix.reshape(len(matrix), blocks, -1).swapaxes(0, 1)

        np.matmul(by_block(X), by_block(self.atoms.T), out=by_block(codes))
        codes -= self.thresholds
        return np.maximum(codes, 0, out=codes)


def _averaged(heads: Sequence[State], n_sets: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights and bias that give the members' mean score from their pooled codes, set after set."""
    by_member = [np.hsplit(head["weights"], n_sets) for head in heads]
    weights = np.hstack([member[number] for number in range(n_sets) for member in by_member])
    return weights / len(heads), np.mean([head["bias"] for head in heads], axis=0)


def _probabilities(trace: Trace) -> np.ndarray:
    return as_probabilities(trace.scores[0].astype(np.float64))
