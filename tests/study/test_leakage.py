"""Nothing that is held out may shape what is fitted."""

import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from retina._io.archive import digest_of, read_archive
from retina.errors import RetinaError
from retina.study import run as study

TWO_ARMS = '[arms.ksvd]\n[arms.bow]\nvocabulary = "kmeans"\ntfidf = true'
SUPERVISED = '[arms.refined]\nmethod = "supervised"\nsteps = 5\nviews = 1\nmembers = 2\nlayer_atoms = [8, 4]'
ARMS = f"{TWO_ARMS}\n{SUPERVISED}"


def fits(folder):
    return {digest_of(read_archive(file)["state"]) for file in (folder / "checkpoints").iterdir()}


@pytest.fixture
def jobs_run(monkeypatch):
    seen, run_fits = [], study.run_fits
    monkeypatch.setattr(study, "run_fits", lambda jobs, *rest: (seen.extend(jobs), run_fits(jobs, *rest)))
    return seen


def test_other_held_out_images_and_labels_leave_every_fit_identical(desk):
    first = desk.sheet.assign(fold=["train"] * 12 + ["test"] * 6)
    second = first.copy()
    second.loc[12:, "path"] = second["path"][12:].str.replace("left", "right")
    second.loc[12:, "label"] = np.roll(second["label"][12:], 1)
    second = second[:-1].sample(frac=1, random_state=0)

    for out, sheet in {"first": first, "second": second}.items():
        desk.run('protocol = "fixed-folds"', ARMS, sheet, out=out, audit=True)
    assert len(fits(desk.folder / "first")) == 4
    assert fits(desk.folder / "first") == fits(desk.folder / "second")

    # The same comparison does notice a change to the training side.
    first.loc[0, "label"] = "drusen"
    desk.run('protocol = "fixed-folds"', ARMS, first, out="third", audit=True)
    assert not fits(desk.folder / "first") & fits(desk.folder / "third")


def test_true_labels_are_learned_and_shuffled_ones_score_at_chance(desk):
    def score(sheet, out):
        arm = "[arms.ksvd]\natoms = 32\nstride = 4\nscales = 1"
        found = desk.run('scaling = "edge"', arm, sheet, out=out, size=512)
        return balanced_accuracy_score(found["label"], found["predicted"])

    sheet = desk.both_eyes
    # Fellow eyes look alike and keep one label, so a split patient would be recognised.
    # Each new class takes the same number of patients from each true one.
    shuffled = sheet.assign(label=np.array(["a", "b", "c"])[(np.arange(len(sheet)) // 2 * 4 // 3) % 3])
    assert score(sheet, "true") > 0.7
    assert score(shuffled, "shuffled") < 0.5


def test_patients_and_copies_stay_in_one_fold(desk, tmp_path):
    copy = shutil.copy(desk.samples / desk.sheet["path"][0], tmp_path / "copy.jpg")
    sheet = desk.both_eyes.copy()
    sheet.loc[len(sheet)] = {**sheet.loc[0], "path": copy.as_posix(), "patient": "someone else"}
    found = desk.run("repeats = 3", '[arms.blind]\nmethod = "blind"', sheet).merge(sheet[["path", "patient"]])
    found["patient"] = found["patient"].replace("someone else", sheet["patient"][0])
    assert len(found) == 3 * len(sheet)
    assert (found.groupby(["repeat", "patient"])["fold"].nunique() == 1).all()


def test_training_only_images_are_never_tested_nor_used_against_their_patient(desk, jobs_run):
    fellows = desk.both_eyes[desk.both_eyes["eye"] == "right"]
    desk.save(fellows, "extra.csv")
    top = '[[data]]\nmanifest = "list.csv"\n[[data]]\nmanifest = "extra.csv"\ntraining_only = true'
    found = desk.run(top, '[arms.blind]\nmethod = "blind"')
    assert sorted(found["path"]) == sorted(desk.sheet["path"])
    # Of 18 patients 6 are tested; the other 12 give both eyes.
    assert [(len(job.train.images), len(set(job.train.groups))) for job in jobs_run] == [(24, 12)] * 3


def test_leaving_a_source_out_trains_on_the_other_sources(desk, jobs_run):
    found = desk.run('protocol = "Leave one source out"', '[arms.blind]\nmethod = "blind"').merge(desk.sheet)
    assert (found["fold"] == found["source"]).all()
    assert [len(set(job.train.sources)) for job in jobs_run] == [2, 2, 2]


def test_the_nested_arm_repeats_the_arm_that_won_inside_each_training_set(desk):
    found = desk.run(arms='[arms.ksvd]\npooling = ["max", "average"]').set_index(["arm", "fold", "path"])
    arms = {arm["name"]: arm for arm in json.loads((desk.folder / "out/record.json").read_bytes())["arms"]}
    for fold, choice in enumerate(arms.pop("ksvd (nested)")["chosen"]):
        winner = min(arms, key=lambda name: arms[name]["chosen"][fold]["validation_loss"])
        assert winner == f"ksvd pooling={choice['pooling']}"
        rows = found.xs(str(fold), level="fold")
        assert rows.loc["ksvd (nested)"].equals(rows.loc[winner])


def test_a_method_that_does_not_validate_itself_is_chosen_without_the_test_fold(desk, jobs_run, monkeypatch):
    monkeypatch.setattr("retina.model.dictionary.method.Dictionary.validates_itself", False)
    arms = '[arms.ksvd]\nclassifier = ["svm", "logistic"]'
    sheet = desk.sheet.assign(fold=["train"] * 12 + ["test"] * 6)
    found = desk.run('nested = true\nprotocol = "fixed-folds"', arms, sheet)
    held_out, inner = set(jobs_run[0].test), jobs_run[2:]
    assert "ksvd (nested)" in set(found["arm"]) and len(inner) == 6
    assert not any(held_out & {*job.train.images, *job.test} for job in inner)


def test_a_saved_dictionary_is_reused_but_not_on_images_it_has_seen(desk):
    saved = desk.train(sheet=desk.sheet[:9], out="old.retina")
    arm = '[arms.again]\nvocabulary = "saved"\nsaved_model = "old.retina"\ncoder = "mp"'
    with pytest.raises(RetinaError, match=r"old.retina was learned from the patients of 9 images"):
        desk.run(arms=arm)
    desk.save(desk.sheet[:9], "extra.csv")
    lists = '[[data]]\nmanifest = "list.csv"\n[[data]]\nmanifest = "extra.csv"\ntraining_only = true'
    with pytest.raises(RetinaError, match="the patients of 9 images"):
        desk.run(lists, arm, desk.both_eyes.query("eye == 'right'"))
    with pytest.raises(RetinaError, match=r"no dictionary for the arm's descriptor.*stride=8"):
        desk.run(arms=arm + "\nstride = 4", sheet=desk.sheet[9:])

    model = desk.train(arms=arm, sheet=desk.sheet[9:])
    assert digest_of(model.state["codebooks"]) == digest_of(saved.state["codebooks"])
    assert len(model.training.image_hashes) == 18
