"""The unit of a study's work, and the work that many such units share."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import retina
from retina.imaging.eye import Framing
from retina.model.method import State
from retina.model.methods import method_for
from retina.model.training.cache import Cache, Image, key_of


@dataclass(frozen=True)
class TrainingSet:
    """In an order, and with group numbers, that depend on nothing but these images."""

    images: tuple[Image, ...]
    labels: tuple[str, ...]
    groups: tuple[int, ...]
    sources: tuple[str, ...]

    @cached_property
    def key(self) -> str:
        return key_of(self.images, self.labels, self.groups, self.sources)


@dataclass(frozen=True)
class Fit:
    """One arm's settings, fitted to some images and tested on others."""

    settings: Any
    classes: tuple[str, ...]
    train: TrainingSet
    test: tuple[Image, ...]
    seed: int
    framing: Framing

    @cached_property
    def key(self) -> str:
        """Everything that determines the result, and nothing else: no name, path or other arm."""
        settings = self.settings.model_dump(mode="json")
        test = [image.sha256 for image in self.test]
        return key_of(
            settings, self.classes, self.train.key, test, self.seed, self.framing, retina.__version__
        )


class Stage(NamedTuple):
    """Tasks for the workers, which leave their results in the cache."""

    title: str
    timed_as: str
    function: Callable[[Any], None]
    tasks: Sequence[Any]
    weight: Callable[[Any], float] = lambda _: 1


class SharedWork:
    """What all of a study's fits of one method share. By default, `Method.prepare` of each image."""

    def __init__(self, fits: Sequence[Fit], cache: Cache) -> None:
        self.cache = cache

    def stages(self, pending: Sequence[Fit]) -> Iterator[Stage]:
        """What these fits still need. Each stage is finished before the next is asked for."""
        by_key: dict[str, list[Fit]] = defaultdict(list)
        for fit in pending:
            if key := _preparation_key(fit):
                by_key[key].append(fit)
        for key, fits in by_key.items():
            images = {image for fit in fits for image in (*fit.train.images, *fit.test)}
            tasks = sorted(image for image in images if not self.cache.has("prepared", key, image))
            prepare = partial(_prepare, self.cache, key, fits[0].settings, fits[0].seed)
            yield Stage(f"Describing images ({fits[0].settings.method})", "preparing", prepare, tasks)

    def prepared(self, fit: Fit) -> Callable[[Image], State]:
        """What `Example.prepared` gives for each of the fit's images."""
        key = _preparation_key(fit)
        return lambda image: self.cache.read("prepared", key, image) if key else {}

    def learned(self, fit: Fit) -> Sequence[State]:
        """What the stages learned from the fit's training set, for `Training.learned`."""
        return ()


def _preparation_key(fit: Fit) -> str | None:
    preparation = method_for(fit.settings).preparation()
    return None if preparation is None else key_of(fit.settings.method, preparation, fit.seed)


def _prepare(cache: Cache, key: str, settings: Any, seed: int, image: Image) -> None:
    prepared = method_for(settings).prepare(cache.field(image), image.seed(seed), cache.lesions(image))
    cache.write(prepared, "prepared", key, image)
