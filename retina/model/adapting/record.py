"""What a model file keeps of one adaptation. The model that it started from stays whole beside it."""

from dataclasses import asdict, dataclass

import numpy as np

from retina.model.adapting.correction import Correction
from retina.model.method import State


@dataclass(frozen=True, eq=False)
class Adaptation:
    """Like the rest of a model, it holds no path and no patient id."""

    correction: Correction | None
    """None where there was no gain."""
    held_out: State | None
    """The model's record of its errors from here on, if there is a correction."""
    image_hashes: list[str]
    prints: np.ndarray
    synthetic: bool
    summary: str
    """For the user: what was found and done."""

    @classmethod
    def restore(cls, state: State) -> "Adaptation":
        fields = dict(state)
        correction = fields.pop("correction")
        return cls(correction and Correction(**correction), **fields)

    def state(self) -> State:
        return asdict(self) | {"correction": self.correction and self.correction._asdict()}

    def sentence(self) -> str:
        images = f"{len(self.image_hashes):,} {'synthetic' if self.synthetic else 'graded'} images"
        return f"It was adapted to {images}." if self.correction else f"Adapting to {images} changed nothing."
