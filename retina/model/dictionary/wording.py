"""The dictionary method's settings in words: its name, its methods paragraph and its legend."""

from retina.features.settings import PatchSettings
from retina.features.tiles import TILE_KEYS
from retina.model.dictionary.settings import DictionarySettings, ReductionSettings, SetSettings
from retina.model.method import AtomLegend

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
    "dct": "fixed, as discrete cosine patterns",
    "haar": "fixed, as all Haar wavelets of the patch",
    "saved": "taken from a saved model",
}
_CODERS = {
    "omp": "orthogonal matching pursuit (at most {nonzeros} of those atoms for each descriptor)",
    "mp": "matching pursuit (at most {nonzeros} of those atoms for each descriptor)",
    "lasso": "the lasso (penalty {penalty:g})",
    "hard": "assignment to the nearest atom (word)",
    "soft": "soft assignment to the {nonzeros} nearest atoms (words)",
}
_NAMES = {
    "ksvd": "K-SVD",
    "minibatch_ksvd": "mini-batch K-SVD",
    "kmeans": "k-means dictionary",
    "mod": "method of optimal directions",
    "online": "online dictionary",
    "nmf": "NMF",
    "sparse_nmf": "sparse NMF",
    "unmixing": "sparse unmixing",
    "random": "random dictionary",
    "dct": "DCT dictionary",
    "haar": "Haar dictionary",
    "saved": "saved dictionary",
}
_SHORT_WORDS = {
    "vocabulary": _NAMES,
    "descriptor": {
        "raw": "raw patches",
        "flattened": "flattened patches",
        "sift": "SIFT",
        "hog": "HOG",
        "lbp": "LBP",
        "bright_spots": "bright spots",
        "dark_spots": "dark spots",
    },
    "reduction": _REDUCTIONS | {"none": "no reduction", "autoencoder": "autoencoder"},
    "sampling": {"grid": "dense grid", "harris": "Harris corners", "sift": "SIFT keypoints"},
    "coder": {
        "omp": "orthogonal matching pursuit",
        "mp": "matching pursuit",
        "lasso": "lasso",
        "hard": "hard assignment",
        "soft": "soft assignment",
    },
    "classifier": {
        "svm": "SVM",
        "logistic": "logistic regression",
        "src": "SRC",
        "metaface": "class dictionaries",
        "incoherent": "incoherent class dictionaries",
        "fddl": "FDDL",
        "dksvd": "discriminative K-SVD",
    },
}


def name_dictionary(settings: DictionarySettings) -> str:
    def name(part: SetSettings) -> str:
        vocabulary = part.vocabulary.vocabulary
        counts_words = vocabulary == "kmeans" and part.coder.coder in ("hard", "soft")
        return "bag of words" if counts_words else _NAMES[vocabulary]

    return " + ".join(dict.fromkeys(map(name, settings.sets)))


def setting_in_words(key: str, value: str) -> str | None:
    """None for a setting that has no words of its own. Set 2's `atoms` has the key `2.atoms`."""
    number, _, key = key.rpartition(".")
    if key == "vocabulary" and not number:
        return ""
    if key in ("atoms", "pooling"):
        words: str | None = f"{value.replace('_', ' ').replace('+', ' and ')} {key}"
    else:
        words = _SHORT_WORDS.get(key, {}).get(value)
    return f"{words} in set {number}" if words and number else words


def atom_legend(settings: DictionarySettings) -> AtomLegend:
    first = settings.sets[0]
    dictionaries = sum(part.n_scales for part in settings.sets)
    return AtomLegend(
        total=None if first.vocabulary.vocabulary == "haar" else first.vocabulary.atoms,
        part=f"the first of its {dictionaries} dictionaries" if dictionaries > 1 else "",
        key=TILE_KEYS.get(first.descriptor.descriptor, ""),
    )


def describe_dictionary(settings: DictionarySettings) -> str:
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
    text += ". The dictionary" if settings.n_scales == 1 else ". Each scale's dictionary"
    if settings.vocabulary.vocabulary != "haar":
        text += f" of {settings.vocabulary.atoms} atoms"
    text += f" was {_VOCABULARIES[settings.vocabulary.vocabulary]}"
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
