"""Images as bags of descriptors, and the variants of them that the supervised method trains on."""

import math
from collections.abc import Sequence

import numpy as np

from retina.features.describe import describe
from retina.features.descriptors import Descriptors
from retina.features.settings import AnySettings
from retina.imaging.field import Field

Bag = tuple[np.ndarray, ...]
"""For each descriptor set, (n_spots, n_features), strongest first."""

_AS_TAKEN = 0.15  # how often the photograph is used rather than a random one of all its views
_KEPT = 0.6  # of a bag's spots
_MIXED = 0.6  # how often a bag's weaker half gives way to spots of a normal eye


def describe_sets(field: Field, sets: Sequence[AnySettings]) -> list[Descriptors]:
    return [found for settings in sets for found in describe(field, settings)]


def bag_of(field: Field, sets: Sequence[AnySettings]) -> Bag:
    return half_precision([part.values for part in describe_sets(field, sets)])


def half_precision(bag: Sequence[np.ndarray]) -> Bag:
    """In half precision, which lets every view of thousands of images stay in memory."""
    return tuple(part.astype(np.float16) for part in bag)


def interleaved(first: Bag, second: Bag) -> Bag:
    """The stronger half of each bag, which holds whatever lesions it has, still in order of rank."""
    parts = []
    for own, other in zip(first, second, strict=True):
        halves = own[: len(own) // 2], other[: math.ceil(len(other) / 2)]
        ranks = np.concatenate([np.arange(len(half)) for half in halves])
        parts.append(np.vstack(halves).take(np.argsort(ranks, kind="stable"), axis=0))
    return tuple(parts)


class Variants:
    """Random variants of training eyes, which keep the lesions and change all that surrounds them.

    Mixing in normal eyes from other cameras stops a camera's ordinary spots from standing for a class.
    """

    def __init__(self, views: Sequence[Sequence[Bag]], is_normal: np.ndarray) -> None:
        self._views, self._normal_eyes = views, np.flatnonzero(is_normal)

    def __call__(self, index: int, rng: np.random.Generator) -> Bag:
        bag = self._any_view(index, rng)
        if len(self._normal_eyes) and rng.random() < _MIXED:
            normal_eye = self._normal_eyes[rng.integers(len(self._normal_eyes))]
            bag = interleaved(bag, self._any_view(normal_eye, rng))
        return tuple(_thinned(part, rng) for part in bag)

    def _any_view(self, index: int, rng: np.random.Generator) -> Bag:
        views = self._views[index]
        return views[0 if rng.random() < _AS_TAKEN else int(rng.integers(len(views)))]


def _thinned(part: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return part.take(rng.permutation(len(part))[: math.ceil(_KEPT * len(part))], axis=0)
