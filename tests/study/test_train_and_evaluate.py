import json
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from retina.errors import RetinaError
from retina.imaging.field import Field
from retina.imaging.load import load_field
from retina.model.baselines.whole_image import LesionBlind
from retina.model.file import ModelFile
from retina.model.store import load_model
from retina.study.evaluate import evaluate_model
from retina.study.lesion_masks import onto_field
from retina.study.report.page import write_report

COMBINED = """
[arms.both]
rings = 2
[[arms.both.sets]]
scales = [1, 0.5]
[[arms.both.sets]]
descriptor = "raw"
vocabulary = "kmeans"
"""


def evaluate(desk, sheet, out="out", **options):
    model = ModelFile.read(desk.folder / "model.retina")
    evaluate_model(
        desk.save(sheet, "test.csv"), desk.folder / out, model, desk.samples, report=False, **options
    )
    return desk.predictions(out), json.loads((desk.folder / out / "record.json").read_bytes())


def test_a_saved_model_gives_what_the_study_gave_for_the_same_split(desk):
    split = desk.sheet.assign(fold=["train"] * 12 + ["test"] * 6)
    studied = desk.run('protocol = "fixed-folds"', COMBINED, split, out="study")
    trained = desk.train(arms=COMBINED, sheet=split[:12])
    evaluated, _ = evaluate(desk, split[12:])
    assert np.allclose(evaluated.filter(like="p_"), studied.filter(like="p_"), atol=1e-6)
    assert load_model(desk.folder / "model.retina").digest == trained.digest
    assert [file.name for file in desk.folder.glob("model*")] == ["model.retina"]

    text = zipfile.ZipFile(desk.folder / "model.retina").read("contents.json").decode()
    assert not any(private in text for private in ("synthetic-001", ".jpg", desk.folder.name))


def test_evidence_lies_on_the_lesions_in_the_original_picture(desk, tmp_path):
    model = desk.train(
        arms="[arms.ksvd]\natoms = 32\nstride = 4\nscales = 1", sheet=desk.both_eyes[:24], size=512
    )
    hits = []
    for row in desk.both_eyes[24:].query("label == 'exudates'").itertuples():
        # Enlarged and moved, so that the field's coordinates would miss.
        picture, mask = (
            cv2.copyMakeBorder(
                cv2.resize(cv2.imread(str(desk.samples / name)), None, fx=2, fy=2), 40, 0, 300, 0, 0
            )
            for name in (row.path, row.mask)
        )
        found = model.assess(load_field(cv2.imencode(".bmp", picture)[1].tobytes(), *model.framing))
        spot = next(spot for spot in found.evidence if spot.label == "exudates")
        assert spot.atoms[0].startswith("flattened:")
        hits.append(np.linalg.norm(np.argwhere(mask[..., 0]) - (spot.y, spot.x), axis=1).min() < 25)
    assert sum(hits) >= 3


def test_using_a_model_imports_no_heavy_library(desk):
    desk.train(arms='[arms.src]\nclassifier = "src"')
    script = (
        "import sys; from retina.model.store import load_model; load_model(sys.argv[1]);"
        "print({'sklearn', 'pandas', 'matplotlib', 'skimage', 'torch'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, desk.folder / "model.retina"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


def test_training_asks_which_arm_and_overwrites_only_a_model(desk):
    arms = '[arms.ksvd]\natoms = [8, 12]\n[arms.blind]\nmethod = "blind"'
    with pytest.raises(RetinaError, match='--arm "ksvd atoms=12"'):
        desk.train(arms=arms)
    with pytest.raises(RetinaError, match=r"list.csv exists and is not a model"):
        desk.train(out="list.csv")
    with pytest.raises(RetinaError, match="'normal' has 2 patients"):
        desk.train(sheet=desk.sheet[:6])
    desk.train(arms=arms, arm="Blind")
    assert desk.train(arms=arms, arm="ksvd atoms=8").digest == load_model(desk.folder / "model.retina").digest


def test_training_takes_the_first_arm_and_says_so(desk, capsys):
    assert desk.train(arms="[arms.one]\n[arms.two]").training.arm == "one"
    assert "first arm, 'one'" in capsys.readouterr().err


def test_evaluation_leaves_out_trained_patients_and_copes_with_a_missing_class(desk):
    desk.train(arms='[arms.blind]\nmethod = "blind"', sheet=desk.sheet[:9])
    with pytest.raises(RetinaError, match="was trained on these images"):
        evaluate(desk, desk.sheet[:9])
    with pytest.raises(RetinaError, match='--label "druse=drusen"'):
        evaluate(desk, desk.sheet.assign(label="druse"))

    found, record = evaluate(desk, desk.both_eyes.query("label != 'drusen'"))
    assert set(found["path"]) == set(desk.both_eyes[18:].query("label != 'drusen'")["path"])
    assert [row["stage"] for row in record["excluded"]] == ["seen in training"] * 12
    assert "p_drusen" in found and any("no drusen" in note for note in record["notes"])

    _, record = evaluate(desk, desk.sheet[:9], "flagged", keep_training=True)
    assert "are inflated: the model was trained on 9" in record["cautions"][0]


@pytest.mark.parametrize("change", ["smaller", "mirrored"])
def test_training_images_are_recognised_once_resized_or_saved_again(desk, tmp_path, change):
    desk.train(arms='[arms.blind]\nmethod = "blind"', sheet=desk.sheet[:9])
    sheet = desk.sheet.assign(
        path=[(tmp_path / f"{n}.jpg").as_posix() for n in range(18)], patient="", source=""
    )
    for original, copy in zip(desk.sheet["path"], sheet["path"], strict=True):
        picture = cv2.imread(str(desk.samples / original))
        changed = cv2.resize(picture, None, fx=0.8, fy=0.8) if change == "smaller" else picture[:, ::-1]
        cv2.imwrite(copy, changed, [cv2.IMWRITE_JPEG_QUALITY, 80])
    _, record = evaluate(desk, sheet, keep_ungradable=True)
    assert [row["path"] for row in record["excluded"]] == list(sheet["path"][:9])
    _, record = evaluate(desk, sheet, "flagged", keep_ungradable=True, keep_training=True)
    assert "trained on 9 images" in record["cautions"][0]


def test_a_test_set_from_a_training_source_is_not_passed_off_as_external(desk):
    desk.train(arms='[arms.blind]\nmethod = "blind"', sheet=desk.sheet[:9].assign(source="North"))
    assert evaluate(desk, desk.sheet[9:].assign(source="south"), "far")[1]["cautions"] == []
    evaluate(desk, desk.sheet[9:].assign(source="north"))
    page = write_report(desk.folder / "out")
    for file in (page, page.parent / "tables" / "tables.md"):
        assert "not an external test" in file.read_text(encoding="utf-8")


def test_a_method_that_asks_for_masks_gets_them_on_the_field(desk, monkeypatch):
    given, prepare = [], LesionBlind.prepare
    monkeypatch.setattr(LesionBlind, "uses_lesion_masks", True)
    monkeypatch.setattr(LesionBlind, "prepare", lambda *args: (given.append(args[-1]), prepare(*args))[1])
    desk.train(arms='[arms.blind]\nmethod = "blind"')
    masks = [mask for mask in given if mask is not None]
    assert len(masks) == 6 and all(mask.shape == (256, 256) and mask.any() for mask in masks)


@pytest.mark.parametrize("resolution", [1, 4])
def test_a_one_pixel_lesion_survives_the_mapping(resolution):
    field = Field(np.zeros((100, 100, 3)), np.ones((100, 100), bool), (200, -50, 400, 400), (800, 300))
    marked = np.zeros((300 * resolution, 800 * resolution), bool)
    marked[31 * resolution, 441 * resolution] = True
    assert np.argwhere(onto_field(marked, field)).tolist() == [[20, 60]]


def test_deep_arms_say_what_to_install_before_any_work(desk, monkeypatch):
    monkeypatch.setattr("retina.model.method.find_spec", lambda _: None)
    for method in ("dinov2", "resnet18"):
        with pytest.raises(RetinaError, match=rf'"{method}" needs torch.*\[deep\]'):
            desk.run(arms=f'[arms.deep]\nmethod = "{method}"')
    assert not (desk.folder / "out").exists()


@pytest.mark.skipif(not find_spec("timm"), reason="the deep extra is not installed")
def test_a_fine_tuned_network_is_saved_and_restored(desk, monkeypatch):
    import timm

    # A tiny untrained network stands in, so that nothing is downloaded.
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda _, pretrained, **rest: create("test_resnet", **rest))
    model = desk.train(
        arms='[arms.deep]\nmethod = "resnet18"\nepochs = 1\nbatch_size = 4', sheet=desk.sheet[:9]
    )
    field = load_field(desk.samples / desk.sheet["path"][10], *model.framing)
    probabilities = load_model(desk.folder / "model.retina").assess(field).probabilities
    assert np.array_equal(probabilities, model.assess(field).probabilities)
    assert probabilities.sum() == pytest.approx(1)
