from typing import get_args

from retina.features.settings import DESCRIPTORS
from retina.model.dictionary.settings import DictionarySettings, Vocabulary
from retina.model.dictionary.wording import atom_legend, describe_dictionary, name_dictionary


def paragraph(**reduction):
    sets = [{"descriptor": {"descriptor": "flattened"}, "reduction": reduction}]
    return describe_dictionary(DictionarySettings(sets=sets))


def test_the_options_of_an_autoencoder_are_told_only_where_they_act():
    assert "autoencoder (2 layers, input noise 0.3)" in paragraph(
        reduction="autoencoder", layers=2, noise=0.3
    )
    assert "autoencoder, each" in paragraph(reduction="autoencoder")
    assert paragraph(reduction="pca", noise=0.3) == paragraph()


def test_every_descriptor_has_a_key_to_its_tiles_and_every_vocabulary_a_name():
    for descriptor in set(DESCRIPTORS) - {"blind"}:
        assert (
            "tile" in atom_legend(DictionarySettings(sets=[{"descriptor": {"descriptor": descriptor}}])).key
        )
    names = set()
    for vocabulary in get_args(Vocabulary):
        descriptor = {"descriptor": "sift" if "nmf" in vocabulary else "raw"}
        words = {"vocabulary": vocabulary, "saved_model": "a.retina"}
        names.add(name_dictionary(DictionarySettings(sets=[{"descriptor": descriptor, "vocabulary": words}])))
    assert len(names) == len(get_args(Vocabulary)) and {"K-SVD", "bag of words"} < names
