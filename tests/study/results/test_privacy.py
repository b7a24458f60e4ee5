import zipfile

import pandas as pd
import pytest

from retina.model.store import TrainingSummary
from retina.study.report.page import write_report
from retina.study.results import store
from retina.study.results.record import (
    FOUND_GRADABLE,
    MASKS_NOTE,
    WRITTEN_LABEL,
    Analysis,
    Arm,
    Exclusion,
    Protocol,
)
from retina.study.results.sharing import copy_to_share
from tests.made_up_results import made_up_study


def text_of(folder):
    parts = [file.read_bytes() for file in folder.rglob("*.*")]
    for book in map(zipfile.ZipFile, folder.rglob("*.xlsx")):
        parts += map(book.read, book.namelist())
    return b"".join(parts).decode("latin-1").lower()


def study_with_secrets(subgroups):
    """Each cell or setting that has the word "secret" must stay at home."""
    data = {
        "labels": {"secret wording": "drusen", "0": "normal"},
        "leave_out": ["CG", "secret excuse"],
        "where": {"patient": ["secret id"], "Status": ["routine", "secret remark"]},
    }
    predictions, record, images = made_up_study(
        [(Arm(name="model", chosen=[{"repeat": 0, "fold": "secret ward", "C": 1}]), 1.0)],
        analysis=Analysis(resamples=200, subgroups=subgroups),
        protocol=Protocol(kind="fixed-folds", folds=2),
        config={"data": [data]},
        excluded=[Exclusion(path="x.jpg", label="secret diagnosis", stage="ungradable")],
        notes=["Fold 'secret ward' has no 'drusen' to test on."],
    )
    predictions["fold"] = ["secret ward"] * 2 + ["main ward"] * 118
    images = images.assign(
        status=["secret remark"] * 8 + ["routine"] * 112,
        source=["secret referral"] * 2 + ["north"] * 58 + ["south"] * 60,
        sex=["secret aside"] * 2 + ["F", "M"] * 59,
        **{"secret column": ["a", "b"] * 60, WRITTEN_LABEL: images["label"]},
    )
    return predictions, record, images


@pytest.mark.parametrize(
    ("chosen", "columns"), [(None, ["eye", "age", "sex"]), (["status", "patient"], ["status", "patient"])]
)
def test_no_rare_value_and_no_unchosen_column_reaches_the_results(tmp_path, chosen, columns):
    store.write_results(tmp_path, *study_with_secrets(chosen))
    assert "secret" not in text_of(tmp_path) and "hospital-" not in text_of(tmp_path)
    results = store.read_results(tmp_path)
    assert list(results.images) == ["path", "label", "group", "source", *columns]
    assert results.record.config["data"] == [
        {
            "labels": {"(withheld)": "drusen", "0": "normal"},
            "leave_out": ["CG", "(withheld)"],
            "where": {"patient": ["(withheld)"], "Status": ["routine", "(withheld)"]},
        }
    ]


def test_a_copy_of_a_folder_from_before_values_were_withheld_is_clean(tmp_path, monkeypatch):
    old, copy = tmp_path / "old", tmp_path / "copy"
    with monkeypatch.context() as earlier:
        earlier.setattr("retina.evaluation.subgroups.FEWEST_PATIENTS", 1)
        earlier.setattr(
            "retina.evaluation.subgroups.is_well_known", lambda name: name not in ("path", "label", "group")
        )
        earlier.setattr(store, "without_rare_values", lambda record, *_: record)
        store.write_results(old, *study_with_secrets(None))
    contents = old / store.CONTENTS_FILE
    contents.write_text(contents.read_text().replace(',\n "rare_values_withheld": true', ""))
    before = text_of(old)
    assert all(f"secret {word}" in before for word in ("remark", "referral", "column", "ward", "id"))

    copy_to_share(old, copy)
    write_report(copy)
    assert "secret" not in text_of(copy) and "hospital-" not in text_of(copy) and text_of(old) == before
    assert (copy / "metrics.csv").read_bytes() == (old / "metrics.csv").read_bytes()
    kept, had = (store.read_results(folder).statistics.subgroups for folder in (copy, old))
    assert set(kept["column"]) == {"eye", "age", "source", "sex"}
    pd.testing.assert_frame_equal(
        kept, kept[["column", "subgroup"]].drop_duplicates().merge(had), check_like=True
    )


def test_a_copy_names_images_by_number_unless_paths_are_asked_for(tmp_path):
    predictions, record, images = made_up_study(
        [("model", 1.0)],
        excluded=[Exclusion(path="Smith/dark.jpg", label="normal", stage="ungradable")],
        notes=[f"{MASKS_NOTE}: 1 mask. Smith/mask.png: It was not found."],
    )
    for table in (predictions, images):
        table["path"] = "=Smith/" + table["path"]
    store.write_results(tmp_path / "own", predictions, record, images)
    copy_to_share(tmp_path / "own", tmp_path / "copy")
    copy_to_share(tmp_path / "own", tmp_path / "named", keep_paths=True)
    assert "smith" not in text_of(tmp_path / "copy")
    assert store.read_results(tmp_path / "copy").record.notes == [f"{MASKS_NOTE}: 1 mask."]
    own, copy, named = (pd.read_csv(tmp_path / name / "predictions.csv") for name in ("own", "copy", "named"))
    assert named.equals(own) and copy.equals(own.assign(path=[f"image-{n}" for n in range(1, 121)]))


def test_a_rare_source_of_the_training_images_does_not_reach_an_evaluation(tmp_path):
    training = TrainingSummary(counts={"secret (Dr. A)": {"normal": 2}, "north": {"normal": 40}})
    study = made_up_study(
        [("model", 1.0)],
        folds=1,
        config={"model": {"training": training.model_dump()}},
        notes=[training.sentence()],
        cautions=["The model was also trained on images from north, secret (Dr. A). If it saw others..."],
    )
    store.write_results(tmp_path, *study)
    assert "secret" not in text_of(tmp_path)
    record = store.read_results(tmp_path).record
    assert record.notes == ["The model was trained on 42 images (42 normal) from (other), north."]


@pytest.mark.parametrize(
    ("ours", "expected"), [({}, None), ({FOUND_GRADABLE: ["yes", "no"] * 60}, {"yes", "no"})]
)
def test_a_graders_column_is_no_subgroup_even_if_it_is_headed_gradable(tmp_path, ours, expected):
    predictions, record, images = made_up_study([("model", 1.0)])
    graders = {"gradable": ["Y", "", "yes; N"] * 40, "drusen g1": ["Y", "N"] * 60}
    store.write_results(tmp_path, predictions, record, images.assign(**graders, **ours))
    levels = store.read_results(tmp_path).statistics.subgroups.groupby("column")["subgroup"].agg(set)
    assert set(levels.index) <= {"eye", "age", "gradable"} and levels.get("gradable") == expected
