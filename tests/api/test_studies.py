import pickle
from html import escape

import numpy as np
import pytest
from sklearn.base import clone

import retina
from retina.errors import RetinaError
from retina.imaging.load import load_rgb

SMALL = {"atoms": 8, "samples": 500, "stride": 8, "scales": (0.5,)}


def test_a_dict_gives_what_its_file_gives_and_quiet_is_silent(manifest, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    config = {
        "manifest": manifest,
        "Folds": np.int64(3),
        "arms": {"<a>": SMALL},
        "statistics": {"resamples": 200},
    }
    from_dict = retina.run(config, quiet=True)
    assert capsys.readouterr() == ("", "") and not any(tmp_path.iterdir()) and from_dict.report is None
    (tmp_path / "a.toml").write_text(
        f"manifest = '{manifest}'\nfolds = 3\n[arms.'<a>']\natoms = 8\nsamples = 500\nstride = 8\n"
        "scales = 0.5\n[statistics]\nresamples = 200"
    )
    assert retina.run("a.toml").predictions.equals(from_dict.predictions)
    page = from_dict._repr_html_()
    assert "<table" in page and "&lt;a&gt;" in page and "synthetic" in page and "<a>" in repr(from_dict)
    opening = "K-SVD (<a>) reached a balanced accuracy of"
    assert opening in repr(from_dict).split("\n\n")[0].replace("\n", " ")
    assert escape(opening) in page.split("</p>")[0]


def test_a_slip_in_a_dict_is_named(manifest):
    with pytest.raises(RetinaError, match="Did you mean 'atoms'"):
        retina.run({"manifest": manifest, "arms": {"a": {"atom": 8}}})
    with pytest.raises(RetinaError, match="Did you mean 'nonzeros'"):
        retina.Features(settings={"nonzero": 2}).fit([])


def test_features_are_repeatable_and_the_same_for_files_and_arrays(files):
    features = retina.Features(atoms=8, settings={"samples": 500, "stride": 8}).fit(files[:4])
    codes = features.transform(files[4:6])
    assert codes.shape == (2, len(features.get_feature_names_out())) == (2, 2 * 8 * 4)
    assert np.array_equal(codes, features.transform([load_rgb(file) for file in files[4:6]]))
    for other in (clone(features).fit(files[:4]), pickle.loads(pickle.dumps(features))):
        assert np.array_equal(codes, other.transform(files[4:6]))
    assert not np.array_equal(codes, clone(features).fit(files[6:10]).transform(files[4:6]))
    with pytest.raises(RetinaError, match=r"absent\.jpg: The file was not found"):
        features.transform(["absent.jpg"])
