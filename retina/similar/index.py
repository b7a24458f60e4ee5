"""The pooled codes of a collection of cases. They are kept by content, so a second search recodes nothing."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from retina._parallel.progress import Progress
from retina._parallel.workers import Crashed, Workers
from retina.errors import RetinaError
from retina.features.settings import FlattenedSettings
from retina.imaging import reasons
from retina.imaging.content import file_content_id
from retina.imaging.eye import OK, TIMEOUT_SECONDS, USUAL_FRAMING, crashed, read_eye
from retina.imaging.field import Field
from retina.model.dictionary.encoding import Encoder, draw_samples
from retina.model.dictionary.settings import SetSettings
from retina.model.method import State
from retina.model.training.cache import Cache, Image, key_of

FEWEST_CASES = 3
SETTINGS = SetSettings.model_validate(
    {"descriptor": FlattenedSettings(), "vocabulary": {"atoms": 256, "samples": 20_000}}
)

_LEARNING_IMAGES = 200
_SEED = 0
Work = Callable[[str, Field], State]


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
    cache = Cache(folder.resolve(), USUAL_FRAMING)
    files = sorted(set(files))
    hashes = dict(
        zip(files, workers.run_all("Reading images", file_content_id, list(map(Path, files))), strict=True)
    )
    # In the order of the hashes: a fair draw, and the same however the manifest is sorted.
    contents = dict(sorted((sha256, file) for file, sha256 in hashes.items() if sha256))

    learners = list(contents)[:_LEARNING_IMAGES]
    key = key_of(SETTINGS.model_dump(mode="json"), learners)
    if not cache.has("codebooks", key):
        cache.write(_learn_codebook([contents[sha256] for sha256 in learners], workers), "codebooks", key)
    codebook = cache.read("codebooks", key)

    coded = {
        sha256: cache.read("vectors", key, sha256) for sha256 in contents if cache.has("vectors", key, sha256)
    }
    missing = [file for sha256, file in contents.items() if sha256 not in coded]
    for file, found in _map(workers, "Coding images", _Coder(codebook), missing):
        coded[hashes[file]] = found
        if "vector" in found:
            cache.write(found, "vectors", key, hashes[file])

    by_file = {file: coded.get(sha256, {"reason": reasons.NO_ACCESS}) for file, sha256 in hashes.items()}
    vectors = {file: found["vector"] for file, found in by_file.items() if "vector" in found}
    return Index(
        codebook, vectors, hashes, {file: by_file[file]["reason"] for file in by_file.keys() - vectors}
    )


def _learn_codebook(files: list[str], workers: Workers) -> State:
    count = math.ceil(SETTINGS.vocabulary.samples / max(len(files), 1))
    drawn = dict(_map(workers, "Sampling patches", partial(_sample, count), files))
    samples = [drawn[file]["scales"] for file in files if "scales" in drawn[file]]
    if len(samples) < FEWEST_CASES:
        raise RetinaError(
            f"Only {len(samples)} of the manifest's photographs could be read and graded, and a search needs "
            f"{FEWEST_CASES} different ones. `retina check` says what is wrong with each."
        )
    return workers.run_all("Learning atoms", _learn, [samples])[0]


def _map(workers: Workers, title: str, work: Work, files: list[str]) -> Iterator[tuple[str, State]]:
    """With progress. A file that cannot be used gives {"reason": why}."""
    with Progress(title, len(files)) as progress:
        for file, outcome in workers.map(partial(_if_gradable, work), files, timeout=TIMEOUT_SECONDS):
            progress.advance()
            yield (
                file,
                {"reason": crashed(outcome.reason).reason} if isinstance(outcome, Crashed) else outcome,
            )


def _if_gradable(work: Work, file: str) -> State:
    eye = read_eye(Path(file))
    return work(eye.sha256, eye.field) if eye.field and eye.status == OK else {"reason": eye.reason}


def _sample(count: int, sha256: str, field: Field) -> State:
    return {"scales": draw_samples(field, SETTINGS.descriptor, count, Image(sha256).seed(_SEED))}


def _learn(samples: list[list[np.ndarray]]) -> State:
    from retina.model.dictionary.learning import learn_codebooks

    return next(learn_codebooks(samples, [0] * len(samples), [SETTINGS], _SEED))


@dataclass
class _Coder:
    codebook: State

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.codebook, SETTINGS)  # built on first use, so that only arrays travel to workers

    def __call__(self, sha256: str, field: Field) -> State:
        return {"vector": self._encoder.vector(field)}
