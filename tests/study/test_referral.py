import json
import shutil

import cv2
import numpy as np
import pandas as pd

from retina.model.file import ModelFile
from retina.study.evaluate import evaluate_model

SUPERVISED = '[arms.refined]\nmethod = "supervised"\nsteps = 5\nviews = 1\nmembers = 2\nlayer_atoms = [8, 4]'


def test_an_ensemble_keeps_one_held_out_score_for_each_photograph(desk):
    model = desk.train(arms=SUPERVISED)
    held_out = model.held_out
    assert sorted(np.array(model.classes)[held_out.labels]) == sorted(desk.sheet["label"])
    losses = -np.log(held_out.probabilities[np.arange(len(held_out.labels)), held_out.labels])
    assert np.isclose(losses.mean(), model.state["chosen"]["validation_loss"], atol=1e-5)


def test_an_evaluation_shows_each_sensitivity_and_counts_the_ungradable(desk):
    desk.train(sheet=desk.sheet[:12])
    photos = shutil.copytree(desk.samples, desk.folder / "photos")
    # The first spoiled image is the fellow eye of a training patient, and counts nowhere.
    for shade, path in enumerate(desk.both_eyes["path"].iloc[[1, -1]]):
        cv2.imwrite(str(photos / path), np.full((300, 300, 3), shade, np.uint8))
    out = desk.folder / "out"
    evaluate_model(desk.save(desk.both_eyes), out, ModelFile.read(desk.folder / "model.retina"), photos)

    images, patients = json.loads((out / "record.json").read_bytes())["referrals"].values()
    assert (images["retakes"], patients["retakes"]) == (1, 1)
    predictions = pd.read_csv(out / "predictions.csv")
    is_ill = predictions["label"] != "normal"
    for choice in images["choices"]:
        referred = (1 - predictions["p_normal"] >= choice["threshold"]) | (
            predictions["screening_label"] != "normal"
        )
        assert (choice["referred"]["count"], choice["referred"]["total"]) == (
            referred[is_ill].sum(),
            is_ill.sum(),
        )
        assert choice["spared"]["count"] == (~referred & ~is_ill).sum()
    assert sum(patients["choices"][0][kind]["total"] for kind in ("referred", "spared")) == 5
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "1 patient with an ungradable eye" in page and "Too few cases" in page
    curves = pd.read_csv(out / "statistics/roc.csv").query("`class` == 'drusen'")
    assert set(curves["threshold"].dropna()) <= set(predictions["p_drusen"])
