import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from retina.errors import RetinaError
from retina.screening.folder import open_folder
from tests.screening.clinic import DOT, photograph
from tests.screening.fakes import CRASHES, HANGS, RAISES

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_every_file_has_one_row_and_only_scored_rows_have_labels(clinic, real_workers):
    clinic.add("a/plain.jpg")
    clinic.add("copy", clinic.add("a/b/dot.jpg", dot=True).read_bytes())
    clinic.add("cut.jpg", photograph()[:9000])
    clinic.add("black.ppm", b"P6 400 400 255\n" + bytes(400 * 400 * 3))
    clinic.add("letter.pdf", b"%PDF-1.7")
    for name, ending in [("crash.jpg", CRASHES), ("raise.jpg", RAISES)]:
        clinic.add(name, ending=ending)
    before = snapshot(clinic.photos)
    results = clinic.screen(jobs=2)

    assert results.status.to_dict() == {
        **dict.fromkeys(["a/plain.jpg", "a/b/dot.jpg", "copy"], "scored"),
        **dict.fromkeys(["cut.jpg", "crash.jpg", "raise.jpg"], "error"),
        **{"black.ppm": "ungradable", "letter.pdf": "skipped"},
    }
    unscored = results[results.status != "scored"]
    assert unscored.filter(regex="label|p_|thumbnail").isna().all(axis=None)
    assert unscored.reason.notna().all() and "Jane" not in results.reason["raise.jpg"]
    assert results.label.dropna().tolist() == ["exudates", "normal", "exudates"]
    assert results.copy_of.dropna().to_dict() == {"copy": "a/b/dot.jpg"}
    assert all((clinic.out / name).is_file() for name in results.thumbnail.dropna())
    spot = pd.read_csv(clinic.out / "evidence.csv", index_col="path").loc["a/b/dot.jpg"]
    assert np.allclose([spot.x, spot.y], DOT, atol=2) and spot.atoms == "spots:3 spots:7"
    assert snapshot(clinic.photos) == before


def test_a_second_run_follows_content_rather_than_names(clinic):
    clinic.out = clinic.photos / "results"
    files = {name: clinic.add(name) for name in ["same", "renamed", "changed", "removed", "no thumbnail"]}
    first = clinic.screen()
    assert clinic.screened() == 5
    files["renamed"].rename(clinic.photos / "new name")
    files["removed"].unlink()
    clinic.add("changed", dot=True)
    (clinic.out / first.thumbnail["no thumbnail"]).write_bytes(b"")

    second = clinic.screen()
    assert clinic.screened() == 2
    assert list(second.index) == ["changed", "new name", "no thumbnail", "same"]
    assert second.label["changed"] == "exudates"
    assert len(list(clinic.out.rglob("*.jpg"))) == 4
    assert "removed" in (clinic.out / "earlier" / "results-1.csv").read_text()


def test_another_model_scores_afresh_and_no_earlier_table_is_lost(clinic):
    clinic.add("a.jpg", dot=True)
    clinic.screen()
    table = clinic.out / "results.csv"
    table.write_text(table.read_text() + "a nurse's note\n")
    clinic.screen()
    clinic.model.write_text("NA 007 =x")
    results = clinic.screen()
    assert clinic.screened() == 2
    assert results.label["a.jpg"] == "007" and "p_=x" in results
    edited, by_first_model = (file.read_text() for file in sorted((clinic.out / "earlier").iterdir()))
    assert "nurse" in edited and "exudates" in by_first_model


def test_folders_that_hold_something_else_are_left_alone(clinic):
    clinic.add("one/a.jpg"), clinic.add("two/b.jpg")
    clinic.screen(clinic.photos / "one")
    before = (clinic.out / "results.csv").read_bytes()
    for options, message in [
        ({"paths": clinic.photos / "two"}, "other photographs"),
        ({"paths": clinic.photos / "one", "pseudonymise": True}, "never mixed"),
        ({"paths": clinic.photos / "one", "out": clinic.photos / "two"}, "something other than"),
        ({"out": clinic.photos}, "holds the input"),
        ({"out": clinic.model}, "is a file"),
        ({"model": clinic.photos}, "no such model"),
    ]:
        with pytest.raises(RetinaError, match=message):
            clinic.screen(**options)
    assert (clinic.out / "results.csv").read_bytes() == before
    assert [file.name for file in (clinic.photos / "two").iterdir()] == ["b.jpg"]


def test_a_folder_serves_one_run_at_a_time(clinic):
    clinic.add("a.jpg")
    with open_folder(clinic.out):
        second = clinic.start()
        assert "Another run" in second.communicate()[0] and second.returncode == 1


@posix_only
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes_with_no_row_lost_or_doubled(clinic, monkeypatch, ending):
    names = [clinic.add(f"{n}.jpg", ending=HANGS if n == 4 else b"").name for n in range(7)]
    run = clinic.start()
    deadline = time.monotonic() + 60
    while len(list(clinic.out.rglob("*.jpg"))) < 4 or clinic.log.stat().st_size < 5:
        assert time.monotonic() < deadline and run.poll() is None
        time.sleep(0.02)
    run.send_signal(getattr(signal, ending))
    output, _ = run.communicate(timeout=30)
    assert run.returncode != 0 and "Traceback" not in output
    clinic.screened()

    monkeypatch.setenv("HANG_IS_OVER", "yes")
    results = clinic.screen()
    assert list(results.index) == names and (results.status == "scored").all()
    assert clinic.screened() in (3, 4)  # the signal can fall between the last thumbnail and its row


@posix_only
def test_a_full_disk_gives_a_message_and_the_run_resumes(clinic):
    import resource

    for number in range(20):
        clinic.add(f"{number}.jpg")
    run = clinic.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000)))
    output, _ = run.communicate()
    assert run.returncode == 1 and "disk space" in output and "Traceback" not in output
    clinic.screened()
    assert (clinic.screen().status == "scored").sum() == 20
    assert 0 < clinic.screened() < 20


def test_a_table_that_excel_holds_open_costs_no_work(clinic, monkeypatch):
    def locked(source, target):
        raise PermissionError(13, "Access is denied", str(source), None, str(target))

    clinic.add("a.jpg")
    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", locked)
        with pytest.raises(RetinaError, match=r"results\.csv.*Excel"):
            clinic.screen()
    assert len(clinic.screen()) == clinic.screened() == 1


def test_the_command_fails_and_says_what_it_found_when_nothing_is_scored(clinic):
    clinic.add("letter.pdf", b"%PDF-1.7")
    run = clinic.start()
    output, _ = run.communicate()
    assert run.returncode == 1 and "1 skipped" in output and "PDF" in output
    assert json.loads((clinic.out / "screening.json").read_text())["statuses"]["skipped"] == 1


def test_names_stay_text(clinic):
    names = ["00000001", "=1+1.jpg", "NA", "眼底 é.jpg"]
    for name in names:
        clinic.add(name)
    assert list(clinic.screen().index) == names
    with (clinic.out / "results.csv").open(encoding="utf-8-sig") as file:
        assert [row["path"] for row in csv.DictReader(file)][1] == "'=1+1.jpg"
    cells = openpyxl.load_workbook(clinic.out / "results.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]


def test_pseudonymised_outputs_hold_no_name_and_the_key_leads_back(clinic):
    clinic.photos = clinic.root / "Secret clinic"
    clinic.add("Secret ward/Secret copy.jpg", clinic.add("Secret one.jpg", dot=True).read_bytes())
    clinic.add("Secret empty.jpg", b"")
    first = clinic.screen(pseudonymise=True)
    clinic.add("Secret late.jpg")
    results = clinic.screen(pseudonymise=True)

    for file, content in snapshot(clinic.out).items():
        assert b"Secret" not in content + bytes(file)
    key = clinic.root / "results-key.csv"
    names = pd.read_csv(key, index_col="pseudonym").path
    assert set(first.index) < set(results.index) == set(names.index)
    assert list(results.index) == sorted(results.index)
    assert results.label.rename(names)["Secret one.jpg"] == "exudates"

    key.rename(clinic.root / "safe.csv")
    for place, message in [
        (None, "Put it back"),
        (clinic.out / "k.csv", "travel"),
        (clinic.model, "not a key"),
    ]:
        with pytest.raises(RetinaError, match=message):
            clinic.screen(pseudonymise=True, key=place)


def test_without_an_output_folder_nothing_is_left_on_disk(clinic, monkeypatch):
    scratch = clinic.root / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    assert clinic.screen(str(clinic.add("a.jpg")), out=None).label.to_dict() == {"a.jpg": "normal"}
    assert not any(scratch.iterdir()) and not clinic.out.exists()


def test_help_and_the_parent_of_a_screening_import_no_numerical_library():
    code = (
        "import sys, retina.cli.app, retina.api.screening;"
        "print({'numpy', 'numba', 'cv2', 'scipy', 'pandas', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
