"""From descriptors to a pooled vector with what was learned: reduce, code, pool. Plain arrays only."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from retina import core
from retina.core.coders.coder import unit_rows
from retina.core.decompositions.autoencoder_layers import encode
from retina.core.pooling import pool
from retina.core.products import pack, products
from retina.features.describe import describe, sample
from retina.features.descriptors import Descriptors
from retina.features.settings import AnySettings
from retina.imaging.field import Field
from retina.model.dictionary.settings import CoderSettings, PoolingSettings, SetSettings
from retina.model.method import State

ACTIVATION = "tanh"


class Coded(NamedTuple):
    """One descriptor set at one scale."""

    name: str
    codes: csr_array
    positions: np.ndarray
    pooling: PoolingSettings


class Encoder:
    """From a field to its codes, with a codebook: a reduction and a vocabulary for each scale."""

    def __init__(self, codebook: State, settings: SetSettings) -> None:
        self.settings = settings
        self.reducers = [Reducer(scale) for scale in codebook["reductions"]]
        self._coders = [make_coder(scale, settings.coder) for scale in codebook["vocabularies"]]
        name, scales = settings.descriptor.descriptor, getattr(settings.descriptor, "scales", ())
        self._names = [f"{name}@{scale:g}" for scale in scales] if len(scales) > 1 else [name]

    def __call__(self, field: Field) -> list[Coded]:
        return self.code(self.reduce(describe(field, self.settings.descriptor)))

    def vector(self, field: Field) -> np.ndarray:
        return pooled_scales(self(field), self.settings.pooling)

    def reduce(self, described: list[Descriptors]) -> list[Descriptors]:
        return [
            Descriptors(reducer(scale.values), scale.positions)
            for reducer, scale in zip(self.reducers, described, strict=True)
        ]

    def code(self, reduced: list[Descriptors]) -> list[Coded]:
        return [
            Coded(name, coder(scale.values), scale.positions, self.settings.pooling)
            for name, coder, scale in zip(self._names, self._coders, reduced, strict=True)
        ]


def draw_samples(field: Field, descriptor: AnySettings, count: int, seed: int) -> list[np.ndarray]:
    """Up to `count` descriptors of each scale, to learn from."""
    return [scale.values for scale in sample(field, descriptor, count, np.random.default_rng(seed))]


def pooled_scales(coded: list[Coded], settings: PoolingSettings) -> np.ndarray:
    return np.concatenate([pooled(scale.codes, scale.positions, settings) for scale in coded])


class Reducer:
    """An affine map, after a kernel or an autoencoder if there is one. An empty state changes nothing."""

    def __init__(self, state: State) -> None:
        self._state = state
        if state:
            self._panels = pack(state["matrix"])
            self._offset = state["matrix"] @ state["mean"]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if not self._state:
            return values
        inputs = np.ascontiguousarray(lifted(values, self._state), dtype=np.float32)
        if inputs.shape[1] != len(self._state["mean"]):
            raise ValueError("the reduction was fitted to descriptors of another length")
        return products(inputs, self._panels, len(self._offset))[:, : len(self._offset)] - self._offset

    def restored(self, atoms: np.ndarray) -> np.ndarray | None:
        """Atoms as directions among descriptors, unless the reduction is not linear."""
        if "landmarks" in self._state or "layers" in self._state:
            return None
        return atoms @ np.linalg.pinv(self._state["matrix"]).T if self._state else atoms


def lifted(values: np.ndarray, state: State) -> np.ndarray:
    """The step of a reduction that is not linear."""
    if "layers" in state:
        return encode(values, state["layers"], state["biases"], ACTIVATION)
    if "landmarks" in state:
        landmarks = state["landmarks"]
        distances = (values**2).sum(axis=1)[:, None] - 2 * values @ landmarks.T + (landmarks**2).sum(axis=1)
        return np.exp(-state["gamma"] * distances)
    return values


def make_coder(vocabulary: State, settings: CoderSettings) -> Callable[[np.ndarray], csr_array]:
    atoms = vocabulary["atoms"]
    match settings.coder:
        case "hard":
            return core.AssignmentCoder(atoms)
        case "soft":
            return core.AssignmentCoder(atoms, settings.nonzeros)
        case "mp":
            return core.MatchingPursuitCoder(atoms, settings.nonzeros)
        case "lasso":
            return core.LassoCoder(unit_rows(atoms), settings.penalty * vocabulary["descriptor_length"])
    return core.OMPCoder(atoms, settings.nonzeros)


def pooled(codes: csr_array, positions: np.ndarray, settings: PoolingSettings) -> np.ndarray:
    """One part for each of the methods joined by `+`, laid out as `core.pooling.pool` does."""
    parts = [
        pool(
            codes,
            method,  # type: ignore[arg-type]
            positions=positions,
            split_signs=settings.split_signs,
            pyramid=settings.pyramid,
            rings=settings.rings,
        )
        for method in settings.pooling.split("+")
    ]
    vector = np.concatenate(parts)
    return np.sign(vector) * np.sqrt(np.abs(vector)) if settings.square_root else vector
