"""The dictionary method's settings as sentences for a methods paragraph."""

from retina.features.settings import PatchSettings
from retina.model.dictionary.settings import DictionarySettings, ReductionSettings, SetSettings

_DESCRIPTORS = {
    "raw": "Raw colour patches",
    "flattened": "Colour patches of local contrast",
    "sift": "SIFT descriptors",
    "hog": "Histograms of oriented gradients",
    "lbp": "Histograms of local binary patterns",
    "bright_spots": "Descriptors of the strongest bright spots",
    "dark_spots": "Descriptors of the strongest dark spots",
}
_SAMPLING = {"grid": "every {stride} px", "harris": "at Harris corners", "sift": "at SIFT keypoints"}
_REDUCTIONS = {
    "pca": "PCA",
    "svd": "truncated SVD",
    "ica": "ICA",
    "ppca": "probabilistic PCA",
    "robust_pca": "robust PCA",
    "2dpca": "2D-PCA",
    "mpca": "multilinear PCA",
    "kernel_pca": "kernel PCA",
    "autoencoder": "a tied-weight autoencoder",
}
_AUTOENCODER_OPTIONS = {
    "layers": "{} layers",
    "noise": "input noise {:g}",
    "sparsity": "sparsity penalty {:g}",
    "contraction": "contractive penalty {:g}",
    "class_sparsity": "class-wise l2,1 penalty {:g}",
}
_VOCABULARIES = {
    "ksvd": "learned by K-SVD",
    "minibatch_ksvd": "learned by K-SVD on mini-batches",
    "kmeans": "learned by k-means",
    "mod": "learned by the method of optimal directions",
    "online": "learned by online dictionary learning",
    "nmf": "learned by non-negative matrix factorisation",
    "sparse_nmf": "learned by sparse non-negative matrix factorisation",
    "unmixing": "learned by robust sparse unmixing",
    "random": "drawn at random",
    "dct": "a fixed DCT dictionary",
    "haar": "a fixed Haar dictionary",
    "saved": "taken from a saved model",
}
_CODERS = {
    "omp": "orthogonal matching pursuit with {nonzeros} atoms",
    "mp": "matching pursuit with {nonzeros} atoms",
    "lasso": "the lasso (penalty {penalty:g})",
    "hard": "assignment to the nearest word",
    "soft": "soft assignment to the {nonzeros} nearest words",
}


def describe_dictionary(settings: DictionarySettings) -> str:
    """The number of atoms is left to the tables, so that a sweep over it reads as one method."""
    sentences = [_describe_set(part) for part in settings.sets]
    if len(sentences) > 1:
        sentences.append("The pooled vectors were concatenated.")
    sentences.append(f"Features were {'weighted by TF-IDF' if settings.tfidf else 'standardised'}.")
    return " ".join([*sentences, settings.classifier.describe()])


def _describe_reduction(settings: ReductionSettings) -> str:
    changed = settings.model_dump(exclude_defaults=True)
    options = [words.format(changed[key]) for key, words in _AUTOENCODER_OPTIONS.items() if key in changed]
    return _REDUCTIONS[settings.reduction] + (f" ({', '.join(options)})" if options else "")


def _describe_set(settings: SetSettings) -> str:
    descriptor, reduction, pooling = settings.descriptor, settings.reduction, settings.pooling
    text = _DESCRIPTORS.get(descriptor.descriptor, f"Descriptors of {descriptor.descriptor}")
    if isinstance(descriptor, PatchSettings):
        where = _SAMPLING[descriptor.sampling].format(stride=descriptor.stride)
        scales = " and ".join(f"{scale:g}" for scale in descriptor.scales)
        text += f" ({descriptor.patch_size} px, {where}, at scale {scales})"
    text += " were taken inside the field of view"
    if reduction.reduction != "none":
        text += f" and reduced to at most {reduction.dimensions} dimensions"
        text += f" by {_describe_reduction(reduction)}"
        if reduction.whiten:
            text += f", each divided by its standard deviation to the power {reduction.whiten:g}"
    text += f". The vocabulary was {_VOCABULARIES[settings.vocabulary.vocabulary]}"
    if settings.vocabulary.vocabulary not in ("dct", "haar", "saved"):
        text += f" from up to {settings.vocabulary.samples:,} descriptors of the training images"
    text += (
        f". Descriptors were coded by {_CODERS[settings.coder.coder].format(**settings.coder.model_dump())}"
    )
    text += f" and the codes pooled by {pooling.pooling.replace('+', ' and ').replace('_', ' ')}"
    extras = {
        "each sign apart": pooling.split_signs,
        f"in a pyramid of {pooling.pyramid} levels": pooling.pyramid > 1,
        f"also in {pooling.rings} rings": pooling.rings > 1,
        "followed by a square root": pooling.square_root,
    }
    return ", ".join([text, *(words for words, applies in extras.items() if applies)]) + "."
