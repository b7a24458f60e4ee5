"""The settings of the dictionary method: descriptor, reduction, vocabulary, coder, pooling, classifier."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from retina.features.settings import DescriptorSettings
from retina.model.classifier.settings import ClassifierSettings
from retina.model.options import Count, Options, Word

Reduction = Literal[
    "auto", "none", "pca", "svd", "ica", "ppca", "robust_pca", "2dpca", "mpca", "kernel_pca", "autoencoder"
]
Vocabulary = Literal[
    "ksvd",
    "minibatch_ksvd",
    "kmeans",
    "mod",
    "online",
    "nmf",
    "sparse_nmf",
    "unmixing",
    "dct",
    "haar",
    "random",
    "saved",
]
Nonzeros = Annotated[
    Count, Field(ge=1, le=64, description="Atoms used for each descriptor, in learning and in coding.")
]
Penalty = Annotated[
    float, Field(gt=0, le=10, description="The weight of the L1 penalty, for descriptors of mean length 1.")
]
Fraction = Annotated[float, Field(ge=0, lt=1)]
DEFAULT_DESCRIPTOR = "flattened"
MAX_FEATURES = 100_000
_AUTOENCODER_KEYS = ("noise", "sparsity", "contraction", "class_sparsity")


class ReductionSettings(Options):
    reduction: Annotated[Reduction, Word] = Field(
        default="auto",
        description="How descriptors are shortened. `auto` is `pca` for flattened patches, otherwise `none`.",
    )
    dimensions: Count = Field(
        default=32, ge=2, le=1024, description="The most dimensions that a reduction keeps."
    )
    whiten: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="How far the kept dimensions' variances are levelled, from 0 (not) to 1 (fully, which "
        "lifts sensor noise to the level of lesions).",
    )
    layers: Count = Field(default=1, ge=1, le=3, description="Stacked layers of the autoencoder.")
    noise: Fraction = Field(default=0.0, description="Corruption of the autoencoder's input (denoising).")
    sparsity: Fraction = Field(default=0.0, description="The autoencoder's penalty on activity.")
    contraction: Fraction = Field(default=0.0, description="The autoencoder's contractive penalty.")
    class_sparsity: Fraction = Field(default=0.0, description="The autoencoder's class-wise l2,1 penalty.")

    chosen_by = "reduction"
    only_for: ClassVar = dict.fromkeys(("layers", *_AUTOENCODER_KEYS), ("autoencoder",))


class VocabularySettings(Options):
    vocabulary: Annotated[Vocabulary, Word] = Field(
        default="ksvd", description="Where the atoms come from. `kmeans` gives bag of words."
    )
    atoms: Count = Field(default=100, ge=2, le=4096, description="Atoms, or words, for each scale.")
    nonzeros: Nonzeros = 3
    penalty: Penalty = 0.15
    iterations: Count = Field(
        default=10, ge=1, le=1000, description="Passes over the sample when learning atoms."
    )
    samples: Count = Field(
        default=40_000,
        ge=100,
        le=200_000,
        description="Training descriptors drawn for each scale to learn from.",
    )
    saved_model: str = Field(
        default="",
        description="For `saved`: the model whose reduction and atoms are reused, relative to the config.",
    )

    chosen_by = "vocabulary"
    only_for: ClassVar = {
        "nonzeros": ("ksvd", "minibatch_ksvd", "mod"),
        "penalty": ("online", "sparse_nmf", "unmixing"),
        "saved_model": ("saved",),
    }


class CoderSettings(Options):
    coder: Annotated[Literal["auto", "omp", "mp", "lasso", "hard", "soft"], Word] = Field(
        default="auto",
        description="How a descriptor is written in atoms. `auto` is `hard` for `kmeans`, else `omp`.",
    )
    nonzeros: Nonzeros = 3
    penalty: Penalty = 0.15

    chosen_by = "coder"
    only_for: ClassVar = {"nonzeros": ("auto", "omp", "mp", "soft"), "penalty": ("lasso",)}


def _pooling_words(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    words = (word.strip().replace("-", "_").replace(" ", "_") for word in value.lower().split("+"))
    return "+".join(sorted(words, key=lambda word: word != "max"))


class PoolingSettings(Options):
    pooling: Annotated[
        Literal["auto", "max", "average", "mean_absolute", "max+average", "max+mean_absolute"],
        BeforeValidator(_pooling_words),
    ] = Field(
        default="auto",
        description="How an image's codes become one vector. `auto` is `average` for `hard`, otherwise "
        "`max+average`.",
    )
    split_signs: bool = Field(default=True, description="Pool positive and negative codes apart.")
    pyramid: Count = Field(
        default=1, ge=1, le=3, description="Levels of the spatial pyramid: 1, 2 x 2, 4 x 4 cells."
    )
    rings: Count = Field(default=1, ge=1, le=8, description="Concentric rings pooled apart.")
    square_root: bool = Field(default=True, description="Take the square root of pooled values.")


class SetSettings(Options):
    """One descriptor and the way from it to a pooled vector. After validation no choice is `auto`."""

    descriptor: DescriptorSettings
    reduction: ReductionSettings = ReductionSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    coder: CoderSettings = CoderSettings()
    pooling: PoolingSettings = PoolingSettings()

    @property
    def n_scales(self) -> int:
        return len(getattr(self.descriptor, "scales", (1,)))

    @property
    def n_features(self) -> int:
        pooling = self.pooling
        cells = sum(4**level for level in range(pooling.pyramid))
        rings = pooling.rings if pooling.rings > 1 else 0
        signs = 2 if pooling.split_signs else 1
        per_atom = (cells + rings) * signs * len(pooling.pooling.split("+"))
        return self.n_scales * self.vocabulary.atoms * per_atom

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        vocabulary = self.vocabulary.vocabulary
        if self.reduction.reduction == "auto":
            whitened = self.descriptor.descriptor == "flattened" and vocabulary not in ("dct", "haar")
            self._change("reduction", reduction="pca" if whitened else "none")
        if self.reduction.reduction == "none":
            self.__dict__["reduction"] = ReductionSettings(reduction="none")
        if self.coder.coder == "auto":
            self._change("coder", coder="hard" if vocabulary == "kmeans" else "omp")
        if self.pooling.pooling == "auto":
            self._change("pooling", pooling="average" if self.coder.coder == "hard" else "max+average")
        if self.coder.coder in ("hard", "soft"):
            self._change("pooling", split_signs=False)
        self._check()
        return self

    def _change(self, part: str, **changes: Any) -> None:
        settings = getattr(self, part)
        self.__dict__[part] = type(settings)(**settings.model_dump() | changes)

    def _check(self) -> None:
        descriptor, reduction = self.descriptor.descriptor, self.reduction.reduction
        vocabulary = self.vocabulary.vocabulary
        if descriptor == "blind":
            raise ValueError('the blind descriptor has no patches. Write method = "blind" instead')
        if vocabulary in ("nmf", "sparse_nmf") and (
            descriptor not in ("sift", "hog", "lbp") or reduction != "none"
        ):
            raise ValueError(f"{vocabulary} needs values of one sign: use sift, hog or lbp with no reduction")
        if vocabulary in ("dct", "haar") and (descriptor not in ("raw", "flattened") or reduction != "none"):
            raise ValueError(f"{vocabulary} atoms are pictures: use raw or flattened with no reduction")
        if reduction in ("2dpca", "mpca") and descriptor not in ("raw", "flattened", "sift", "hog"):
            raise ValueError(
                f"{reduction} needs a descriptor with rows and columns: raw, flattened, sift or hog"
            )
        if vocabulary == "saved" and not self.vocabulary.saved_model:
            raise ValueError('vocabulary = "saved" needs saved_model, a model made by `retina train`')
        if (
            self.coder.coder in CoderSettings.only_for["nonzeros"]
            and self.coder.nonzeros > self.vocabulary.atoms
        ):
            raise ValueError("nonzeros is larger than atoms. Lower the first or raise the second")
        if self.pooling.pyramid > 1 and self.pooling.rings > 1:
            raise ValueError("pyramid and rings are two ways to divide the field. Set only one")


class DictionarySettings(Options):
    method: Literal["dictionary"] = "dictionary"
    sets: tuple[SetSettings, ...] = Field(min_length=1, max_length=8)
    tfidf: bool = Field(
        default=False, description="Weight pooled values by TF-IDF instead of standardising them."
    )
    classifier: ClassifierSettings = ClassifierSettings()

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if (length := sum(part.n_features for part in self.sets)) > MAX_FEATURES:
            raise ValueError(
                f"this makes {length:,} features an image, over the limit of {MAX_FEATURES:,}. "
                "Use fewer atoms, scales, rings or pyramid levels"
            )
        return self
