"""Running jobs on workers: prepare each image once, fit, predict, and keep a checkpoint of each job."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from retina._io.archive import DamagedArchive, read_archive, size_of, write_archive
from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.imaging.field import Field
from retina.model.cache import Cache, Image, key_of
from retina.model.method import State, Training
from retina.model.methods import method_for
from retina.study import coding
from retina.study.jobs import Job, run_all

# A checkpoint keeps the fit, for pictures of atoms and evidence, unless it is as bulky as a deep network.
_LARGEST_KEPT_FIT = 8 << 20


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.monotonic() - start, 2)


@dataclass(frozen=True)
class Checkpoints:
    """A file for each job, holding `probabilities` (in the order of `job.test`), `chosen` and `state`."""

    folder: Path

    def path(self, job: Job) -> Path:
        return self.folder / f"{job.settings.method}-{job.key}.zip"

    def read(self, job: Job) -> State:
        return read_archive(self.path(job))

    def probabilities(self, job: Job, hashes: Iterable[str]) -> np.ndarray:
        """(n, n_classes) for the test images with these hashes."""
        rows = {image.sha256: row for row, image in enumerate(job.test)}
        return self.read(job)["probabilities"][[rows[sha256] for sha256 in hashes]]

    def has(self, job: Job) -> bool:
        try:
            return "probabilities" in self.read(job)
        except (FileNotFoundError, DamagedArchive):
            return False


@dataclass(frozen=True)
class _CachedExample:
    cache: Cache
    image: Image
    preparation: str | None
    vector: np.ndarray | None

    def prepared(self) -> State:
        if self.vector is not None:
            return {"vector": self.vector}
        return self.cache.read("prepared", self.preparation, self.image) if self.preparation else {}

    def field(self) -> Field:
        return self.cache.field(self.image)


def run_jobs(
    jobs: Sequence[Job], cache: Cache, checkpoints: Checkpoints, workers: Workers, timed: Stopwatch
) -> None:
    """Give every job a checkpoint, doing only what earlier runs left undone."""
    distinct = {job.key: job for job in jobs}
    pending = [job for job in distinct.values() if not checkpoints.has(job)]
    if len(pending) < len(distinct):
        say(f"Resuming: {len(distinct) - len(pending)} of {len(distinct)} fits are already done.")
    batches = coding.batches_of(jobs)
    with timed("preparing"):
        _prepare_all(pending, cache, workers)
    with timed("learning"):
        coding.learn_codebooks(pending, cache, workers)
    with timed("coding"):
        coding.pool_images(pending, cache, workers, batches)
    with timed("fitting"):
        checkpoints.folder.mkdir(parents=True, exist_ok=True)
        # The slow ones start first, so that the quick ones fill the gaps at the end.
        pending.sort(key=_cost, reverse=True)
        list(run_all(workers, "Fitting", partial(_fit, cache, checkpoints, batches), pending, _cost))


def _cost(job: Job) -> float:
    return {"resnet18": 2000.0, "supervised": 50.0}.get(job.settings.method, 1.0)


def _preparation(job: Job) -> str | None:
    preparation = method_for(job.settings).preparation()
    return None if preparation is None else key_of(job.settings.method, preparation, job.seed)


def _prepare_all(jobs: Sequence[Job], cache: Cache, workers: Workers) -> None:
    recipes: dict[str, tuple[Any, int]] = {}
    images: dict[str, set[Image]] = defaultdict(set)
    for job in jobs:
        if key := _preparation(job):
            recipes[key] = (job.settings, job.seed)
            images[key].update(job.train.images, job.test)
    for key, (settings, seed) in recipes.items():
        tasks = sorted(image for image in images[key] if not cache.has("prepared", key, image))
        title = f"Describing images ({settings.method})"
        list(run_all(workers, title, partial(_prepare, cache, key, settings, seed), tasks))


def _prepare(cache: Cache, key: str, settings: Any, seed: int, image: Image) -> None:
    prepared = method_for(settings).prepare(cache.field(image), image.seed(seed), cache.lesions(image))
    cache.write(prepared, "prepared", key, image)


def _fit(cache: Cache, checkpoints: Checkpoints, batches: list[coding.Batch], job: Job) -> None:
    method, preparation = method_for(job.settings), _preparation(job)
    codebooks = coding.read_codebooks(job, cache)
    vectors = coding.read_vectors(job, cache, batches) if codebooks else {}

    def examples(images: Sequence[Image]) -> list[_CachedExample]:
        return [_CachedExample(cache, image, preparation, vectors.get(image)) for image in images]

    train = job.train
    state = method.fit(
        Training(
            examples(train.images),
            train.label_numbers(job.classes),
            job.classes,
            np.array(train.groups),
            np.array(train.sources),
            job.seed,
            codebooks,
        )
    )
    predictor = method.restore(state, job.classes)
    probabilities = np.array([predictor.predict(example) for example in examples(job.test)], np.float64)
    keep = not job.test or size_of(state) <= _LARGEST_KEPT_FIT
    result = {
        "probabilities": probabilities,
        "chosen": state.get("chosen", {}),
        "state": state if keep else None,
    }
    write_archive(checkpoints.path(job), result)
