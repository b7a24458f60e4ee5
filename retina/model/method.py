"""What a method implements so that it can be cross-validated, trained, saved and used to screen."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from retina._io.archive import State
from retina.model.assessment import Assessment

if TYPE_CHECKING:
    from pydantic import BaseModel

    from retina.imaging.field import Field

SettingsT = TypeVar("SettingsT", bound="BaseModel")


class Example(Protocol):
    """One image of a study. Each call reads from disk, so keep the result only if memory allows."""

    def prepared(self) -> State:
        """What `Method.prepare` returned for it."""

    def field(self) -> Field: ...


@dataclass(frozen=True)
class Training:
    """All that a fit may see. Nothing in it depends on a held-out image, not even the order."""

    examples: Sequence[Example]
    labels: np.ndarray
    """(n,) indices into `classes`. Every class occurs."""
    classes: tuple[str, ...]
    groups: np.ndarray
    """(n,) integers. Images of one patient, and copies of one image, share a number."""
    sources: np.ndarray
    """(n,) strings: the manifest's `source`."""
    seed: int
    codebooks: Sequence[State] = ()
    """For the dictionary method, whose vocabularies are learned beforehand so that arms can share them."""


class Predictor(ABC):
    """A fitted method, ready to use."""

    @abstractmethod
    def assess(self, field: Field) -> Assessment: ...

    def predict(self, example: Example) -> np.ndarray:
        """(n_classes,) probabilities. Override it where `example.prepared()` saves work."""
        return self.assess(example.field()).probabilities

    def atom_pictures(self) -> np.ndarray | None:
        """(n, height, width, 3) uint8 pictures of the atoms, for the report."""
        return None


class Method(ABC, Generic[SettingsT]):
    """Every step runs in a worker process, on one thread, and gives the same result for the same input."""

    uses_lesion_masks: ClassVar[bool] = False
    """`prepare` gets the manifest's mask on the field, (size, size) bool, for images that have one."""
    validates_itself: ClassVar[bool] = False
    """Its state has `chosen["validation_loss"]`, a balanced log loss on held-out training patients."""

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    def check_available(self) -> None:
        """Raise `RetinaError` if something that the method needs is missing. Called before any work."""

    def describe(self) -> str:
        """Whole sentences for the report's methods paragraph."""
        settings = ", ".join(f"{key} = {value}" for key, value in self.settings.model_dump().items())
        return f"Its settings were: {settings}."

    def preparation(self) -> State | None:
        """The settings that `prepare` depends on: arms that agree on them share its results.

        None means that there is nothing to prepare.
        """
        return self.settings.model_dump(mode="json")

    def prepare(self, field: Field, seed: int, lesions: np.ndarray | None) -> State:
        """The work on one image that no fold affects. `seed` derives from the image's content."""
        return {}

    @abstractmethod
    def fit(self, training: Training) -> State:
        """Learn. Scalars under the key `chosen`, such as a tuned C, are reported with the results."""

    @abstractmethod
    def restore(self, state: State, classes: tuple[str, ...]) -> Predictor:
        """Make what `fit` returned usable. This is on the screening path: import nothing heavy."""
