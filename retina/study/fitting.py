"""Running fits on workers: the stages that they share, then each fit, which leaves a checkpoint."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from retina._io.archive import DamagedArchive, read_archive, size_of, write_archive
from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.model.method import Example, State, Training
from retina.model.methods import method_for
from retina.model.training.cache import Cache, Image
from retina.model.training.fits import Fit, SharedWork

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
    """A file for each fit, holding `probabilities` (in the order of `fit.test`), `chosen` and `state`."""

    folder: Path

    def path(self, fit: Fit) -> Path:
        return self.folder / f"{fit.settings.method}-{fit.key}.zip"

    def read(self, fit: Fit) -> State:
        return read_archive(self.path(fit))

    def probabilities(self, fit: Fit, hashes: Iterable[str]) -> np.ndarray:
        """(n, n_classes) for the test images with these hashes."""
        rows = {image.sha256: row for row, image in enumerate(fit.test)}
        return self.read(fit)["probabilities"][[rows[sha256] for sha256 in hashes]]

    def has(self, fit: Fit) -> bool:
        try:
            return "probabilities" in self.read(fit)
        except (FileNotFoundError, DamagedArchive):
            return False


def run_fits(
    fits: Sequence[Fit], cache: Cache, checkpoints: Checkpoints, workers: Workers, timed: Stopwatch
) -> None:
    """Give every fit a checkpoint, doing only what earlier runs left undone."""
    distinct = {fit.key: fit for fit in fits}
    pending = [fit for fit in distinct.values() if not checkpoints.has(fit)]
    if len(pending) < len(distinct):
        say(f"Resuming: {len(distinct) - len(pending)} of {len(distinct)} fits are already done.")
    shared = {}
    for name in dict.fromkeys(fit.settings.method for fit in pending):
        own = [fit for fit in fits if fit.settings.method == name]
        shared[name] = method_for(own[0].settings).shared_work(own, cache)
        for stage in shared[name].stages([fit for fit in pending if fit.settings.method == name]):
            with timed(stage.timed_as):
                workers.run_all(stage.title, stage.function, stage.tasks, stage.weight)
    with timed("fitting"):
        checkpoints.folder.mkdir(parents=True, exist_ok=True)
        # The slow ones start first, so that the quick ones fill the gaps at the end.
        pending.sort(key=_cost, reverse=True)
        workers.run_all("Fitting", partial(_fit, shared, checkpoints), pending, _cost)


def _cost(fit: Fit) -> float:
    return method_for(fit.settings).cost


def _fit(shared: dict[str, SharedWork], checkpoints: Checkpoints, fit: Fit) -> None:
    method, work, train = method_for(fit.settings), shared[fit.settings.method], fit.train
    prepared = work.prepared(fit)

    def examples(images: Sequence[Image]) -> list[Example]:
        return [Example(partial(prepared, image), partial(work.cache.field, image)) for image in images]

    labels = np.array([fit.classes.index(label) for label in train.labels])
    groups, sources = np.array(train.groups), np.array(train.sources)
    state = method.fit(
        Training(examples(train.images), labels, fit.classes, groups, sources, fit.seed, work.learned(fit))
    )
    predictor = method.restore(state, fit.classes)
    probabilities = np.array([predictor.predict(example) for example in examples(fit.test)], np.float64)
    keep = not fit.test or size_of(state) <= _LARGEST_KEPT_FIT
    result = {"probabilities": probabilities, "chosen": state.get("chosen", {})}
    write_archive(checkpoints.path(fit), result | {"state": state if keep else None})
