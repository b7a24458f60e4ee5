"""The supervised method: dictionaries refined with the image labels. The built-in model is one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from retina.core.bags import BagClassifier, Batch, Layer, Trace
from retina.features.describe import draw_atom
from retina.features.descriptors import Descriptors
from retina.features.settings import DESCRIPTORS, AnySettings
from retina.model.assessment import Assessment, Spot
from retina.model.classes import normal_class
from retina.model.familiarity import is_unfamiliar
from retina.model.method import Method, Predictor, State, Training
from retina.model.supervised.bags import describe_sets, prepare_views, summary_of
from retina.model.supervised.settings import SupervisedSettings

if TYPE_CHECKING:
    from retina.imaging.field import Field

_SPOTS_PER_CLASS = 12
_ATOMS_PER_SPOT = 3
_WEAKEST_SHOWN = 0.15  # of the class's strongest spot


class Supervised(Method[SupervisedSettings]):
    uses_lesion_masks = True
    validates_itself = True
    cost = 50.0

    def describe(self) -> str:
        settings, sizes = self.settings, " then ".join(map(str, self.settings.layer_atoms))
        return (
            f"Each image was a bag of descriptors ({', '.join(settings.descriptors).replace('_', ' ')}), "
            f"coded by soft thresholding with dictionaries of {sizes} "
            "atoms and pooled by the logarithm of the mean code. The dictionaries were started by K-SVD and "
            f"refined with a linear classifier on the image labels ({settings.steps} AdamW steps, classes "
            f"balanced within each source, {settings.views} simulated cameras an image). The scores of up to "
            f"{settings.members} such models were averaged, and calibrated for equal prevalence on the "
            "training patients that each had left out."
        )

    def preparation(self) -> State:
        return {"sets": [settings.model_dump() for settings in self._sets()], "views": self.settings.views}

    def prepare(self, field: Field, seed: int, lesions: np.ndarray | None) -> State:
        return {"views": prepare_views(field, self._sets(), self.settings.views, lesions, seed)}

    def fit(self, training: Training) -> State:
        from retina.model.supervised.fitting import fit_ensemble

        # The descriptors' settings are stored, so that a later change of their defaults spares the model.
        return fit_ensemble(training, self.settings) | {"sets": self.preparation()["sets"]}

    def restore(self, state: State, classes: tuple[str, ...]) -> Predictor:
        return _Ensemble(state, classes)

    def _sets(self) -> list[AnySettings]:
        return [DESCRIPTORS[name]() for name in self.settings.descriptors]


class _Ensemble(Predictor):
    def __init__(self, state: State, classes: tuple[str, ...]) -> None:
        self._classes, self._familiarity = classes, state["familiarity"]
        self._sets = [DESCRIPTORS[settings["descriptor"]](**settings) for settings in state["sets"]]
        self._members = [
            BagClassifier(
                [[Layer(**layer) for layer in stack] for stack in member["stacks"]],
                member["weights"],
                member["bias"],
            )
            for member in state["members"]
        ]
        if any(len(member.weights) != len(classes) for member in self._members):
            raise ValueError("the classifier was fitted for other classes")
        is_normal = np.array([name == normal_class(classes) for name in classes])
        self._lesions = np.flatnonzero(~is_normal)
        # A lesion's evidence is its lead over the class without lesions or, failing that, over the average.
        weights = np.stack([member.weights for member in self._members], axis=1) / len(self._members)
        self._leads = weights - (weights[is_normal] if is_normal.any() else weights).mean(axis=0)

    def assess(self, field: Field) -> Assessment:
        described = describe_sets(field, self._sets)
        bag = tuple(part.values for part in described)
        batches = Batch.of([bag])
        traces = [member.trace(batches) for member in self._members]
        scores = np.mean([trace.scores[0] for trace in traces], axis=0, dtype=np.float64)
        return Assessment(
            self._classes[scores.argmax()],
            np.exp(scores - np.logaddexp.reduce(scores)),
            self._evidence(traces, described, field),
            is_unfamiliar(self._familiarity, summary_of(bag)),
        )

    def atom_pictures(self) -> np.ndarray:
        return np.stack([draw_atom(atom, self._sets[0]) for atom in self._members[0].stacks[0][0].atoms])

    def _evidence(
        self, traces: Sequence[Trace], described: Sequence[Descriptors], field: Field
    ) -> tuple[Spot, ...]:
        """Atoms are numbered through the members' last dictionaries, one member after another."""
        # Dark spots add to the score, but beside bright ones a haemorrhage would be mistaken for an exudate.
        names = [settings.descriptor for settings in self._sets]
        marked = names.index("bright_spots") if "bright_spots" in names else 0
        shares = np.hstack([trace.shares(marked) for trace in traces])
        leads = self._leads.reshape(*self._leads.shape[:2], len(names), -1)[:, :, marked]
        positions = field.to_original(described[marked].positions).tolist()
        spots = []
        for lesion in self._lesions:
            lead = leads[lesion].ravel()
            gains = shares @ lead
            rows = np.argsort(-gains)[:_SPOTS_PER_CLASS]
            rows = rows[gains[rows] > max(_WEAKEST_SHOWN * gains.max(), 0)]
            by_atom = shares[rows] * lead
            for row, parts, atoms in zip(
                rows, by_atom, np.argsort(-by_atom)[:, :_ATOMS_PER_SPOT], strict=True
            ):
                fired = tuple(f"{names[marked]}:{atom}" for atom in atoms.tolist() if parts[atom] > 0)
                x, y = positions[row]
                spots.append(Spot(self._classes[lesion], x, y, float(gains[row]), fired))
        return tuple(sorted(spots, key=lambda spot: -spot.strength))
