"""From sampled descriptors to a codebook: a reduction and a vocabulary for each scale."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from retina.model.dictionary.encoding import Reducer
from retina.model.dictionary.reductions import fit_reduction
from retina.model.dictionary.settings import SetSettings
from retina.model.dictionary.vocabularies import fit_vocabulary
from retina.model.method import State


def learn_codebooks(
    samples: Sequence[Sequence[np.ndarray]], labels: Sequence[object], sets: Sequence[SetSettings], seed: int
) -> Iterator[State]:
    """One for each of `sets`, which share their descriptor and reduction.

    `samples` holds each image's descriptors at each scale. Only an autoencoder looks at the `labels`.
    """
    first, numbers = sets[0], np.unique(np.asarray(labels), return_inverse=True)[1]
    reductions, reduced = [], []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # `iterations` is a budget
        for scale in zip(*samples, strict=True):
            owners = np.repeat(numbers, [len(values) for values in scale])
            rows = np.random.default_rng(seed).permutation(len(owners))[: first.vocabulary.samples]
            values = np.vstack(scale)[rows]
            reductions.append(fit_reduction(values, owners[rows], first.reduction, first.descriptor, seed))
            reduced.append(Reducer(reductions[-1])(values))
    for settings in sets:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            atoms = [
                fit_vocabulary(values, settings.vocabulary, first.descriptor, seed) for values in reduced
            ]
        yield {"reductions": reductions, "vocabularies": atoms}
