import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association
from typer.testing import CliRunner

from retina.cli.app import app
from retina.data.check.copies import SAME_PHOTOGRAPH, have_prints, similarity, vessel_print, vessel_signature
from retina.data.check.findings import class_tie
from retina.data.check.fingerprints import Fingerprint, copy_groups, fingerprint
from retina.data.manifest import read_manifest
from retina.data.synthetic.samples import make_samples


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return read_manifest(make_samples(tmp_path_factory.mktemp("samples"), patients_per_class=3))


@pytest.fixture(scope="module")
def fingerprints(samples):
    return [fingerprint(file) for file in samples["file"]]


def turned(image):
    height, width = image.shape[:2]
    return cv2.warpAffine(image, cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1), (width, height))


CHANGES = {
    "re-encoded": lambda image: image,
    "resized": lambda image: cv2.resize(image, (400, 400), interpolation=cv2.INTER_AREA),
    "brightened": lambda image: cv2.convertScaleAbs(image, alpha=1.3),
    "mirrored": lambda image: image[:, ::-1],
    "turned": turned,
    "mirrored and turned": lambda image: turned(image[::-1].copy()),
    "cropped": lambda image: image[20:-20, 15:],
}


def changed_copy(file, change, folder):
    cv2.imwrite(
        copy := str(folder / "copy.jpg"), CHANGES[change](cv2.imread(file)), [cv2.IMWRITE_JPEG_QUALITY, 70]
    )
    return copy


def test_samples_are_gradable_distinct_eyes_with_every_class_on_every_camera(samples, fingerprints):
    assert {each.status for each in fingerprints} == {"ok"}
    assert len(set(copy_groups(fingerprints))) == len(samples) == 18
    assert pd.crosstab(samples["source"], samples["label"]).to_numpy().tolist() == [[2] * 3] * 3


def test_samples_are_repeatable_and_their_masks_lie_on_the_bright_flecks(samples, fingerprints, tmp_path):
    again = read_manifest(make_samples(tmp_path, patients_per_class=1))
    assert [fingerprint(file).sha256 for file in again["file"]] == [each.sha256 for each in fingerprints[:6]]
    for row in samples[samples["label"] == "exudates"].itertuples():
        green, mask = cv2.imread(row.file)[..., 1], cv2.imread(row.mask_file, cv2.IMREAD_GRAYSCALE) > 0
        assert green[mask].mean() > 1.15 * cv2.medianBlur(green, 21)[mask].mean()


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_joins_its_original_and_nothing_else(samples, fingerprints, tmp_path, change):
    groups = copy_groups([*fingerprints, fingerprint(changed_copy(samples["file"][8], change, tmp_path))])
    assert groups[-1] == groups[8] and len(set(groups)) == len(samples)


def test_a_copy_whose_field_was_found_a_little_larger_is_aligned(samples):
    pixels, mask = cv2.imread(samples["file"][0])[10:522, 10:522], np.ones((512, 512), bool)
    moved = cv2.warpAffine(pixels, np.array([[1.03, 0, -12], [0, 0.98, 8]]), (512, 512))
    for posed in (np.rot90(moved), np.rot90(moved[::-1])):
        assert (
            similarity(vessel_signature(pixels, mask), vessel_signature(posed, mask)[None]) > SAME_PHOTOGRAPH
        )


def test_hundreds_of_copies_make_one_set(fingerprints):
    rng = np.random.default_rng(0)
    noisy = [
        fingerprints[n % 2].signature + rng.integers(-5, 6, fingerprints[0].signature.shape, np.int8)
        for n in range(600)
    ]
    groups = copy_groups([Fingerprint(str(n), "ok", signature=each) for n, each in enumerate(noisy)])
    assert groups.tolist() == [0, 1] * 300


def test_blank_pictures_and_unread_files_are_not_copies_of_each_other():
    blank = np.zeros((32, 192), np.int8)
    unread = [Fingerprint("", "unreadable")] * 2
    assert len(set(copy_groups([*unread, *(Fingerprint(name, "ok", signature=blank) for name in "ab")]))) == 4


def test_real_twins_are_joined_and_fellow_eyes_are_not(real_data):
    large = sorted((real_data / "full_size").glob("*.jpg"))[:6]
    twins = [real_data / "idrid" / file.name for file in large]
    # Patient 3139 has the same dirt on the lens in both eyes.
    others = sorted((real_data / "odir_extra").glob("31*.jpg"))
    groups = copy_groups([fingerprint(file) for file in [*large, *twins, *others]])
    assert groups[:6].tolist() == groups[6:12].tolist()
    assert len(set(groups)) == 6 + len(others)


def test_the_tie_between_class_and_source():
    rng = np.random.default_rng(0)
    labels = pd.Series(rng.choice(list("abc"), 200))
    sources = labels.where(rng.random(200) < 0.5, "d")
    assert class_tie(labels, sources).cramers_v == pytest.approx(association(pd.crosstab(labels, sources)))
    assert class_tie(labels, labels).balanced_accuracy == pytest.approx(1)
    assert class_tie(labels, pd.Series(["one"] * 200)) is None


def test_check_reports_every_kind_of_fault_in_one_run(samples, tmp_path):
    for name, row in (("a.jpg", 0), ("same.jpg", 0), ("b.jpg", 2)):
        shutil.copy(samples["file"][row], tmp_path / name)
    changed_copy(samples["file"][2], "mirrored", tmp_path)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:300])
    cv2.imwrite(str(tmp_path / "black.png"), np.zeros((512, 512, 3), np.uint8))
    rows = "a.jpg,0,x\nsame.jpg,0,x\nb.jpg,1,y\ncopy.jpg,2,z\ncut.jpg,0,x\nblack.png,0,x\ngone.jpg,0,x"
    (tmp_path / "list.csv").write_text("path,Grade,source\n" + rows)
    options = [
        "--column",
        "label=grade",
        "--label",
        "0=normal",
        "--jobs",
        "1",
        "--out",
        str(tmp_path / "o.csv"),
    ]
    result = CliRunner().invoke(app, ["check", str(tmp_path / "list.csv"), *options])

    assert result.exit_code == 1
    for expected in (
        "row 8, gone.jpg: file not found",
        "conflicting labels: 1\n  near: b.jpg (1), copy.jpg (2)",
        "same label: 1\n  exact: a.jpg (normal), same.jpg (normal)",
        "strongly tied to source",
        "3 faults",
    ):
        assert expected in result.stdout
    statuses = pd.read_csv(tmp_path / "o.csv")["status"].tolist()
    assert statuses == ["ok"] * 4 + ["unreadable", "ungradable", "missing"]


def test_check_passes_a_sound_set(tmp_path):
    result = CliRunner().invoke(app, ["check", str(make_samples(tmp_path, 2)), "--jobs", "1"])
    assert result.exit_code == 0
    assert "hardly tied to source" in result.stdout and "Warning" not in result.stdout


def test_two_manifests_are_checked_for_what_they_share(samples, tmp_path):
    for folder, patient in (("north", "P1"), ("south", "p1")):
        (tmp_path / folder).mkdir()
        changed_copy(samples["file"][0], "resized" if folder == "north" else "mirrored", tmp_path / folder)
        (tmp_path / folder / "labels.csv").write_text(f"path,label,patient\ncopy.jpg,normal,{patient}")
    printed = CliRunner().invoke(app, ["check", *map(str, sorted(tmp_path.glob("*/labels.csv"))), "--jobs=1"])
    assert "manifest: 1\n  near: north/labels: copy.jpg (normal), south/labels: copy.jpg" in printed.stdout
    assert "p1: north/labels, south/labels" in printed.stdout and str(tmp_path) not in printed.stdout


def test_a_narrow_field_has_its_own_print_and_not_that_of_another(fingerprints):
    narrow = np.array([each.signature for each in fingerprints[:6]])
    narrow[:, -8:] = 0  # the outer rings lie beyond the picture
    prints = np.array([vessel_print(signature) for signature in narrow[:2]])
    assert list(have_prints(narrow, prints)) == [True, True, False, False, False, False]
