"""The unit of a study's work: one arm's settings, fitted to some images and tested on others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import retina
from retina._parallel.progress import Progress
from retina._parallel.workers import Crashed, Workers
from retina.errors import RetinaError
from retina.model.cache import Image, key_of
from retina.model.methods import method_for

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class TrainingSet:
    """In an order, and with group numbers, that depend on nothing but these images."""

    images: tuple[Image, ...]
    labels: tuple[str, ...]
    groups: tuple[int, ...]
    sources: tuple[str, ...]

    @classmethod
    def of(cls, rows: pd.DataFrame, *, masks: bool) -> "TrainingSet":
        rows = rows.sort_values(["sha256", "label", "source", "mask_sha256"])
        groups = pd.factorize(rows["group"])[0].tolist()
        return cls(images_of(rows, masks=masks), tuple(rows["label"]), tuple(groups), tuple(rows["source"]))

    @cached_property
    def key(self) -> str:
        return key_of(self.images, self.labels, self.groups, self.sources)

    def label_numbers(self, classes: tuple[str, ...]) -> np.ndarray:
        return np.array([classes.index(label) for label in self.labels])


@dataclass(frozen=True)
class Job:
    settings: Any
    classes: tuple[str, ...]
    train: TrainingSet
    test: tuple[Image, ...]
    seed: int
    field_size: int

    @cached_property
    def key(self) -> str:
        """Everything that determines the result, and nothing else: no name, path or other arm."""
        settings = self.settings.model_dump(mode="json")
        test = [image.sha256 for image in self.test]
        return key_of(
            settings, self.classes, self.train.key, test, self.seed, self.field_size, retina.__version__
        )


def images_of(rows: pd.DataFrame, *, masks: bool) -> tuple[Image, ...]:
    return tuple(map(Image, rows["sha256"], rows["mask_sha256"] if masks else [""] * len(rows)))


def plan_jobs(
    arms: Sequence[Any],
    train: pd.DataFrame,
    test: pd.DataFrame,
    classes: tuple[str, ...],
    seed: int,
    size: int,
) -> list[Job]:
    """One job for each arm's settings, all on one split."""
    uses_masks = [method_for(settings).uses_lesion_masks for settings in arms]
    test = test.sort_values(["sha256", "mask_sha256"]).drop_duplicates("sha256")
    sides = {
        masks: (TrainingSet.of(train, masks=masks), images_of(test, masks=masks)) for masks in set(uses_masks)
    }
    return [
        Job(settings, classes, *sides[masks], seed, size)
        for settings, masks in zip(arms, uses_masks, strict=True)
    ]


def run_all(
    workers: Workers,
    title: str,
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    weight: Callable[[Task], float] = lambda _: 1,
) -> Iterator[tuple[Task, Result]]:
    """With progress, for tasks that must all succeed."""
    with Progress(title, sum(map(weight, tasks))) as progress:
        for task, outcome in workers.map(function, tasks):
            if isinstance(outcome, Crashed):
                raise RetinaError(
                    f"{title}: a worker process died twice, most likely for lack of memory. "
                    "Run the same command again with a lower --jobs."
                )
            progress.advance(weight(task))
            yield task, outcome
