"""The model file: a zip of versioned JSON and arrays, holding everything needed to assess an eye."""

import io
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, InstanceOf
from pydantic import Field as Key

import retina
from retina._io.archive import DamagedArchive, digest_of, pack_archive, read_archive
from retina.errors import RetinaError
from retina.imaging.eye import Framing
from retina.imaging.field import Field
from retina.model.adapting.correction import Corrected, Correction
from retina.model.adapting.record import Adaptation
from retina.model.assessment import Assessment
from retina.model.file import ModelFile
from retina.model.held_out import HeldOut
from retina.model.method import Predictor, State
from retina.model.methods import method_for, settings_class
from retina.model.soundness import check_arrays

FORMAT = "retina-model"
FORMAT_VERSION = 2
SHORT_HASH = 12


class TrainingSummary(BaseModel):
    """What a model was trained on. It holds no path and no patient id, so a model can be shared."""

    title: str = ""
    arm: str = ""
    seed: int = 0
    patients: int = 0
    counts: dict[str, dict[str, int]] = {}
    """Images by source and class."""
    left_out: int = 0
    image_hashes: list[str] = []
    """The start of each file's SHA-256, by which a test set is checked for training images."""
    synthetic: bool = False
    model_labelled: list[str] = []
    notes: list[str] = []
    version: str = retina.__version__

    def sentence(self) -> str:
        by_class: Counter[str] = Counter()
        for counts in self.counts.values():
            by_class.update(counts)
        remark = dict.fromkeys(self.model_labelled, ", partly model-labelled")
        classes = ", ".join(f"{count:,} {name}{remark.get(name, '')}" for name, count in by_class.items())
        images = "synthetic images" if self.synthetic else "images"
        sources = ", ".join(filter(None, self.counts))
        return f"The model was trained on {by_class.total():,} {images} ({classes})" + (
            f" from {sources}." if sources else "."
        )


class _Header(BaseModel):
    classes: tuple[str, ...] = Key(min_length=2)
    field_size: int = Key(ge=64, le=2048)
    scaling: Literal["anatomy", "edge"] = "edge"  # format 1 knew no other
    training: TrainingSummary
    prints: InstanceOf[np.ndarray] | None = None


@dataclass(eq=False)
class Model:
    settings: Any
    state: State
    classes: tuple[str, ...]
    framing: Framing
    training: TrainingSummary
    prints: np.ndarray | None = None
    """The `vessel_print` of each training image. Models of format 1 have none."""
    adaptations: tuple[Adaptation, ...] = ()
    """Oldest first. The fields above are of the model as it was trained."""

    def assess(self, field: Field) -> Assessment:
        return self.predictor.assess(field)

    @cached_property
    def predictor(self) -> Predictor:
        method = method_for(self.settings)
        method.check_available()
        predictor = method.restore(self.state, self.classes)
        if corrections := [each.correction for each in self.adaptations if each.correction]:
            return Corrected(predictor, reduce(Correction.then, corrections), self.classes)
        return predictor

    @cached_property
    def held_out(self) -> HeldOut | None:
        """None for models of release 0.1.0, and for fits that left no patients out."""
        states = [
            self.state.get("held_out"),
            *(each.held_out for each in self.adaptations if each.correction),
        ]
        return None if states[-1] is None else HeldOut.restore(states[-1])

    @property
    def is_synthetic(self) -> bool:
        """Synthetic images had a part in its answers."""
        return self.training.synthetic or any(each.synthetic for each in self.adaptations if each.correction)

    def known_images(self) -> tuple[set[str], list[np.ndarray]]:
        """The hashes, and the stacks of prints, of all that it was trained on or adapted to."""
        hashes = set(self.training.image_hashes).union(*(each.image_hashes for each in self.adaptations))
        prints = [self.prints, *(each.prints for each in self.adaptations)]
        return hashes, [stack for stack in prints if stack is not None]

    def history(self) -> str:
        return " ".join([self.training.sentence(), *(each.sentence() for each in self.adaptations)])

    @cached_property
    def digest(self) -> str:
        """A hash of the content, the same before saving and after loading."""
        return digest_of(self.contents())

    def contents(self) -> State:
        adapted = {"adaptations": [each.state() for each in self.adaptations]} if self.adaptations else {}
        return adapted | {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "classes": self.classes,
            "field_size": self.framing.size,
            "scaling": self.framing.scaling,
            "settings": self.settings.model_dump(mode="json"),
            "training": self.training.model_dump(),
            "state": self.state,
            "prints": self.prints,
        }

    def to_bytes(self) -> bytes:
        pack_archive(
            buffer := io.BytesIO(), {"digest": digest_of(self.contents())} | self.contents(), compress=True
        )
        return buffer.getvalue()


def load_model(path: Path | None = None) -> Model:
    """Load a model file, or the built-in model."""
    return ModelFile.read(None if path is None else Path(path)).load()


def read_model(content: bytes, name: str) -> Model:
    """From the bytes of a model file. `name` is for messages."""
    damaged = RetinaError(
        f"{name}: this is damaged, or is not a model file. Copy it again, or remake it by `retina train`."
    )
    try:
        contents = read_archive(io.BytesIO(content))
        digest = contents.pop("digest", None)
        is_intact = digest == digest_of(contents)
    except (DamagedArchive, RecursionError) as error:
        raise damaged from error
    version = contents.get("format_version")
    if contents.get("format") != FORMAT or not isinstance(version, int) or version < 1:
        raise damaged
    if version > FORMAT_VERSION:
        raise RetinaError(
            f"{name}: this model is in format {version}, newer than the format {FORMAT_VERSION} that "
            f"retina {retina.__version__} reads. Upgrade retina."
        )
    if not is_intact:
        raise damaged
    try:
        header = _Header.model_validate(contents)
        check_arrays(contents, len(set(header.classes)))
        settings = settings_class(contents["settings"]["method"]).model_validate(contents["settings"])
        framing = Framing(header.field_size, header.scaling)
        adaptations = tuple(map(Adaptation.restore, contents.get("adaptations", ())))
        model = Model(
            settings, contents["state"], header.classes, framing, header.training, header.prints, adaptations
        )
        model.digest = digest
        model.predictor, model.held_out  # noqa: B018 (built now, so that a model of no use fails here)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise RetinaError(
            f"{name}: this model's method or settings are not those of retina {retina.__version__}. "
            "Use the version that made it, or remake it with `retina train`."
        ) from error
    return model
