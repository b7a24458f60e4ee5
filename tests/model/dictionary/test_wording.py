from retina.model.dictionary.settings import DictionarySettings
from retina.model.dictionary.wording import describe_dictionary


def paragraph(**reduction):
    sets = [{"descriptor": {"descriptor": "flattened"}, "reduction": reduction}]
    return describe_dictionary(DictionarySettings(sets=sets))


def test_the_options_of_an_autoencoder_are_told_only_where_they_act():
    assert "autoencoder (2 layers, input noise 0.3)" in paragraph(
        reduction="autoencoder", layers=2, noise=0.3
    )
    assert "autoencoder, each" in paragraph(reduction="autoencoder")
    assert paragraph(reduction="pca", noise=0.3) == paragraph()
