"""The dictionary method's learning and coding, with every step shared by all arms and folds that can.

Images are sampled once, each vocabulary is learned once, and each image is then described once and
pooled under every vocabulary while its descriptors are in memory. Descriptors are far too many to store.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from retina.features.describe import describe
from retina.features.settings import AnySettings
from retina.imaging.field import Field
from retina.model.dictionary.encoding import Encoder, draw_samples, pooled_scales
from retina.model.dictionary.settings import SetSettings
from retina.model.method import State
from retina.model.training.cache import Cache, Image, key_of
from retina.model.training.fits import Fit, SharedWork, Stage, TrainingSet

Samplings = dict[str, tuple[AnySettings, int, int]]
"""By sample key: the descriptor, how many to draw, and the seed."""
Batch = tuple[Image, ...]
_BATCH = 24
_CODER_BYTES = 200 << 20  # that one worker holds at once


@dataclass(frozen=True)
class Recipe:
    """One descriptor set of one fit. Its keys name each step's result by what determines it."""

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

    @property
    def codebook_place(self) -> tuple[str, str]:
        saved = self.settings.vocabulary.saved_model
        return ("borrowed", saved) if saved else ("codebooks", self.codebook_key)


class SharedCoding(SharedWork):
    def __init__(self, fits: Sequence[Fit], cache: Cache) -> None:
        super().__init__(fits, cache)
        images = sorted({image for fit in fits for image in (*fit.train.images, *fit.test)})
        batches = (tuple(images[start : start + _BATCH]) for start in range(0, len(images), _BATCH))
        self._batches = {key_of(batch): batch for batch in batches}

    def stages(self, pending: Sequence[Fit]) -> Iterator[Stage]:
        cache, recipes = self.cache, [recipe for fit in pending for recipe in _recipes(fit)]
        by_codebook = {recipe.codebook_place: recipe for recipe in recipes}
        unlearned = [recipe for place, recipe in by_codebook.items() if not cache.has(*place)]
        yield Stage("Sampling descriptors", "learning", partial(_sample, cache), self._to_sample(unlearned))
        sharing_a_reduction = _grouped(unlearned, lambda recipe: recipe.reduction_key)
        yield Stage("Learning vocabularies", "learning", partial(_learn, cache), sharing_a_reduction, _cost)

        distinct = {recipe.vector_key: recipe for recipe in recipes}.values()
        sharing_a_descriptor = _grouped(distinct, lambda recipe: recipe.settings.descriptor)
        plans = [plan for same in sharing_a_descriptor for plan in _within_memory(same)]
        tasks = [
            (number, name, batch)
            for number, plan in enumerate(plans)
            for name, batch in self._batches.items()
            if not all(cache.has("vectors", recipe.vector_key, name) for recipe in plan)
        ]
        costs = [_cost(plan) for plan in plans]
        yield Stage("Coding images", "coding", _Pooler(cache, plans), tasks, lambda task: costs[task[0]])

    def prepared(self, fit: Fit) -> Callable[[Image], State]:
        keys = [recipe.vector_key for recipe in _recipes(fit)]
        vectors: dict[Image, np.ndarray] = {}
        for name, batch in self._batches.items():
            rows = np.hstack([self.cache.read("vectors", key, name)["rows"] for key in keys])
            vectors.update(zip(batch, rows, strict=True))
        return lambda image: {"vector": vectors[image]}

    def learned(self, fit: Fit) -> list[State]:
        return [self.cache.read(*recipe.codebook_place) for recipe in _recipes(fit)]

    def _to_sample(self, recipes: list[Recipe]) -> list[tuple[Image, Samplings]]:
        wanted: dict[Image, Samplings] = defaultdict(dict)
        for same in _grouped(recipes, lambda recipe: recipe.sample_key):
            first = same[0]
            for image in {image for recipe in same for image in recipe.train.images}:
                if not self.cache.has("samples", first.sample_key, image):
                    wanted[image][first.sample_key] = (first.settings.descriptor, first.per_image, first.seed)
        return list(wanted.items())


def _recipes(fit: Fit) -> list[Recipe]:
    return [Recipe(settings, fit.train, fit.seed) for settings in fit.settings.sets]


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


def _sample(cache: Cache, task: tuple[Image, Samplings]) -> None:
    image, samplings = task
    field = cache.field(image)
    for key, (descriptor, count, seed) in samplings.items():
        cache.write(
            {"scales": draw_samples(field, descriptor, count, image.seed(seed))}, "samples", key, image
        )


def _learn(cache: Cache, recipes: list[Recipe]) -> None:
    """The codebooks of recipes that share a training set and a reduction."""
    from retina.model.dictionary.learning import learn_codebooks

    first = recipes[0]
    samples = [cache.read("samples", first.sample_key, image)["scales"] for image in first.train.images]
    codebooks = learn_codebooks(samples, first.train.labels, [each.settings for each in recipes], first.seed)
    for recipe, codebook in zip(recipes, codebooks, strict=True):
        cache.write(codebook, *recipe.codebook_place)


class _Pooler:
    """Pools a batch of images under every recipe of one plan. A plan's recipes share their descriptor."""

    def __init__(self, cache: Cache, plans: list[list[Recipe]]) -> None:
        self._cache, self._plans = cache, plans
        self._encoders: dict[str, Encoder] = {}

    def __call__(self, task: tuple[int, str, Batch]) -> None:
        number, name, batch = task
        plan = self._plans[number]
        wanted = {recipe.codes_key: recipe for recipe in plan}
        if wanted.keys() != self._encoders.keys():
            self._encoders.clear()  # frees one plan's coders before the next one's are made
            for key, recipe in wanted.items():
                self._encoders[key] = Encoder(self._cache.read(*recipe.codebook_place), recipe.settings)
        vectors = [dict(self._vectors(self._cache.field(image), plan)) for image in batch]
        for key in vectors[0]:
            self._cache.write({"rows": np.stack([by_key[key] for by_key in vectors])}, "vectors", key, name)

    def _vectors(self, field: Field, plan: list[Recipe]) -> Iterator[tuple[str, np.ndarray]]:
        described = describe(field, plan[0].settings.descriptor)
        for sharing_a_reduction in _grouped(plan, lambda recipe: recipe.reduction_key):
            reduced = self._encoders[sharing_a_reduction[0].codes_key].reduce(described)
            for sharing_codes in _grouped(sharing_a_reduction, lambda recipe: recipe.codes_key):
                coded = self._encoders[sharing_codes[0].codes_key].code(reduced)
                for recipe in sharing_codes:
                    yield recipe.vector_key, pooled_scales(coded, recipe.settings.pooling)
