"""The pooled codes of a collection of cases. They are kept by content, so a second search recodes nothing."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import retina
from retina._parallel.progress import Progress
from retina._parallel.workers import Crashed, Workers
from retina.errors import RetinaError
from retina.features.describe import describe, sample
from retina.features.settings import FlattenedSettings
from retina.imaging.errors import ImageError, Ungradable
from retina.imaging.field import Field
from retina.imaging.load import load_field, read_image_bytes
from retina.imaging.quality import ungradable_reason
from retina.model.cache import Cache, Image, key_of
from retina.model.dictionary.encoding import Reducer, make_coder, pooled
from retina.model.dictionary.settings import SetSettings
from retina.model.method import State

FIELD_SIZE = 512
FEWEST_CASES = 3
SETTINGS = SetSettings.model_validate(
    {"descriptor": FlattenedSettings(), "vocabulary": {"atoms": 256, "samples": 20_000}}
)

_LEARNING_IMAGES = 200
_SEED = 0


class Encoder:
    """From a field to its pooled codes."""

    def __init__(self, codebook: State) -> None:
        self._codebook = codebook

    def __call__(self, field: Field) -> np.ndarray:
        parts = [
            pooled(coder(reduce(found.values)), found.positions, SETTINGS.pooling)
            for found, (reduce, coder) in zip(describe(field, SETTINGS.descriptor), self._steps, strict=True)
        ]
        return np.concatenate(parts)

    @cached_property
    def _steps(self) -> list[Any]:
        # Built on first use, so that only plain arrays travel to the workers.
        return [
            (Reducer(scale["reduction"]), make_coder(scale["vocabulary"], SETTINGS.coder))
            for scale in self._codebook["scales"]
        ]


@dataclass(frozen=True)
class Index:
    codebook: State
    vectors: dict[str, np.ndarray]
    """By file."""
    hashes: dict[str, str]
    """By file."""
    left_out: dict[str, str]
    """The reason why each other file has no vector."""


def build_index(files: Iterable[str], folder: Path, workers: Workers) -> Index:
    """Learn atoms from the files, without their labels, and code each. `folder` keeps the work."""
    cache = Cache(folder.resolve(), FIELD_SIZE)
    hashed = dict(_map(workers, "Reading images", _hash, set(files)))
    left_out = {file: found["reason"] for file, found in hashed.items() if "reason" in found}
    hashes = {file: found["sha256"] for file, found in hashed.items() if "sha256" in found}
    # In the order of the hashes: a fair draw, and the same however the manifest is sorted.
    contents = dict(sorted((sha256, file) for file, sha256 in hashes.items()))

    learners = dict(list(contents.items())[:_LEARNING_IMAGES])
    key = key_of(retina.__version__, SETTINGS.model_dump(mode="json"), list(learners))
    if not cache.has("codebooks", key):
        cache.write(_learn_codebook(learners, workers), "codebooks", key)
    codebook = cache.read("codebooks", key)

    coded = {
        sha256: cache.read("vectors", key, sha256) for sha256 in contents if cache.has("vectors", key, sha256)
    }
    missing = [(sha256, file) for sha256, file in contents.items() if sha256 not in coded]
    for (sha256, _), found in _map(workers, "Coding images", partial(_code, Encoder(codebook)), missing):
        coded[sha256] = found
        if "vector" in found:
            cache.write(found, "vectors", key, sha256)

    vectors = {file: coded[sha256]["vector"] for file, sha256 in hashes.items() if "vector" in coded[sha256]}
    left_out |= {file: coded[sha256]["reason"] for file, sha256 in hashes.items() if file not in vectors}
    return Index(codebook, vectors, hashes, left_out)


def _learn_codebook(files: Mapping[str, str], workers: Workers) -> State:
    count = math.ceil(SETTINGS.vocabulary.samples / max(len(files), 1))
    drawn = dict(_map(workers, "Sampling patches", partial(_sample, count), files.items()))
    samples = [found["scales"] for _, found in sorted(drawn.items()) if "scales" in found]
    if len(samples) < FEWEST_CASES:
        raise RetinaError(
            f"Only {len(samples)} of the manifest's photographs could be read and graded, and a search needs "
            f"{FEWEST_CASES} different ones. `retina check` says what is wrong with each."
        )
    scales = [np.vstack(scale) for scale in zip(*samples, strict=True)]
    learned = dict(workers.map(partial(_learn_scale, scales), range(len(scales))))
    if any(isinstance(scale, Crashed) for scale in learned.values()):
        raise RetinaError("A worker process died, most likely for lack of memory. Try again with --jobs 1.")
    return {"scales": [learned[scale] for scale in range(len(scales))]}


def _map(workers: Workers, title: str, function: Callable, tasks: Iterable) -> Iterator[tuple[Any, State]]:
    """With progress. Work on a file that cannot be used gives {"reason": why}."""
    tasks = list(tasks)
    with Progress(title, len(tasks)) as progress:
        for task, outcome in workers.map(partial(_or_reason, function), tasks):
            progress.advance()
            yield task, {"reason": outcome.reason} if isinstance(outcome, Crashed) else outcome


def _or_reason(function: Callable[[Any], State], task: Any) -> State:
    try:
        return function(task)
    except ImageError as error:
        return {"reason": error.reason}


def gradable_field(file: Path) -> Field:
    field = load_field(file, FIELD_SIZE)
    if reason := ungradable_reason(field):
        raise Ungradable(reason, str(file))
    return field


def _hash(file: str) -> State:
    return {"sha256": hashlib.sha256(read_image_bytes(Path(file))).hexdigest()}


def _sample(count: int, task: tuple[str, str]) -> State:
    sha256, file = task
    rng = np.random.default_rng(Image(sha256).seed(_SEED))
    drawn = sample(gradable_field(Path(file)), SETTINGS.descriptor, count, rng)
    return {"scales": [scale.values for scale in drawn]}


def _learn_scale(scales: list[np.ndarray], scale: int) -> State:
    from retina.model.dictionary.reductions import fit_reduction
    from retina.model.dictionary.vocabularies import fit_vocabulary

    values = np.random.default_rng(_SEED).permutation(scales[scale])
    no_labels = np.zeros(len(values), int)
    reduction = fit_reduction(values, no_labels, SETTINGS.reduction, SETTINGS.descriptor, _SEED)
    vocabulary = fit_vocabulary(Reducer(reduction)(values), SETTINGS.vocabulary, SETTINGS.descriptor, _SEED)
    return {"reduction": reduction, "vocabulary": vocabulary}


def _code(encoder: Encoder, task: tuple[str, str]) -> State:
    return {"vector": encoder(gradable_field(Path(task[1])))}
