import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from retina.errors import RetinaError
from retina.study.results.record import Analysis
from retina.study.results.store import read_results, worst_errors, write_results
from tests.made_up_results import CLASSES, blind, made_up_study, sweep


def by_scikit_learn(rows):
    found = {
        ("all", "balanced_accuracy"): sk.balanced_accuracy_score(rows["label"], rows["predicted"]),
        ("all", "kappa"): sk.cohen_kappa_score(rows["label"], rows["predicted"]),
        ("all", "overall_accuracy"): sk.accuracy_score(rows["label"], rows["predicted"]),
        ("all", "mean_auc"): sk.roc_auc_score(
            rows["label"], rows[[f"p_{name}" for name in sorted(CLASSES)]], multi_class="ovr"
        ),
    }
    for name in CLASSES:
        actual, called, scores = rows["label"] == name, rows["predicted"] == name, rows[f"p_{name}"]
        (npv, ppv), (specificity, sensitivity), (_, f1), _ = sk.precision_recall_fscore_support(
            actual, called
        )
        false_rate, true_rate, _ = sk.roc_curve(actual, scores, drop_intermediate=False)
        found |= {
            (name, "accuracy"): sk.accuracy_score(actual, called),
            (name, "sensitivity"): sensitivity,
            (name, "specificity"): specificity,
            (name, "ppv"): ppv,
            (name, "npv"): npv,
            (name, "f1"): f1,
            (name, "auc"): sk.roc_auc_score(actual, scores),
            (name, "sensitivity_at_specificity"): true_rate[false_rate <= 0.05 + 1e-12].max(),
            (name, "brier"): sk.brier_score_loss(actual, scores),
        }
    return pd.Series(found)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    predictions, record, images = made_up_study([("good", 2.0), ("poor", 0.8), blind(0.1)], repeats=2)
    write_results(
        out,
        predictions,
        record,
        images.assign(name=images["patient"] + " Smith", mask_file="/home/" + images["eye"]),
    )
    return out


def saved(folder, name, arm="poor"):
    return pd.read_csv(folder / name).query("arm == @arm")


def test_every_metric_agrees_with_scikit_learn_on_the_saved_predictions(folder):
    rows = saved(folder, "predictions.csv")
    metrics = saved(folder, "metrics.csv").set_index(["class", "metric"])
    assert metrics["value"].to_dict() == pytest.approx(by_scikit_learn(rows).to_dict(), abs=1e-12)
    by_fold = pd.DataFrame([by_scikit_learn(fold) for _, fold in rows.groupby(["repeat", "fold"])])
    assert metrics["sd"].to_dict() == pytest.approx(by_fold.std().to_dict(), abs=1e-12)
    assert metrics["value"].between(metrics["ci_low"], metrics["ci_high"]).all()


def test_a_subgroup_is_measured_on_its_own_images(folder):
    rows = saved(folder, "predictions.csv").merge(pd.read_csv(folder / "images.csv")[["path", "eye"]])
    left = (
        saved(folder, "statistics/subgroups.csv").query("subgroup == 'left'").set_index(["class", "metric"])
    )
    assert left["value"].to_dict() == pytest.approx(
        by_scikit_learn(rows.query("eye == 'left'")).to_dict(), abs=1e-6
    )
    assert left.loc[("exudates", "sensitivity"), "images"] == 12


def test_curves_agree_with_scikit_learn(folder):
    rows = saved(folder, "predictions.csv")
    positive, scores = rows["label"] == "drusen", rows["p_drusen"]
    bins = saved(folder, "statistics/calibration.csv").query("`class` == 'drusen'")
    expected = calibration_curve(positive, scores, n_bins=len(bins), strategy="quantile")
    np.testing.assert_allclose([bins["frequency"], bins["probability"]], expected, atol=1e-6)
    roc = saved(folder, "statistics/roc.csv").query("`class` == 'drusen'")
    area = sk.auc(1 - roc["specificity"], roc["sensitivity"])
    assert area == pytest.approx(sk.roc_auc_score(positive, scores), abs=0.002)


def test_a_real_difference_is_found(folder):
    differences = saved(folder, "statistics/differences.csv", "good")
    assert list(differences["against"]) == ["poor", "poor"]
    assert (differences["ci_low"] > 0).all() and (differences["p_holm"] < 0.001).all()


def test_patients_details_and_machine_paths_are_not_saved(folder):
    text = "".join(file.read_text("utf-8") for file in folder.rglob("*.*"))
    assert not [secret for secret in ("Smith", "hospital-", "/home/", str(folder)) if secret in text]


def test_an_age_is_saved_only_as_its_band(folder):
    assert pd.read_csv(folder / "images.csv")["age"].nunique() == 4


def test_a_class_that_the_set_lacks_stays_undefined_though_it_is_predicted(tmp_path):
    predictions, record, images = made_up_study([("model", 1.0)], counts=(40, 30, 0), folds=1)
    assert (predictions["predicted"] == "drusen").any()
    write_results(tmp_path, predictions, record, images)
    metrics = saved(tmp_path, "metrics.csv", "model").set_index(["class", "metric"])
    defined = metrics.loc["drusen"].dropna(how="all", subset=["value", "ci_low", "ci_high"])
    assert set(defined.index) == {"specificity"}
    for name in ("folds", "subgroups"):
        table = saved(tmp_path, f"statistics/{name}.csv", "model").dropna(subset="value")
        assert set(table["metric"][table["class"] == "drusen"]) == {"specificity"}
    assert metrics["sd"].isna().all()
    recall = sk.recall_score(
        predictions["label"], predictions["predicted"], labels=CLASSES[:2], average="macro"
    )
    assert metrics.loc[("all", "balanced_accuracy"), "value"] == pytest.approx(recall)


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (None, {("k atoms=5", "b atoms=5"), ("k atoms=9", "b atoms=9")}),
        ("b atoms=5", {("k atoms=5", "b atoms=5"), ("k atoms=9", "b atoms=5"), ("b atoms=9", "b atoms=5")}),
    ],
)
def test_sweeps_are_compared_like_with_like_or_with_the_reference(tmp_path, reference, expected):
    analysis = Analysis(resamples=200, subgroups=[], reference=reference)
    write_results(tmp_path, *made_up_study(sweep("k", (5, 9), 1) + sweep("b", (5, 9), 1), analysis=analysis))
    differences = read_results(tmp_path).statistics.differences
    assert set(zip(differences["arm"], differences["against"], strict=True)) == expected


def test_worst_errors_are_the_best_arms_most_confident_of_each_kind():
    predictions, record, _ = made_up_study([("poor", 0.2), ("good", 1.0), blind(5.0)], repeats=2)
    worst = worst_errors(predictions, record, count=6)
    assert set(worst["arm"]) == {"good"}
    assert len(worst.drop_duplicates(["label", "predicted"])) == 6
    wrong = predictions.query("arm == 'good' and label != predicted")
    assert worst.filter(like="p_").iloc[0].max() == wrong.filter(like="p_").max(axis=None)


def test_predictions_with_a_row_missing_are_refused(tmp_path):
    predictions, record, images = made_up_study([("a", 1.0), ("b", 1.0)])
    with pytest.raises(ValueError, match="each image once"):
        write_results(tmp_path, predictions.iloc[1:], record, images)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("record.json", None, "no finished study"),
        ("record.json", json.dumps({"format_version": 99}), "newer version"),
        ("record.json", "[", r"record\.json is missing, damaged"),
        ("statistics/roc.csv", None, r"roc\.csv is missing"),
        ("metrics.csv", "arm;class;metric\n", r"metrics\.csv is missing, damaged"),
        ("metrics.csv", "arm,class,metric,value,sd,ci_low,ci_high\n", r"metrics\.csv is missing, damaged"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(folder, tmp_path, file, content, message):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / file).unlink()
    if content:
        (copy / file).write_text(content)
    with pytest.raises(RetinaError, match=message):
        read_results(copy)


def test_only_a_cross_validation_is_widened_for_its_training_folds(tmp_path):
    predictions, record, images = made_up_study([("good", 0.6), ("poor", 0.3)])
    widths = []
    for name, rows in {"folds": predictions, "external": predictions.assign(fold=0)}.items():
        write_results(tmp_path / name, rows, record, images)
        found = read_results(tmp_path / name).statistics
        tables = (found.metrics, found.differences, found.subgroups.query("column == 'eye'"))
        widths.append([t.query("metric == 'mean_auc'").eval("ci_high - ci_low").iloc[-1] for t in tables])
    whole, difference, subgroup = np.divide(*widths)
    # Near chance the variance doubles.
    assert (whole, difference) == pytest.approx([2**0.5] * 2, abs=0.04)
    assert 1 < subgroup <= whole + 0.01
