import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from retina._parallel.workers import Workers
from retina.cli.app import app
from retina.errors import RetinaError
from retina.model.dictionary import stages
from retina.study import cohort, fitting
from retina.study import run as study
from retina.study.config.schema import load_config
from retina.study.results.store import read_results
from retina.study.run import run_study

BLIND = '[arms.blind]\nmethod = "blind"'
BOW = '[arms.bow]\nvocabulary = "kmeans"'


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def count_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: (calls.append(args), function(*args))[1])
    return calls


def test_predictions_depend_neither_on_jobs_nor_on_other_arms_nor_on_row_order(desk, monkeypatch):
    monkeypatch.setattr(study, "Workers", Workers)  # Real ones, which hold BLAS to one thread.
    alone = desk.run(out="alone", jobs=1)
    together = desk.run(arms=f"{BOW}\n[arms.ksvd]", sheet=desk.sheet[::-1], jobs=2)
    ours = together[together["arm"] == "ksvd"]
    pd.testing.assert_frame_equal(
        *(t.set_index("path").sort_index() for t in (alone, ours)), check_exact=True
    )


def test_an_image_is_described_once_for_all_arms_and_folds(desk, monkeypatch):
    described, sampled = (count_calls(monkeypatch, stages, name) for name in ("describe", "draw_samples"))
    desk.run(arms=f'{BOW}\n[arms.ksvd]\npooling = ["max", "average"]')
    assert len(described) == len(sampled) == len(desk.sheet)
    assert not (desk.folder / "out/study-cache").exists()


def test_an_interrupted_study_resumes_to_the_same_result(desk, monkeypatch):
    whole, write, done = desk.run(out="whole"), fitting.write_archive, []

    def stop_at_the_second(*arguments):
        if done:
            raise KeyboardInterrupt
        done.append(write(*arguments))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "write_archive", stop_at_the_second)
        desk.run()
    described = count_calls(monkeypatch, stages, "describe")
    decoded = count_calls(monkeypatch, cohort, "read_eye")
    fitted = count_calls(monkeypatch, fitting, "write_archive")
    pd.testing.assert_frame_equal(desk.run(), whole, check_exact=True)
    assert (len(decoded), len(described), len(fitted)) == (0, 0, 2)


def test_checkpoints_serve_another_study_and_a_damaged_one_is_redone(desk, monkeypatch):
    early = desk.run(arms=BLIND, out="early")
    copied = shutil.copytree(desk.folder / "early/checkpoints", desk.folder / "out/checkpoints")
    next(copied.iterdir()).write_bytes(b"half a file")
    fitted = count_calls(monkeypatch, fitting, "write_archive")
    final = desk.run(arms=f'{BOW}\n[arms.renamed]\nmethod = "blind"')
    assert len(fitted) == 3 + 1
    assert list(final[final["arm"] == "renamed"]["p_normal"]) == list(early["p_normal"])


def test_a_folder_that_holds_something_else_is_left_untouched(desk):
    desk.run(arms=BLIND)
    before = contents(desk.folder / "out")
    with pytest.raises(RetinaError, match="another study, with other settings"):
        desk.run("seed = 1", BLIND)
    with pytest.raises(RetinaError, match="another study, with other images"):
        desk.run(arms=BLIND, sheet=desk.sheet[1:])
    assert contents(desk.folder / "out") == before

    (desk.folder / "images.csv").write_text("the user's own")
    with pytest.raises(RetinaError, match=r"already holds images.csv"):
        desk.run(arms=BLIND, out=".")


def test_all_bad_rows_are_listed_together_and_nothing_is_left_behind(desk, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"\xff\xd8\xff not a photograph")
    sheet = desk.sheet.copy()
    sheet.loc[0, "path"], sheet.loc[1, "label"] = "absent.jpg", ""
    sheet.loc[2, "path"], sheet.loc[3, "path"] = (tmp_path / "broken.jpg").as_posix(), sheet["path"][4]
    with pytest.raises(RetinaError, match="4 rows cannot be used") as refusal:
        desk.run(sheet=sheet)
    for fault in ("absent.jpg: file not found", "no label", "broken.jpg", "listed as normal and as exudates"):
        assert fault in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_a_class_too_small_for_the_folds_is_refused_with_its_count(desk):
    with pytest.raises(RetinaError, match="'rare' has 2 images"):
        desk.run(sheet=desk.sheet.assign(label=["rare"] * 2 + ["common"] * 16))


@pytest.mark.parametrize("choice", ["keep", "exclude"])
def test_ungradable_and_repeated_images_are_counted(desk, tmp_path, choice):
    photograph = cv2.imread(str(desk.samples / desk.sheet["path"][0]))
    cv2.imwrite(str(tmp_path / "blurred.png"), cv2.GaussianBlur(photograph, (0, 0), 12))
    cv2.imwrite(str(tmp_path / "black.png"), np.zeros_like(photograph))
    paths = [
        (tmp_path / "blurred.png").as_posix(),
        (tmp_path / "black.png").as_posix(),
        desk.sheet["path"][0],
    ]
    sheet = pd.concat([desk.sheet, desk.sheet.loc[[0, 0, 0]].assign(path=paths)])
    found = desk.run(f'ungradable = "{choice}"', BLIND, sheet)
    record = json.loads((desk.folder / "out/record.json").read_bytes())
    assert len(found) + len(record["excluded"]) == len(sheet)
    assert (
        (paths[0] in set(found["path"])) == (choice == "keep") == any("Kept in" in n for n in record["notes"])
    )


def test_own_columns_labels_and_a_row_filter(desk):
    grades = desk.sheet["label"].map({"normal": "0", "exudates": "1", "drusen": "2"})
    sheet = pd.DataFrame({"Foto": desk.sheet["path"], "Grad": grades, "Nr": desk.sheet["patient"]})
    sheet.loc[2, "Foto"] = "missing, but filtered out.jpg"
    top = """
        columns = { path = "Foto", label = "Grad", patient = "Nr" }
        labels = { 0 = "gesund", 1 = "krank" }
        where = { label = ["Gesund", "krank"] }
    """
    found = desk.run(top, sheet=sheet)
    assert found["label"].value_counts().to_dict() == {"gesund": 6, "krank": 6}
    assert np.allclose(found["p_gesund"] + found["p_krank"], 1)


def test_a_slip_in_the_statistics_is_found_before_any_work(desk):
    config = desk.config()
    for change, hint in [({"reference": "ksdv"}, "ksvd"), ({"subgroups": ["Eyes"]}, "eye")]:
        slip = type(config)(**vars(config) | {"statistics": config.statistics.model_copy(update=change)})
        with pytest.raises(RetinaError, match=f"Did you mean '{hint}'"):
            study.run_study(slip, desk.folder / "out", desk.samples)


def test_the_command_warns_when_the_camera_gives_the_class_away(desk):
    desk.config(sheet=desk.both_eyes.assign(label=desk.both_eyes["source"]), audit=True)
    arguments = ["run", desk.folder / "study.toml", "--data", desk.samples, "--out", desk.folder / "out"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert "WARNING" in result.stdout and "synthetic" in result.stdout
    assert set(desk.predictions()["arm"]) == {"ksvd", "lesion-blind"}
    assert (desk.folder / "out/report.html").exists()
    assert desk.folder.name not in (desk.folder / "out/record.json").read_text(encoding="utf-8")


def test_a_users_own_column_called_group_is_not_replaced_by_ours(desk):
    sheet = desk.sheet.assign(Group=["treated", "placebo"] * 9)
    config = desk.config(arms='[arms.blind]\nmethod = "blind"', sheet=sheet)
    config.path.write_text(config.path.read_text().replace("resamples", 'subgroups = ["Group"]\nresamples'))
    run_study(load_config(config.path), desk.folder / "out", desk.samples)
    subgroups = pd.read_csv(desk.folder / "out/statistics/subgroups.csv")
    assert set(subgroups["subgroup"]) == {"treated", "placebo"}


@pytest.mark.parametrize("unknown", [0, 2])
def test_unknown_patients_are_a_caution_that_goes_with_every_table(desk, unknown):
    sheet = desk.sheet[["path", "label", "patient"]].copy()
    sheet.loc[: unknown - 1, "patient"] = ""
    desk.run(arms=BLIND, sheet=sheet)
    cautions = read_results(desk.folder / "out").record.cautions
    assert [text.partition(".")[0] for text in cautions] == ["The patient is unknown for 2 images"][:unknown]
