"""The dictionary method's learning and coding, with every step shared by all arms and folds that can.

Images are sampled once, each vocabulary is learned once, and each image is then described once and
pooled under every vocabulary while its descriptors are in memory. Descriptors are far too many to store.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from retina._parallel.workers import Workers
from retina.features.describe import describe, sample
from retina.model.cache import Cache, Image, key_of
from retina.model.dictionary.encoding import Reducer, make_coder, pooled
from retina.model.dictionary.settings import SetSettings
from retina.model.method import State
from retina.study.jobs import Job, TrainingSet, run_all

Batch = tuple[Image, ...]
_BATCH = 24
_CODER_BYTES = 200 << 20  # that one worker holds at once


@dataclass(frozen=True)
class Recipe:
    """One descriptor set of one job. Its keys name each step's result by what determines it."""

    settings: SetSettings
    train: TrainingSet
    seed: int

    @property
    def per_image(self) -> int:
        """Rounded up to a power of two, so that folds of slightly different sizes share their samples."""
        return 2 ** max(0, math.ceil(math.log2(self.settings.vocabulary.samples / len(self.train.images))))

    @cached_property
    def sample_key(self) -> str:
        return key_of(self.settings.descriptor.model_dump(), self.per_image, self.seed)

    @cached_property
    def reduction_key(self) -> str:
        vocabulary = self.settings.vocabulary
        origin = vocabulary.saved_model or (self.train.key, vocabulary.samples)
        return key_of(self.sample_key, origin, self.settings.reduction.model_dump())

    @cached_property
    def codebook_key(self) -> str:
        return key_of(self.reduction_key, self.settings.vocabulary.model_dump())

    @cached_property
    def codes_key(self) -> str:
        return key_of(self.codebook_key, self.settings.coder.model_dump())

    @cached_property
    def vector_key(self) -> str:
        return key_of(self.codes_key, self.settings.pooling.model_dump())


def recipes_of(job: Job) -> list[Recipe]:
    return [Recipe(settings, job.train, job.seed) for settings in getattr(job.settings, "sets", ())]


def batches_of(jobs: Sequence[Job]) -> list[Batch]:
    images = sorted({image for job in jobs if recipes_of(job) for image in (*job.train.images, *job.test)})
    return [tuple(images[start : start + _BATCH]) for start in range(0, len(images), _BATCH)]


def learn_codebooks(jobs: Sequence[Job], cache: Cache, workers: Workers) -> None:
    wanted = {recipe.codebook_key: recipe for job in jobs for recipe in recipes_of(job)}
    recipes = [recipe for key, recipe in wanted.items() if not cache.has("codebooks", key)]

    samplings: dict[Image, dict[str, tuple[Any, int, int]]] = defaultdict(dict)
    for same in _grouped(recipes, lambda recipe: recipe.sample_key):
        first = same[0]
        for image in {image for recipe in same for image in recipe.train.images}:
            if not cache.has("samples", first.sample_key, image):
                samplings[image][first.sample_key] = (first.settings.descriptor, first.per_image, first.seed)
    list(run_all(workers, "Sampling descriptors", partial(_sample, cache), list(samplings.items())))

    tasks = _grouped(recipes, lambda recipe: recipe.reduction_key)
    list(run_all(workers, "Learning vocabularies", partial(_learn, cache), tasks, _cost))


def pool_images(jobs: Sequence[Job], cache: Cache, workers: Workers, batches: Sequence[Batch]) -> None:
    wanted = {recipe.vector_key: recipe for job in jobs for recipe in recipes_of(job)}
    plans = [
        plan
        for same in _grouped(wanted.values(), lambda recipe: recipe.settings.descriptor)
        for plan in _within_memory(same)
    ]
    names = [key_of(batch) for batch in batches]
    tasks = [
        (number, batch)
        for number, plan in enumerate(plans)
        for batch, name in zip(batches, names, strict=True)
        if not all(cache.has("vectors", recipe.vector_key, name) for recipe in plan)
    ]
    costs = [_cost(plan) for plan in plans]
    list(run_all(workers, "Coding images", _Pooler(cache, plans), tasks, lambda task: costs[task[0]]))


def read_vectors(job: Job, cache: Cache, batches: Sequence[Batch]) -> dict[Image, np.ndarray]:
    recipes = recipes_of(job)
    vectors: dict[Image, np.ndarray] = {}
    for batch in batches:
        name = key_of(batch)
        rows = np.hstack([cache.read("vectors", recipe.vector_key, name)["rows"] for recipe in recipes])
        vectors.update(zip(batch, rows, strict=True))
    return vectors


def read_codebooks(job: Job, cache: Cache) -> list[State]:
    return [cache.read("codebooks", recipe.codebook_key) for recipe in recipes_of(job)]


def _grouped(recipes: Iterable[Recipe], key: Callable[[Recipe], object]) -> list[list[Recipe]]:
    groups = defaultdict(list)
    for recipe in recipes:
        groups[key(recipe)].append(recipe)
    return list(groups.values())


def _cost(recipes: Sequence[Recipe]) -> float:
    """In rough proportion to time, for the estimate of what is left."""
    return float(
        sum(recipe.settings.n_scales * (100 + recipe.settings.vocabulary.atoms) for recipe in recipes)
    )


def _within_memory(recipes: list[Recipe]) -> list[list[Recipe]]:
    """Divide the recipes so that the Gram matrices of each part fit in a worker."""
    plans: list[list[Recipe]] = []
    room = 0
    for same in _grouped(sorted(recipes, key=lambda r: r.reduction_key), lambda recipe: recipe.codes_key):
        atoms = same[0].settings.vocabulary.atoms
        size = 4 * same[0].settings.n_scales * atoms * (atoms + 400)
        if size > room:
            plans.append([])
            room = _CODER_BYTES
        plans[-1] += same
        room -= size
    return plans


def _sample(cache: Cache, task: tuple[Image, dict[str, tuple[Any, int, int]]]) -> None:
    image, samplings = task
    field = cache.field(image)
    for key, (descriptor, count, seed) in samplings.items():
        drawn = sample(field, descriptor, count, np.random.default_rng(image.seed(seed)))
        cache.write({"scales": [scale.values for scale in drawn]}, "samples", key, image)


def _learn(cache: Cache, recipes: list[Recipe]) -> None:
    """The codebooks of recipes that share a training set and a reduction."""
    from sklearn.exceptions import ConvergenceWarning

    from retina.model.dictionary.reductions import fit_reduction
    from retina.model.dictionary.vocabularies import fit_vocabulary

    first = recipes[0]
    descriptor, seed = first.settings.descriptor, first.seed
    labels = np.unique(first.train.labels, return_inverse=True)[1]
    by_image = [cache.read("samples", first.sample_key, image)["scales"] for image in first.train.images]
    reductions, reduced = [], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # `iterations` is a budget
        for scale in zip(*by_image, strict=True):
            owners = np.repeat(labels, [len(values) for values in scale])
            rows = np.random.default_rng(seed).permutation(len(owners))[: first.settings.vocabulary.samples]
            values = np.vstack(scale)[rows]
            reductions.append(fit_reduction(values, owners[rows], first.settings.reduction, descriptor, seed))
            reduced.append(Reducer(reductions[-1])(values))
        for recipe in recipes:
            atoms = [
                fit_vocabulary(values, recipe.settings.vocabulary, descriptor, seed) for values in reduced
            ]
            cache.write({"reductions": reductions, "vocabularies": atoms}, "codebooks", recipe.codebook_key)


class _Pooler:
    """Pools a batch of images under every recipe of one plan. A plan's recipes share their descriptor."""

    def __init__(self, cache: Cache, plans: list[list[Recipe]]) -> None:
        self._cache, self._plans = cache, plans
        self._built: tuple[int, list[Any]] = (-1, [])

    def __call__(self, task: tuple[int, Batch]) -> None:
        number, batch = task
        plan = self._plans[number]
        if self._built[0] != number:
            self._built = (-1, [])  # frees one plan's coders before the next one's are made
            self._built = (number, [self._build(same) for same in _grouped(plan, lambda r: r.reduction_key)])
        vectors = defaultdict(list)
        for image in batch:
            for scale, found in enumerate(describe(self._cache.field(image), plan[0].settings.descriptor)):
                for reducers, codings in self._built[1]:
                    reduced = reducers[scale](found.values)
                    for coders, recipes in codings:
                        codes = coders[scale](reduced)
                        for recipe in recipes:
                            vectors[recipe.vector_key].append(
                                pooled(codes, found.positions, recipe.settings.pooling)
                            )
        name = key_of(batch)
        for key, parts in vectors.items():
            self._cache.write({"rows": np.concatenate(parts).reshape(len(batch), -1)}, "vectors", key, name)

    def _build(self, recipes: list[Recipe]) -> tuple[list[Reducer], list[Any]]:
        codings = []
        for same in _grouped(recipes, lambda recipe: recipe.codes_key):
            codebook = self._cache.read("codebooks", same[0].codebook_key)
            codings.append(
                ([make_coder(scale, same[0].settings.coder) for scale in codebook["vocabularies"]], same)
            )
        return [Reducer(scale) for scale in codebook["reductions"]], codings
