from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import retina
from retina.cli.app import app
from retina.errors import RetinaError
from retina.imaging.eye import read_eye
from retina.model.adapting.correction import Correction
from retina.model.adapting.record import Adaptation
from retina.model.file import ModelFile
from retina.model.store import load_model, read_model
from retina.screening import run as screening
from retina.study import adapt
from retina.study.evaluate import evaluate_model
from retina.study.report.tables.checklist import checklist
from tests.in_process import InProcess
from tests.study.report.reading import view_of

RELEASED = Path(__file__).parents[1] / "released/0.1.0/models"


@pytest.fixture(autouse=True)
def adapt_in_process(monkeypatch):
    for module in (adapt, screening):
        monkeypatch.setattr(module, "Workers", InProcess)


def corrected(model, *corrections):
    """As if it had been adapted at other clinics."""
    errors, prints = model.held_out and model.held_out.state(), np.zeros((0, 192), np.uint8)
    adaptations = tuple(Adaptation(each, errors, ["elsewhere"], prints, False, "") for each in corrections)
    return retina.Model(ModelFile(replace(model, adaptations=adaptations).to_bytes(), Path("other.retina")))


def test_a_shifted_model_is_mended_and_knows_the_images_that_mended_it(desk):
    files = [desk.samples / path for path in desk.both_eyes["path"]]
    is_normal = desk.both_eyes["label"] == "normal"
    scores = retina.load_model().predict(np.array(files)[is_normal])
    lead = np.log(scores["p_normal"] / scores["p_drusen"]).median()
    shifted = corrected(load_model(), Correction(1.0, np.array([0, lead + 3, 0])))

    retina.screen(
        sheet=desk.save(desk.sheet),
        data=desk.samples,
        out=desk.folder / "screening",
        model=shifted,
        quiet=True,
    )
    adapted = retina.adapt(desk.save(desk.sheet, "screening/grades.csv"), shifted, desk.samples, quiet=True)
    assert adapted.adaptation.startswith("Adapted") and "adapted to 18 synthetic images" in repr(adapted)
    fellows = np.array(files)[is_normal & (desk.both_eyes["eye"] == "right")]
    before, after = ((model.predict(fellows)["label"] == "normal").sum() for model in (shifted, adapted))
    assert after >= before + 3
    model = adapted.file.load()
    assert model.digest != shifted.file.load().digest and model.is_synthetic
    assert b"synthetic-0" not in repr(model.adaptations).encode()

    with pytest.raises(RetinaError, match="adapted to these images"):
        retina.evaluate(desk.save(desk.both_eyes[:4], "test.csv"), adapted, desk.samples, quiet=True)
    Image.open(files[0]).reduce(2).save(desk.folder / "copy.png")
    copy = desk.save(pd.DataFrame({"path": ["copy.png"], "label": ["normal"]}), "copy.csv")
    with pytest.raises(RetinaError, match="adapted to these images"):
        retina.evaluate(copy, adapted, quiet=True, keep_ungradable=True)

    # The same grades again, in another order, replace their own correction instead of adding to it.
    again = retina.adapt(
        desk.save(desk.sheet[::-1], "screening/grades.csv"), adapted, desk.samples, quiet=True
    )
    assert "done again" in again.adaptation and len(again.file.load().adaptations) == 2
    assert again.file.load().adaptations[1].correction.offsets == pytest.approx(
        model.adaptations[1].correction.offsets, abs=1e-3
    )

    # Grades that no longer support the correction leave it in place, and the user must know that.
    doubted = retina.adapt(desk.save(desk.sheet.assign(label="normal")), adapted, desk.samples, quiet=True)
    assert doubted.adaptation.startswith("Not changed") and doubted.file.load().adaptations[1].correction
    assert "still has the earlier" in doubted.adaptation and "still has" not in again.adaptation


def test_grades_from_a_review_that_show_no_gain_leave_every_answer_as_it_was(desk):
    Image.new("RGB", (300, 300)).save(desk.folder / "black.png")
    sheet = desk.sheet[["path", "label", "patient"]].assign(grader="A", note="")
    sheet.loc[:2, "label"] = ["both", "cannot grade", "cannot grade"]
    sheet.loc[18] = [str(desk.folder / "black.png"), "normal", "p", "A", ""]
    out = desk.folder / "clinic.retina"
    arguments = ["adapt", desk.save(sheet, "grades.csv"), "--data", desk.samples, "--out", out]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    said = " ".join(result.stdout.split())
    assert said.startswith("Not changed") and "1 photograph ungradable, 1 photograph with both" in said

    files = [desk.samples / path for path in desk.both_eyes["path"][:6:2]]
    kept, built_in = (retina.load_model(path).predict(files, sensitivity=0.99) for path in (out, None))
    pd.testing.assert_frame_equal(kept, built_in, check_exact=True)


def test_a_released_dictionary_model_can_be_adapted_and_saved(desk):
    old = load_model(RELEASED / "ksvd.retina")
    retina.adapt(desk.save(desk.sheet), RELEASED / "ksvd.retina", desk.samples, True).save(
        desk.folder / "new"
    )
    new = load_model(desk.folder / "new")
    assert (new.framing, new.settings, new.training, new.prints) == (
        old.framing,
        old.settings,
        old.training,
        None,
    )
    assert len(new.adaptations[0].image_hashes) == 18


def test_training_images_do_not_count_towards_the_fewest_patients(desk):
    desk.train(sheet=desk.sheet[:9])
    with pytest.raises(RetinaError, match=r"at least 10 patients.* has 1\. Left out: 9 photographs seen in"):
        retina.adapt(desk.save(desk.sheet[:10]), desk.folder / "model.retina", desk.samples, quiet=True)


def test_only_an_adapted_model_is_replaced(desk):
    manifest, trained = desk.save(desk.sheet[:1]), desk.folder / "trained.retina"
    retina.load_model().save(trained)
    corrected(load_model(), Correction(1.0, np.zeros(3))).save(desk.folder / "adapted.retina")
    for out, message in [
        (manifest, "is not a model"),
        (trained, "is a trained model"),
        (desk.folder / "adapted.retina", "at least 10 patients"),
    ]:
        before = out.read_bytes()
        with pytest.raises(RetinaError, match=message):
            retina.adapt(manifest, data=desk.samples, out=out, quiet=True)
        assert out.read_bytes() == before


def test_stacked_corrections_score_as_one_after_another_and_the_evidence_follows(desk):
    model, rng = load_model(), np.random.default_rng(0)
    field = read_eye(desk.samples / desk.sheet.query("label == 'exudates'")["path"].iloc[0]).field
    before, use = model.assess(field), model.predictor.atom_use(field)
    first, second = (
        Correction(scale, rng.normal(size=3), rng.normal(0, 0.01, (3, len(use)))) for scale in (0.7, 1.2)
    )
    after = read_model(corrected(model, first, second).file.content, "").assess(field)
    expected = second.apply(first.apply(before.probabilities, use), use)
    assert np.log(after.probabilities) == pytest.approx(np.log(expected), abs=1e-3)
    assert after.both_lesions == before.both_lesions

    sharper = corrected(model, Correction(2.0, np.zeros(3))).file.load().assess(field)
    assert sharper.evidence == tuple(replace(spot, strength=2 * spot.strength) for spot in before.evidence)
    against_exudates = np.outer([0, 0, -10], np.ones(len(use)))
    blinded = corrected(model, Correction(1.0, np.zeros(3), against_exudates)).file.load().assess(field)
    assert "exudates" in {spot.label for spot in before.evidence} - {spot.label for spot in blinded.evidence}


@pytest.mark.parametrize(("corrections", "status"), [(0, "Answered"), (1, "In part")])
def test_the_checklist_does_not_deny_that_a_model_was_updated(desk, corrections, status):
    model = corrected(load_model(), *[Correction(1.0, np.array([0, 1.0, 0]))] * corrections)
    evaluate_model(desk.save(desk.sheet[:2]), desk.folder / "out", model.file, desk.samples, report=False)
    rows = {row[0]: row for row in checklist(view_of(desk.folder / "out")).rows}
    assert rows["12f"][2] == rows["24"][2] == status
    assert ("there was none" in rows["24"][3]) == (not corrections)
