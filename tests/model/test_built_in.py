"""The model in the package, and the parts of its method that keep a camera from standing for a class."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from retina.data.synthetic.samples import make_samples
from retina.imaging.field import find_field
from retina.imaging.load import load_field, load_rgb
from retina.model.file import BUILT_IN
from retina.model.store import load_model
from retina.model.supervised.bags import Variants
from retina.model.supervised.fitting import source_balanced_weights
from retina.study.config.schema import load_config

PROJECT = Path(__file__).parents[2]


def test_it_is_small_and_is_what_the_default_config_describes():
    model = load_model()
    assert BUILT_IN.stat().st_size < 2_000_000
    assert model.settings == load_config(PROJECT / "experiments" / "default.toml").arms[0].settings
    assert set(model.training.counts) == {"odir", "idrid"}


def test_it_labels_synthetic_eyes_and_its_evidence_follows_the_original_picture(tmp_path):
    model, manifest = load_model(), make_samples(tmp_path, patients_per_class=3)
    rows = pd.read_csv(manifest)
    labels = [model.assess(load_field(manifest.parent / path)).label for path in rows["path"]]
    assert balanced_accuracy_score(rows["label"], labels) > 0.8

    rgb = load_rgb(manifest.parent / rows["path"][rows["label"] == "exudates"].iloc[0])
    first = model.assess(find_field(rgb)).evidence[0]
    moved = model.assess(find_field(np.pad(rgb, ((40, 0), (200, 0), (0, 0))))).evidence
    assert first.label == "exudates" and first.atoms[0].startswith("bright_spots:")
    assert min(np.hypot(spot.x - 200 - first.x, spot.y - 40 - first.y) for spot in moved) < 3


def test_it_keeps_its_accuracy_on_a_camera_that_it_never_saw(real_data):
    model, rows = load_model(), pd.read_csv(PROJECT / "data_manifests" / "heimed.csv")
    labels = pd.Series([model.assess(load_field(real_data / path)).label for path in rows["path"]])
    assert (labels == rows["label"]).groupby(rows["label"]).mean().mean() >= 0.88


def test_each_source_weighs_its_classes_alike():
    labels, sources = np.array([0] * 9 + [1, 2, 2] + [0, 1, 1, 1]), np.array(["a"] * 12 + ["b"] * 4)
    totals = pd.Series(source_balanced_weights(labels, sources)).groupby([sources, labels]).sum()
    assert totals["a"].tolist() == pytest.approx([12**0.5] * 3)
    assert totals["b"].tolist() == pytest.approx([2, 2])


def test_a_variant_borrows_from_normal_eyes_only():
    views = [[{"bag": [np.full((20, 1), eye)], "marked": [3] * (eye == 1)}] for eye in range(3)]
    vary, rng = Variants(views, np.array([True, False, False])), np.random.default_rng(0)
    for eye in (1, 2):
        assert {frozenset(vary(eye, rng)[0].ravel()) for _ in range(40)} == {
            frozenset({eye}),
            frozenset({0, eye}),
        }
