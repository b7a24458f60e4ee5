"""Learning, or simply making, the atoms that descriptors are coded with."""

from typing import Any

import numpy as np
from sklearn import decomposition

from retina import core
from retina.core.decompositions.subspace import root_mean_square_norm
from retina.errors import RetinaError
from retina.features.settings import AnySettings, PatchSettings
from retina.model.dictionary.settings import VocabularySettings
from retina.model.method import State


def fit_vocabulary(
    sample: np.ndarray, settings: VocabularySettings, descriptor: AnySettings, seed: int
) -> State:
    """From reduced descriptors in random order."""
    length = root_mean_square_norm(sample)
    if settings.vocabulary in ("dct", "haar"):
        atoms = _fixed(settings, descriptor)
    elif len(sample) < settings.atoms:
        raise RetinaError(
            f"{settings.atoms} atoms cannot be learned from {len(sample)} descriptors. "
            "Lower `atoms`, or raise `samples`, or use a finer `stride` or more images."
        )
    elif settings.vocabulary == "random":
        atoms = sample[: settings.atoms]
    else:
        atoms = _learner(settings, sample.shape[1], seed).fit(sample / np.float32(length)).components_
        # Words of k-means are places among the descriptors; the others' atoms are directions.
        atoms = atoms * length if settings.vocabulary == "kmeans" else atoms
    return {"atoms": np.ascontiguousarray(atoms, np.float32), "descriptor_length": length}


def _learner(settings: VocabularySettings, n_features: int, seed: int) -> Any:
    size = settings.atoms
    common: dict[str, Any] = {"max_iter": settings.iterations, "random_state": seed}
    match settings.vocabulary:
        case "ksvd":
            return core.KSVD(size, settings.nonzeros, n_jobs=1, **common)
        case "minibatch_ksvd":
            return core.MiniBatchKSVD(size, settings.nonzeros, n_jobs=1, **common)
        case "mod":
            return core.MOD(size, settings.nonzeros, n_jobs=1, **common)
        case "kmeans":
            return core.KMeans(size, tol=None, n_jobs=1, **common)
        case "online":
            return decomposition.MiniBatchDictionaryLearning(
                size, alpha=settings.penalty, fit_algorithm="cd", **common
            )
        case "unmixing":
            return core.RobustUnmixing(size, alpha=settings.penalty, positive=False, **common)
    # scikit-learn multiplies this penalty by the number of features.
    sparsity = settings.penalty / n_features if settings.vocabulary == "sparse_nmf" else 0.0
    return decomposition.MiniBatchNMF(
        size, init="random", alpha_W=sparsity, alpha_H=0.0, l1_ratio=1.0, **common
    )


def _fixed(settings: VocabularySettings, descriptor: AnySettings) -> np.ndarray:
    """Each grey pattern once in each colour channel."""
    assert isinstance(descriptor, PatchSettings)
    shape = (descriptor.patch_size, descriptor.patch_size)
    if settings.vocabulary == "haar":
        return np.kron(core.haar_dictionary(shape), np.eye(3))
    return np.kron(core.dct_dictionary(shape, -(-settings.atoms // 3)), np.eye(3))[: settings.atoms]
