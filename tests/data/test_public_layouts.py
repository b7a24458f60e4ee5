"""Our manifests on empty files laid out as the publishers lay out theirs."""

import csv
from pathlib import Path

import pytest

from retina.data.manifest import inspect_manifest, read_manifest
from retina.errors import RetinaError

MANIFESTS = Path(__file__).parents[2] / "data_manifests"
GRADING = "B. Disease Grading/1. Original Images"
SEGMENTATION = "A. Segmentation/1. Original Images"
MASKS = "A. Segmentation/2. All Segmentation Groundtruths"


def names_in(manifest):
    with (MANIFESTS / manifest).open(encoding="utf-8") as file:
        return [Path(row["path"]).name for row in csv.DictReader(file)]


def folders_of(files, root):
    return {Path(file).parent.relative_to(root).as_posix() for file in files if file}


@pytest.mark.parametrize(
    "folders",
    [
        ["ODIR-5K_Training_Dataset", "ODIR-5K_Testing_Images"],
        ["ODIR-5K/ODIR-5K/Training Images", "preprocessed_images"],
        ["preprocessed_images", "Off-site Test Set/Images"],
    ],
)
def test_odir_takes_the_labelled_originals(tmp_path, touch, folders):
    touch(*(f"{folder}/{name}" for folder in folders for name in names_in("odir_other.csv")))
    assert folders_of(read_manifest(MANIFESTS / "odir_other.csv", tmp_path)["file"], tmp_path) == {folders[0]}


def test_idrid_tells_its_sets_apart(tmp_path, touch):
    for task in (GRADING, "C. Localization/1. Original Images"):
        touch(*(f"{task}/a. Training Set/IDRiD_{n:03d}.jpg" for n in range(1, 414)))
        touch(*(f"{task}/b. Testing Set/IDRiD_{n:03d}.jpg" for n in range(1, 104)))
    for n in range(1, 82):
        split = "a. Training Set" if n < 55 else "b. Testing Set"
        touch(
            f"{SEGMENTATION}/{split}/IDRiD_{n:02d}.jpg",
            f"{MASKS}/{split}/3. Hard Exudates/IDRiD_{n:02d}_EX.tif",
        )
        touch(f"{MASKS}/{split}/4. Soft Exudates/IDRiD_{n:02d}_SE.tif")
    frame = read_manifest(MANIFESTS / "idrid.csv", tmp_path)
    graded, segmented = frame[frame["mask"] == ""], frame[frame["mask"] != ""]
    assert folders_of(graded["file"], tmp_path) == {f"{GRADING}/a. Training Set"}
    for row in segmented.itertuples():
        assert row.path == f"idrid/seg_{Path(row.file).name}"
        assert Path(row.mask_file).name == f"{Path(row.file).stem}_EX.tif"


@pytest.mark.parametrize("folder", [f"{GRADING}/b. Testing Set", "all images"])
def test_an_idrid_image_that_may_be_from_the_testing_set_is_never_used(tmp_path, touch, folder):
    touch(f"{folder}/IDRiD_001.jpg")
    for root in (tmp_path, tmp_path / folder):
        assert inspect_manifest(MANIFESTS / "idrid.csv", root).frame["file"].eq("").all()


def test_heimed_is_found_without_masks_and_not_confused_with_them(tmp_path, touch):
    touch(*(f"HEI-MED/DMED/{name}" for name in names_in("heimed.csv")), "HEI-MED/mine/(00000003).png")
    frame = read_manifest(MANIFESTS / "heimed.csv", tmp_path)
    assert folders_of(frame["file"], tmp_path) == {"HEI-MED/DMED"}
    assert frame["mask_file"].eq("").all()


def test_the_wrong_folder_gets_a_short_message(tmp_path):
    with pytest.raises(RetinaError, match=r"none of its 904 images(.*\n){7}.*--data"):
        read_manifest(MANIFESTS / "odir.csv", tmp_path)


def test_the_odir_lists_share_no_patient_and_say_who_labelled_them(tmp_path):
    # The few macular exudates are for training only, and their patient ids keep them from their fellow eyes.
    names = ("odir", "odir_extra", "odir_other")
    frames = [inspect_manifest(MANIFESTS / f"{name}.csv", tmp_path).frame for name in names]
    patients = [set(frame["patient"]) for frame in frames]
    assert sum(map(len, patients)) == len(set().union(*patients))
    assert frames[0]["label_by"].str.contains("model-labelled").equals(frames[0]["label"] == "exudates")
