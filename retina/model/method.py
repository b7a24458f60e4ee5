"""What a method implements so that it can be cross-validated, trained, saved and used to screen."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from retina._io.archive import State
from retina.errors import RetinaError
from retina.imaging.eye import Framing
from retina.model.assessment import Assessment

if TYPE_CHECKING:
    from pydantic import BaseModel

    from retina.imaging.field import Field
    from retina.model.store import Model
    from retina.model.training.cache import Cache
    from retina.model.training.fits import Fit, SharedWork

SettingsT = TypeVar("SettingsT", bound="BaseModel")


class Example(NamedTuple):
    """One image of a study. Each call reads from disk, so keep the result only if memory allows."""

    prepared: Callable[[], State]
    """What `Method.prepare` returned for it."""
    field: Callable[[], Field]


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
    learned: Sequence[State] = ()
    """What the method's shared stages have already learned from these images."""


class Borrowed(NamedTuple):
    """Part of a saved model that an arm reuses. Its stages find `state` in the cache, under `key`."""

    key: str
    state: State
    file_name: str
    model: Model


class AtomLegend(NamedTuple):
    """What stands beside the pictures of a method's atoms."""

    total: int | None
    """Atoms in the dictionary that is pictured, where the settings tell."""
    part: str
    """Which dictionary that is, for a method that has several."""
    key: str
    """How to read a tile."""


class Predictor(ABC):
    """A fitted method, ready to use."""

    @abstractmethod
    def assess(self, field: Field) -> Assessment: ...

    def predict(self, example: Example) -> np.ndarray:
        """(n_classes,) probabilities. Override it where `example.prepared()` saves work."""
        return self.assess(example.field()).probabilities

    def atom_use(self, field: Field) -> np.ndarray | None:
        """(n_atoms,) values in which the logits are linear. None from a method that cannot `reweigh`."""
        return None

    def reweigh(self, change: np.ndarray) -> None:
        """From now on add `change @ atom_use(field)` to the logits, and let the evidence follow."""
        raise ValueError("this method's atoms cannot be weighed afresh")

    def atom_pictures(self) -> np.ndarray | None:
        """(n, height, width, 3) uint8 pictures of the atoms, for the report."""
        return None


class Method(ABC, Generic[SettingsT]):
    """Every step runs in a worker process, on one thread, and gives the same result for the same input."""

    uses_lesion_masks: ClassVar[bool] = False
    """`prepare` gets the manifest's mask on the field, (size, size) bool, for images that have one."""
    validates_itself: ClassVar[bool] = False
    """Its state has `chosen["validation_loss"]`, a balanced log loss on held-out training patients,
    and their scores under `held_out`, from `held_out_state`."""
    is_blind: ClassVar[bool] = False
    """It cannot see a lesion, and serves the shortcut audit."""
    cost: ClassVar[float] = 1.0
    """Of one fit, in units of a linear classifier's."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """Optional libraries that it needs. Their versions are recorded with the results."""
    other_recipe_in: ClassVar[tuple[str, ...]] = ()
    """The releases of retina that trained it otherwise than `describe` says."""

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    def check_available(self) -> None:
        """Called before any work."""
        if missing := [name for name in self.libraries if find_spec(name) is None]:
            name = self.settings.model_dump()["method"]
            raise RetinaError(
                f'The method "{name}" needs {" and ".join(missing)}, which this '
                'installation lacks. Install the "deep" extra (in the project\'s folder: '
                'pip install ".[deep]"), or leave that method out.'
            )

    def name(self) -> str:
        """What a report calls it, spelt as within a sentence."""
        return self.settings.model_dump()["method"]

    def setting_in_words(self, key: str, value: str) -> str:
        """A swept setting, to follow the name. Blank for one that the name already tells."""
        return "" if key == "method" else f"{key.replace('_', ' ')} {value}"

    @abstractmethod
    def describe(self) -> str:
        """Whole sentences for the methods paragraph."""

    def atom_legend(self) -> AtomLegend | None:
        """For a method whose predictor has `atom_pictures`."""
        return None

    @property
    def dictionary_size(self) -> int | None:
        """The number of atoms, for tables by size."""
        return None

    def borrow(self, locate: Callable[[str], Path], framing: Framing) -> tuple[SettingsT, list[Borrowed]]:
        """The settings with any saved models in them named by content, and the parts taken from those."""
        return self.settings, []

    @staticmethod
    def shared_work(fits: Sequence[Fit], cache: Cache) -> SharedWork:
        """The stages that all of a study's fits of this method share."""
        from retina.model.training.fits import SharedWork

        return SharedWork(fits, cache)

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
