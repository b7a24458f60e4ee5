import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retina._io import archive
from retina._io.archive import digest_of, read_archive, write_archive
from retina.errors import RetinaError
from retina.imaging.eye import Framing
from retina.model.baselines.settings import WholeImageSettings
from retina.model.file import BUILT_IN
from retina.model.store import Model, TrainingSummary, load_model, read_model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    vectors = np.random.default_rng(0).normal(size=(9, 4))
    state = {
        "mean": vectors[0],
        "weights": vectors[:2],
        "bias": np.zeros(2),
    }
    model = Model(
        WholeImageSettings(method="blind"), state, ("gesund", "größer"), Framing(), TrainingSummary()
    )
    path = tmp_path_factory.mktemp("model") / "model.retina"
    path.write_bytes(model.to_bytes())
    return model, path


def rewritten(path, change):
    with zipfile.ZipFile(path) as original:
        members = {name: original.read(name) for name in original.namelist()}
    change(members)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        for name, content in members.items():
            copy.writestr(name, content)
    return buffer.getvalue()


def with_values(path, **values):
    def change(members):
        members["contents.json"] = json.dumps(json.loads(members["contents.json"]) | values)

    return rewritten(path, change)


def test_a_model_comes_back_the_same_and_saves_to_the_same_bytes(saved):
    model, path = saved
    loaded = load_model(path)
    assert (loaded.classes, loaded.settings, loaded.digest) == (model.classes, model.settings, model.digest)
    assert np.array_equal(loaded.state["weights"], model.state["weights"])
    assert loaded.to_bytes() == path.read_bytes()


def test_arrays_of_any_layout_survive(tmp_path):
    grid = np.arange(12).reshape(3, 4)
    state = {
        "a": [grid.T, grid[:, ::2], np.array(1.5), np.empty((0, 3))],
        "b": {"c": np.float32(2), "d": None},
    }
    write_archive(tmp_path / "state", state)
    found = read_archive(tmp_path / "state")
    assert all(map(np.array_equal, found["a"], state["a"])) and digest_of(found) == digest_of(state)


def test_a_newer_format_and_an_edited_model_are_refused(saved):
    with pytest.raises(RetinaError, match=r"new.retina: .*format 3.*Upgrade"):
        read_model(with_values(saved[1], format_version=3), "new.retina")
    with pytest.raises(RetinaError, match="damaged"):
        read_model(with_values(saved[1], classes=["größer", "gesund"]), "edited")


def test_an_array_of_objects_is_never_unpickled(saved):
    np.save(buffer := io.BytesIO(), np.array([{}]), allow_pickle=True)
    content = rewritten(
        saved[1], lambda members: members.update({"arrays/state/mean.npy": buffer.getvalue()})
    )
    with pytest.raises(RetinaError, match="damaged") as refusal:
        read_model(content, "objects")
    assert "allow_pickle=False" in str(refusal.value.__cause__)


def test_missing_and_oversized_files_are_refused(saved, monkeypatch):
    with pytest.raises(RetinaError, match="no such model file"):
        load_model(saved[1].parent)
    monkeypatch.setattr(archive, "MAX_BYTES", 500)
    with pytest.raises(RetinaError) as refusal:
        read_model(saved[1].read_bytes(), "large")
    assert "unpacks to more than" in str(refusal.value.__cause__)


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 1, 1, 10**6]), st.binary(max_size=2), st.booleans())
def test_a_damaged_file_is_refused_or_is_still_the_same_model(saved, at, dropped, inserted, inside):
    def damaged(content):
        start = at % len(content)
        return content[:start] + inserted + content[start + dropped :]

    def damage_a_member(members):
        name = sorted(members)[at % len(members)]
        members[name] = damaged(members[name])

    model, path = saved
    try:
        loaded = read_model(
            rewritten(path, damage_a_member) if inside else damaged(path.read_bytes()), "m.retina"
        )
    except RetinaError as error:
        assert str(error).startswith("m.retina: ")
    else:
        assert digest_of(loaded.contents()) == model.digest


@pytest.mark.parametrize("key", ["classes", "field_size", "settings", "training", "state"])
@pytest.mark.parametrize("value", [None, 7, ["a", "b", "c"], {"method": "other", "seed": []}])
def test_an_intact_file_with_other_contents_is_refused(saved, tmp_path, key, value):
    contents = saved[0].contents() | {key: value}
    write_archive(tmp_path / "odd", contents | {"digest": digest_of(contents)})
    with pytest.raises(RetinaError, match="odd: "):
        load_model(tmp_path / "odd")


@pytest.mark.parametrize(
    "spoil",
    [lambda array: array[:1], lambda array: array * np.nan, lambda array: array.astype("U3")],
    ids=["one row", "not numbers", "text"],
)
def test_a_model_with_a_true_digest_and_any_unsound_array_is_refused(spoil):
    contents = read_archive(BUILT_IN)
    del contents["digest"], contents["state"]["members"][1:], contents["training"]["image_hashes"]
    contents["prints"] = contents["prints"][0]

    def read():
        archive.pack_archive(buffer := io.BytesIO(), contents | {"digest": digest_of(contents)})
        return read_model(buffer.getvalue(), "odd")

    def arrays_in(value):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, np.ndarray):
                yield value, key, item
            elif isinstance(item, dict | list):
                yield from arrays_in(item)

    with pytest.raises(RetinaError, match="odd: "):
        read()
    contents["prints"] = contents["prints"][None]
    assert read().held_out
    for holder, key, array in list(arrays_in(contents["state"])):
        holder[key] = spoil(array)
        with pytest.raises(RetinaError, match="odd: "):
            read()
        holder[key] = array


@pytest.mark.parametrize("depth", [400, 700, 5000])
def test_an_index_nested_without_end_is_refused(saved, depth):
    def nest(members):
        members["contents.json"] = (
            members["contents.json"][:-1] + b', "x": ' + b"[" * depth + b"]" * depth + b"}"
        )

    with pytest.raises(RetinaError, match="damaged"):
        read_model(rewritten(saved[1], nest), "deep")
