import json

import pytest

from retina.errors import RetinaError
from retina.model.file import ModelFile
from retina.study.cohort import list_images
from retina.study.evaluate import evaluate_model
from retina.study.report.page import write_report
from tests.study.report.reading import read, rows_of


def test_rows_that_the_config_removes_are_in_the_flow_of_images(desk):
    sheet = desk.sheet.assign(consent="yes")
    sheet.loc[0, "consent"] = "no"
    sheet.loc[1, ["path", "label"]] = "never taken.jpg", "CG"
    desk.run('leave_out = "cg"\nwhere = { consent = "yes" }', '[arms.b]\nmethod = "blind"', sheet=sheet)
    page = write_report(desk.folder / "out").read_text("utf-8")
    flow = (desk.folder / "out/tables/tables.md").read_text("utf-8").split("included and left out")[1]
    totals = {row.split("|")[1].strip(): row.split("|")[-2].strip() for row in flow.splitlines()[4:8]}
    assert totals == {
        "Listed": "18",
        "Left out: not selected": "1",
        "Left out: with a label to leave out": "1",
        "Scored": "16",
    }
    assert "never taken.jpg" in page and sheet["path"][0] not in page


def test_a_fixed_test_set_is_no_cross_validation_and_its_training_images_were_listed_too(desk):
    sheet = desk.sheet.assign(fold=["train"] * 12 + ["test"] * 6)
    desk.run('protocol = "fixed-folds"', '[arms.b]\nmethod = "blind"', sheet=sheet)
    page = write_report(desk.folder / "out").read_text("utf-8")
    assert rows_of(page, "flow")[1:] == [
        ["Listed", "6", "6", "6", "18"],
        ["Used for training only", "4", "4", "4", "12"],
        ["Scored", "2", "2", "2", "6"],
    ]
    figure = read(desk.folder / "out", "figures/flow.svg")
    assert "18 images listed" in figure and "12 used for training only" in figure
    assert "estimated by a single split" in read(desk.folder / "out", "methods.md")


def test_a_study_is_told_of_ids_that_were_joined(desk):
    sheet = desk.sheet.assign(patient=["7", "007", *"abcdefghijklmnop"])
    notes = list_images(desk.config(sheet=sheet), desk.samples).notes
    assert "the column 'patient'" in notes[0] and "one person: 1 patient" in notes[1]


@pytest.mark.parametrize("code", ["CG", "U", "9", "abnormal", "no drusen"])
def test_evaluate_offers_no_class_for_a_code(desk, code):
    manifest = desk.save(desk.sheet[:2].assign(label=[code, "normal"]))
    with pytest.raises(RetinaError, match=f'--leave-out "{code}"') as error:
        evaluate_model(manifest, desk.folder / "out", ModelFile.read(), desk.samples)
    assert f"{code}=" not in str(error.value)


def test_evaluate_counts_what_it_leaves_out(desk):
    manifest = desk.save(desk.sheet[:3].assign(label=["normal", "CG", "drusen"]))
    summary = evaluate_model(manifest, desk.folder / "out", ModelFile.read(), desk.samples, leave_out=["CG"])
    record = json.loads((desk.folder / "out/record.json").read_text("utf-8"))
    assert [row["path"] for row in record["excluded"]] == [desk.sheet["path"][1]]
    assert "Images left out: 1 with a label to leave out." in summary.lines


def test_a_graders_sheet_is_counted_by_cause_and_its_agreement_reported(desk):
    sheet = desk.sheet[["path", "patient"]].assign(Gradable="yes")
    for grader in ("G1", "G2"):
        for lesion in ("drusen", "exudates"):
            sheet[f"{lesion} {grader}"] = (desk.sheet["label"] == lesion).map({True: "Y", False: "N"})
    sheet.iloc[0, 3:], sheet.iloc[6, 3:], sheet.iloc[12, 3:] = "CG", "Y", ["Y", "N", "N", "N"]
    predictions = desk.run('disagreement = "leave-out"', '[arms.b]\nmethod = "blind"', sheet=sheet)
    assert dict(predictions[["path", "label"]].to_numpy()) == dict(
        desk.sheet.drop([0, 6, 12])[["path", "label"]].to_numpy()
    )
    page = write_report(desk.folder / "out").read_text("utf-8")
    for cause in ("graded as ungradable", "with both lesions", "on which graders disagree"):
        assert f"Left out: {cause}" in page
    assert "s kappa 0.9" in page and 'id="subgroups"' not in page
    assert "harder to judge: 1 image with both lesions, 1 image on which" in " ".join(desk.summary.lines)
