"""Images to pooled codes, as a scikit-learn transformer."""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from retina.api.arguments import Image, as_images
from retina.errors import RetinaError
from retina.imaging.eye import read_eye
from retina.imaging.field import Field
from retina.model.dictionary.encoding import Encoder, draw_samples
from retina.model.dictionary.learning import learn_codebooks
from retina.model.dictionary.settings import SetSettings
from retina.study.config.arms import one_set
from retina.study.config.text import ConfigError


class Features(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Describe each image by dense patches, code them with a learned dictionary, and pool the codes.

    `fit` learns the dictionary, so in a pipeline under cross-validation it sees training folds only. Split
    by patient, with `GroupKFold`. Images are paths or (height, width, 3) uint8 RGB arrays. Poor pictures
    are described like any other, as in a study; one with no eye in it raises `RetinaError`.

    Parameters
    ----------
    descriptor : str, default="flattened"
        How a patch is described: "flattened", "raw", "sift", "hog" or "lbp".
    atoms : int, default=100
        The dictionary's size at each scale.
    vocabulary : str, default="ksvd"
        How the atoms are learned. "kmeans" gives bag of words.
    settings : dict or None, default=None
        Any further keys of a config's descriptor set, such as `{"nonzeros": 5, "pooling": "max"}`.
    random_state : int, RandomState or None, default=0
        Decides which patches are learned from.

    Attributes
    ----------
    codebook_ : dict
        `reductions` and `vocabularies`, one of each for a scale. A vocabulary holds its `atoms`.
    settings_ : SetSettings
        Every setting, with its value.
    """

    def __init__(
        self,
        descriptor: str = "flattened",
        atoms: int = 100,
        vocabulary: str = "ksvd",
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.descriptor = descriptor
        self.atoms = atoms
        self.vocabulary = vocabulary
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Iterable[Image], y: ArrayLike | None = None) -> Self:
        """Learn the dictionary. Only an autoencoder's class-wise penalty looks at `y`."""
        settings, images = self._checked_settings(), list(as_images(X))
        if not images:
            raise RetinaError("No images were given. Give at least one to learn from.")
        seed, *seeds = check_random_state(self.random_state).randint(2**31, size=1 + len(images)).tolist()
        count = math.ceil(settings.vocabulary.samples / len(images))
        samples = [
            draw_samples(field, settings.descriptor, count, own)
            for field, own in zip(_fields(images), seeds, strict=True)
        ]
        labels = [0] * len(images) if y is None else np.asarray(y).tolist()
        self.codebook_, self.settings_ = next(learn_codebooks(samples, labels, [settings], seed)), settings
        self._n_features_out = len(self.transform(images[:1])[0])
        return self

    def transform(self, X: Iterable[Image]) -> np.ndarray:
        """(n_images, n_features) pooled codes."""
        check_is_fitted(self)
        encoder = Encoder(self.codebook_, self.settings_)
        vectors = [encoder.vector(field) for field in _fields(as_images(X))]
        return np.stack(vectors) if vectors else np.empty((0, self._n_features_out), np.float32)

    def _checked_settings(self) -> SetSettings:
        chosen = {"descriptor": self.descriptor, "atoms": self.atoms, "vocabulary": self.vocabulary}
        try:
            settings = one_set(chosen | dict(self.settings or {}), "Features")
        except ConfigError as error:
            raise RetinaError(str(error)) from error
        if settings.vocabulary.vocabulary == "saved":
            raise RetinaError('Features learns its own dictionary. Choose a vocabulary other than "saved".')
        return settings


def _fields(images: Iterable[Path | np.ndarray]) -> Iterator[Field]:
    for number, image in enumerate(images):
        eye = read_eye(image)
        if eye.field is None:
            raise RetinaError(f"{image if isinstance(image, Path) else f'Image {number}'}: {eye.reason}")
        yield eye.field
