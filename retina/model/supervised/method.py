"""The supervised method: dictionaries refined with the image labels. The built-in model is one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from retina.features.settings import AnySettings, BrightSpotsSettings, DarkSpotsSettings
from retina.features.tiles import TILE_KEYS
from retina.model.method import AtomLegend, Method, Predictor, State, Training
from retina.model.supervised.bags import bag_of, describe_sets
from retina.model.supervised.ensemble import Ensemble
from retina.model.supervised.settings import SupervisedSettings

if TYPE_CHECKING:
    from retina.imaging.field import Field

_SETS: dict[str, AnySettings] = {
    "bright_spots": BrightSpotsSettings(spots=176, landmarks=True, fine=True),
    "dark_spots": DarkSpotsSettings(landmarks=True, fine=True),
}
_COPIES = 2  # of each training photograph, saved again, which must score as it does


class Supervised(Method[SupervisedSettings]):
    other_recipe_in = ("0.1.0",)
    uses_lesion_masks = True
    validates_itself = True
    cost = 50.0

    def name(self) -> str:
        return "supervised dictionary"

    def atom_legend(self) -> AtomLegend:
        kind = self.settings.descriptors[0]
        part = f"its first member's first dictionary of {kind.replace('_', ' ')}"
        return AtomLegend(self.settings.layer_atoms[0], part, TILE_KEYS[kind])

    def describe(self) -> str:
        settings, sizes = self.settings, " then ".join(map(str, self.settings.layer_atoms))
        sentences = [
            f"Each image was a bag of descriptors ({', '.join(settings.descriptors).replace('_', ' ')}), "
            f"coded by soft thresholding with dictionaries of {sizes} atoms and pooled by the logarithm of "
            "the mean code.",
            "The dictionaries were started by K-SVD and refined with a linear classifier on the image labels "
            f"({settings.steps} AdamW steps).",
            "Each step saw a random part of each eye's spots, at times mixed with those of a normal eye if "
            "there were any. The classes of each source were drawn equally often.",
            f"The probabilities of {_COPIES} re-saved copies of an image were drawn towards its own.",
        ]
        if settings.views:  # without them, no lesions are added either
            sentences.append(
                f"Training eyes were also seen through simulated cameras ({settings.views} an image), with "
                "other colour, focus, noise and compression, and as dusty film. They could be "
                "given synthetic drusen and scars, and the marked lesions of other training eyes."
            )
        sentences.append(
            f"The scores of up to {settings.members} such models were averaged, and calibrated for equal "
            "prevalence on the training patients that each had left out."
        )
        return " ".join(sentences)

    def preparation(self) -> State:
        sets = [settings.model_dump() for settings in self._sets()]
        return {"sets": sets, "views": self.settings.views, "copies": _COPIES}

    def prepare(self, field: Field, seed: int, lesions: np.ndarray | None) -> State:
        from retina.features.spots.camera import another_camera, another_copy
        from retina.model.supervised.painting import cut_grafts

        rng, sets = np.random.default_rng(seed), self._sets()
        return {
            # At full precision, so that a study scores an image exactly as a screening does.
            "photograph": [part.values for part in describe_sets(field, sets)],
            "views": [bag_of(another_camera(field, rng), sets) for _ in range(self.settings.views)],
            "copies": [bag_of(another_copy(field, rng), sets) for _ in range(_COPIES)],
            "grafts": [] if lesions is None else cut_grafts(field, lesions, rng),
        }

    def fit(self, training: Training) -> State:
        from retina.model.supervised.fitting import fit_ensemble

        # The descriptors' settings are stored, so that a later change of them spares the model.
        return fit_ensemble(training, self.settings, self._sets()) | {"sets": self.preparation()["sets"]}

    def restore(self, state: State, classes: tuple[str, ...]) -> Predictor:
        return Ensemble(state, classes)

    def _sets(self) -> list[AnySettings]:
        return [_SETS[name] for name in self.settings.descriptors]
