"""The model in the package."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from retina.data.synthetic.samples import make_samples
from retina.imaging.field import find_field
from retina.imaging.load import load_field, load_rgb
from retina.model.file import BUILT_IN
from retina.model.store import load_model
from retina.study.config.schema import load_config

PROJECT = Path(__file__).parents[2]


def test_it_is_small_and_is_what_the_default_config_describes():
    model = load_model()
    assert BUILT_IN.stat().st_size < 2_000_000
    assert model.settings == load_config(PROJECT / "experiments" / "default.toml").arms[0].settings
    assert set(model.training.counts) == {"odir", "idrid"}


def test_its_config_cannot_train_on_idrids_test_masks():
    config = load_config(PROJECT / "experiments" / "default.toml")
    masks = []
    for data in config.data:
        rows = pd.read_csv(config.locate(data.manifest), dtype=str)
        for column, values in data.where.items():
            rows = rows[rows[column].isin(values)]
        masks += list(rows.get("mask", pd.Series()).dropna())
    # The publisher's training set is numbered 1 to 54, and its testing set 55 to 81.
    numbers = [int(re.findall(r"\d+", mask)[-1]) for mask in masks]
    assert len(numbers) == 53 and max(numbers) <= 54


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


def test_dust_on_a_slide_is_no_sign_of_exudates(real_data):
    model, slides = load_model(), real_data / "stare"
    assert model.assess(load_field(slides / "im0003.jpg")).label == "drusen"
    assert model.assess(load_field(slides / "im0081.jpg")).label == "normal"
