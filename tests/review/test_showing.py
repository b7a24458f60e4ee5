"""The right picture is shown, and nothing that the grader must not see."""

import io
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import simplejpeg
from PIL import Image

from benchmarks.image_files import dicom
from retina.data.manifest import read_manifest
from retina.errors import RetinaError
from retina.imaging.load import load_rgb
from retina.model.grading import grade
from retina.model.verdict import Verdict
from tests.review.grader import Grader, table
from tests.screening.clinic import photograph

RELEASE = Path(__file__).parents[1] / "released/0.1.0"


def pixels(reply):
    assert reply.status_code == 200, reply.text
    return simplejpeg.decode_jpeg(reply.data).astype(int)


def test_an_original_is_shown_whole_and_upright_whatever_its_format_or_quality(clinic):
    rgb, turned, exif = load_rgb(photograph(dot=True)), io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(turned, "JPEG", exif=exif, quality=95)
    clinic.add("turned.jpg", turned.getvalue()), clinic.add("scan.dcm", dicom(rgb))
    clinic.add("dark.png", cv2.imencode(".png", rgb[..., ::-1] // 16)[1].tobytes())
    assert clinic.screen().status["dark.png"] == "ungradable"
    grader = Grader(clinic.out)
    for name, expected in [("turned.jpg", rgb), ("scan.dcm", rgb), ("dark.png", rgb // 16)]:
        assert np.abs(pixels(grader.original(name)) - expected).mean() < 1.5
    enhanced = pixels(grader.ask(f"/originals/{grader.content('scan.dcm')}", query={"contrast": ""}))
    middle = np.s_[200:400, 300:500, 1]
    assert np.abs(np.diff(enhanced[middle])).mean() > 2 * np.abs(np.diff(rgb[middle].astype(int))).mean()


def test_a_replaced_original_is_never_shown_and_a_moved_one_is_found_where_the_grader_says(clinic):
    original = clinic.add("a.jpg").read_bytes()
    clinic.screen()
    grader = Grader(clinic.out)
    clinic.add("a.jpg", original[:-1] + b"?")
    reply = grader.original("a.jpg")
    assert reply.status_code == 410 and "another photograph" in reply.text

    (clinic.root / "disk/2024").mkdir(parents=True)
    (clinic.root / "disk/2024/renamed.jpg").write_bytes(original)
    for wrong in (clinic.root / "nowhere", clinic.photos):
        assert grader.point_to(wrong, "a.jpg").status_code == 410
    assert grader.point_to(f'"{clinic.root / "disk"}"', "a.jpg").status_code == 200
    next_day = Grader(clinic.out)
    assert next_day.original("a.jpg").status_code == 200
    next_day.grade("a.jpg", "normal")
    assert read_manifest(clinic.out / "grades.csv")["file"].item().endswith("renamed.jpg")


def test_a_blind_grader_is_sent_the_same_whatever_the_model_and_other_graders_said(clinic):
    clinic.add("1/OD.jpg"), clinic.add("1/OS.jpg", dot=True)

    def everything_sent():
        clinic.screen(pattern="{patient}/{eye}*", measure=True)
        grader = Grader(clinic.out, blind=True)
        news = grader.ask("/news").json
        for thumbnail in grader.desk.screening.thumbnails:
            for path in (thumbnail, thumbnail.replace(".jpg", ".svg")):
                assert grader.ask(path).status_code == 404
        sent = grader.ask("/").text.replace(f'"seen":{news["seen"]}', "") + json.dumps(news | {"seen": 0})
        return sent.replace(news["edition"], "").replace(grader.desk.screening.record.model[:12], "")

    before = everything_sent()
    Grader(clinic.out, "CD").grade("1/OS.jpg", "both", note="a scar")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("retina.model.grading.grade", refusing_dotted_eyes())
        clinic.model.write_text("normal exudates drusen ")
        after = everything_sent()
    assert table(clinic.out, "label", "status", name="results.csv") == [
        ("", "ungradable"),
        ("normal", "scored"),
    ]
    assert after == before


def refusing_dotted_eyes():
    def refusing(*arguments):
        verdict, assessment = grade(*arguments)
        return Verdict("Too dark.") if verdict.label == "exudates" else verdict, assessment

    return refusing


def test_a_blind_grade_reveals_that_photograph_alone_and_a_second_one_is_not_blind(clinic):
    clinic.add("1/OD.jpg"), clinic.add("1/OS.jpg", dot=True)
    clinic.screen(pattern="{patient}/{eye}*")
    other, grader = Grader(clinic.out, "CD"), Grader(clinic.out, blind=True)
    other.grade("1/OD.jpg", "other"), other.grade("1/OS.jpg", "both")
    [state] = grader.grade("1/OS.jpg", "normal").json["changes"].values()
    [[answer, *_]] = state["findings"]
    assert (
        answer[0] == 1 and state["others"][0]["label"] == "both" and grader.ask(answer[4]).status_code == 200
    )
    grader.grade("1/OS.jpg", "normal", replaces="normal")
    assert ("AB", "yes") in table(clinic.out, "grader", "blind")
    [state] = grader.grade("1/OS.jpg", "", replaces="normal").json["changes"].values()
    assert state == {"mine": None, "others": [], "disputed": False}
    grader.grade("1/OS.jpg", "exudates")
    assert ("AB", "no") in table(clinic.out, "grader", "blind")


@pytest.mark.parametrize("has_key", [True, False])
def test_a_pseudonymised_review_shows_and_stores_no_name_and_still_gives_a_manifest(clinic, has_key):
    printed = cv2.putText(load_rgb(photograph()).copy(), "Smith", (2, 25), 0, 0.7, (255, 255, 255), 2)
    file = clinic.add("Smith/OD.dcm", dicom(printed, PatientName="Smith"))
    [name] = clinic.screen(pattern="{patient}/{eye}*", pseudonymise=True).index
    if not has_key:
        (clinic.root / "results-key.csv").unlink()
    grader = Grader(clinic.out)
    replies = [grader.original(name), grader.point_to(file.parent, name), grader.original(name)]
    assert replies[0].status_code == (200 if has_key else 410)
    shown = pixels(replies[-1])
    assert shown[:30, :70].max() < 10 and np.abs(shown - printed)[200:400, 300:500].mean() < 1.5
    replies += [grader.grade(name, "normal"), grader.ask("/")]
    grader.catch_up()
    stored = [each.read_bytes() for each in clinic.out.rglob("*") if each.is_file()]
    assert not any(b"Smith" in content for content in [*stored, *(reply.data for reply in replies)])
    frame = read_manifest(clinic.out / "grades.csv", None if has_key else clinic.photos)
    assert frame[["path", "file"]].to_numpy().tolist() == [[name, str(file)]]


@pytest.mark.parametrize("paper", [(245, 245, 245), (170, 220, 245)])
def test_a_scanned_letter_cannot_be_read_in_a_pseudonymised_review(clinic, paper):
    letter = np.full((900, 700, 3), paper, np.uint8)
    for line in range(60, 860, 40):
        cv2.putText(letter, "Mrs Smith, born 1 May 1950, of 3 High Street", (40, line), 0, 0.8, (0, 0, 0), 2)
    clinic.add("letter.png", cv2.imencode(".png", letter)[1].tobytes()), clinic.add("a.jpg")
    [name] = clinic.screen(pseudonymise=True).query("status == 'ungradable'").index
    shown = pixels(Grader(clinic.out).original(name))
    assert shown.mean() > 150 and np.abs(np.diff(shown, axis=1)).max() < 20


@pytest.mark.parametrize("has_key", [True, False])
def test_a_screening_from_0_1_0_is_reviewed_as_it_is(tmp_path, has_key):
    out = shutil.copytree(RELEASE / "screening", tmp_path / "screening")
    photos = shutil.copytree(RELEASE / "photos", tmp_path / "photos")
    if has_key:  # whose paths lead nowhere, but the photographs lie beside the results
        shutil.copy(RELEASE / "screening-key.csv", tmp_path)
    grader, name = Grader(out), "image-5a7b4f7a2de250cf"
    if not has_key:
        assert grader.content(name) == ""
        assert grader.point_to(out, name).status_code == 410
        assert grader.point_to(photos, name).status_code == 200
    file = photos / "monday/synthetic-003-left-drusen.jpg"
    assert np.abs(pixels(grader.original(name)) - load_rgb(file)).mean() < 1.5
    assert grader.rows()[0][-1][-1][0][1] == [0.008154, 0.966551, 0.025295]
    grader.grade(name, "drusen"), grader.catch_up()
    assert len(Grader(out).ask("/news").json["changes"]) == 1
    assert read_manifest(out / "grades.csv", photos)["file"].item() == str(file)
    assert (out / "results.csv").read_bytes() == (RELEASE / "screening/results.csv").read_bytes()


def test_a_folder_without_a_finished_screening_is_refused(clinic):
    with pytest.raises(RetinaError, match="holds no screening"):
        Grader(clinic.photos)
    clinic.add("a.jpg"), clinic.screen()
    (clinic.out / "screening.json").unlink()
    with pytest.raises(RetinaError, match="did not finish"):
        Grader(clinic.out)
