import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from retina.data.importers.make_manifest import make_manifest
from retina.data.manifest import read_manifest
from retina.errors import RetinaError

JPEG = b"\xff\xd8\xff\xe0"


def lay_out(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(JPEG + name.encode())


def imported(kind, root):
    account = make_manifest(kind, root, root / "manifest.csv")
    return read_manifest(root / "manifest.csv").set_index("path"), account


def test_class_folders(tmp_path):
    lay_out(tmp_path, ["Normal/12_left.jpg", "AMD/12_OD_2.JPG", "AMD/=1+1.jpg", "AMD/._x.jpg", "loose.jpg"])
    (tmp_path / "AMD/IM0001").write_bytes(bytes(128) + b"DICM")
    (tmp_path / "AMD/notes.txt").write_text("seen in May")
    frame, account = imported("folders", tmp_path)
    assert frame[["label", "patient", "eye"]].T.to_dict("list") == {
        "AMD/12_OD_2.JPG": ["AMD", "12", "right"],
        "AMD/=1+1.jpg": ["AMD", "", ""],
        "AMD/IM0001": ["AMD", "", ""],
        "Normal/12_left.jpg": ["normal", "12", "left"],
    }
    assert "1  not an image" in account and "1  not inside a class folder" in account


def test_a_word_before_the_side_is_not_a_patient(tmp_path):
    lay_out(tmp_path, ["a/fundus_left_1.jpg", "a/P7L.jpg"])
    assert imported("folders", tmp_path)[0]["patient"].tolist() == ["P7", ""]


def test_splits_above_and_patients_below_the_class_folders(tmp_path):
    lay_out(tmp_path, [f"{'train' if n else 'test'}/-{n % 2}x/p{n}/1.jpg" for n in range(5)])
    frame, _ = imported("folders", tmp_path)
    assert frame.loc["test/-0x/p0/1.jpg", ["label", "patient", "split"]].tolist() == ["-0x", "p0", "test"]


def test_a_manifest_written_elsewhere_works_and_corrections_are_never_overwritten(tmp_path):
    photos, out = tmp_path / "photos", tmp_path / "lists/all.csv"
    lay_out(photos, ["a/1.jpg", "b/é.jpg"])
    assert make_manifest("folders", photos, out) == make_manifest("folders", photos, out)
    assert read_manifest(out).equals(read_manifest(out, photos))
    out.write_text("corrected")
    with pytest.raises(RetinaError, match="exists"):
        make_manifest("folders", photos, out)
    assert out.read_text() == "corrected"


@pytest.mark.parametrize("kind", ["folders", "odir", "idrid", "rfmid", "stare", "messidor"])
def test_the_wrong_folder_or_kind_writes_nothing(tmp_path, kind):
    with pytest.raises(RetinaError, match=r"no labelled images|label file|Choose from"):
        make_manifest(kind, tmp_path, tmp_path / "manifest.csv")
    assert not list(tmp_path.iterdir())


def test_odir_rules(tmp_path):
    book = openpyxl.Workbook()
    sides = [f"{eye}-{what}" for what in ("Fundus", "Diagnostic Keywords") for eye in ("Left", "Right")]
    book.active.append(["ID", "Patient Age", "Patient Sex", *sides])
    keywords = [
        ("normal fundus", "normal fundus"),
        ("normal fundus", "drusen"),
        ("severe nonproliferative retinopathy", "drusen\N{FULLWIDTH COMMA}diabetic retinopathy"),
    ]
    for n, pair in enumerate(keywords):
        book.active.append([n, 60, "Male", f"{n}_left.jpg", f"{n}_right.jpg", *pair])
        lay_out(tmp_path, [f"{n}_left.jpg", f"{n}_right.jpg"])
    book.save(tmp_path / "data.xlsx")
    frame, account = imported("ODIR-5K", tmp_path)
    assert frame["label"].to_dict() == {
        "0_left.jpg": "normal",
        "0_right.jpg": "normal",
        "1_right.jpg": "drusen",
    }
    assert frame["patient"].tolist() == ["odir-0", "odir-0", "odir-1"]
    assert "Left out 3" in account and "1  diabetic retinopathy" in account


def test_idrid_rules(tmp_path):
    header = "Image name,Retinopathy grade,Risk of macular edema \n"
    for split, rows in (
        ("Training", "IDRiD_001,0,0\nIDRiD_002,4,0"),
        ("Testing", "IDRiD_001,2,1\nIDRiD_003,0,0"),
    ):
        (tmp_path / f"IDRiD_Disease Grading_{split} Labels.csv").write_text(header + rows)
    images = ["train/IDRiD_001.jpg", "test/IDRiD_001.jpg", "seg/IDRiD_01.jpg"]
    lay_out(tmp_path, [*images, "train/IDRiD_002.jpg", "train/IDRiD_003.jpg", "masks/IDRiD_01_EX.tif"])
    frame, account = imported("idrid", tmp_path)
    assert frame["label"].to_dict() == dict(zip(images, ["normal", "exudates", "exudates"], strict=True))
    assert frame.loc[images[2], "mask"] == "masks/IDRiD_01_EX.tif"
    assert "1  labelled, but the image is not in the folder" in account


def test_rfmid_rules(tmp_path):
    header = "ID,Disease_Risk,DR,DN,EDN\n"
    (tmp_path / "RFMiD_Training_Labels.csv").write_text(header + "1,0,0,0,0\n2,1,1,0,0\n3,1,1,0,1\n4,1,0,1,1")
    (tmp_path / "RFMiD_Validation_Labels.csv").write_text(header + "1,1,0,1,0")
    lay_out(tmp_path, [f"{split}/{n}.png" for split in ("Training", "Evaluation_Set") for n in range(1, 5)])
    assert imported("rfmid", tmp_path)[0]["label"].to_dict() == {
        "Training/1.png": "normal",
        "Training/3.png": "exudates",
        "Evaluation_Set/1.png": "drusen",
    }


def test_stare_rules(tmp_path):
    lines = [
        "0\t\tNormal\t",
        "0\tNormal?",
        "0\tSlide missed",
        "14    Drusen, fine",
        "7 14\tDiabetic AND Drusen",
    ]
    (tmp_path / "all-mg-codes.txt").write_text("".join(f"im000{n}\t{line}\n" for n, line in enumerate(lines)))
    lay_out(tmp_path, [f"im000{n}.ppm" for n in range(5)])
    assert imported("stare", tmp_path)[0]["label"].to_dict() == {
        "im0000.ppm": "normal",
        "im0003.ppm": "drusen",
    }


SIZES = {"Training": 1920, "Validation": 640, "Testing": 640}
DOWNLOADS = {
    "odir": (7000, [f"Training Images/{n}_{eye}.jpg" for n in range(4785) for eye in ("left", "right")]),
    "idrid": (
        516,
        [f"{split} Set/IDRiD_{n:03d}.jpg" for split in ("Training", "Testing") for n in range(414)],
    ),
    "rfmid": (3200, [f"{split}/{n + 1}.png" for split, size in SIZES.items() for n in range(size)]),
    "stare": (402, [f"im{n:04d}.ppm" for n in range(403)]),
}


@pytest.mark.parametrize("kind", DOWNLOADS)
def test_every_published_row_is_accounted_for_and_agrees_with_our_manifests(tmp_path, real_data, kind):
    published, names = DOWNLOADS[kind]
    shutil.copytree(real_data / "publisher_labels", tmp_path / "labels", copy_function=shutil.copyfile)
    lay_out(tmp_path, names)
    frame, account = imported(kind, tmp_path)
    print(account)
    assert f"Left out {published - len(frame):,}:" in account and "image is not in" not in account
    if kind in ("odir", "idrid"):
        ours = pd.read_csv(Path(__file__).parents[3] / f"data_manifests/{kind}.csv")
        ours = ours[(ours["label_by"] == "published") & ours["mask"].isna()]
        theirs = {Path(path).name: label for path, label in frame["label"].items() if "Training" in path}
        assert [theirs[Path(path).name] for path in ours["path"]] == list(ours["label"])


@pytest.mark.parametrize(
    ("kind", "labels", "rows", "images"),
    [
        (
            "idrid",
            "IDRiD_Disease Grading_Training Labels.csv",
            "Image name,Retinopathy grade,Risk of macular edema\nIDRiD_001,0,0\nIDRiD_200,0,0",
            ["IDRiD_001.jpg", "IDRiD_200.jpg"],
        ),
        (
            "rfmid",
            "RFMiD_Training_Labels.csv",
            "ID,Disease_Risk,DR,DN,EDN\n1,0,0,0,0\n2,0,0,0,0",
            ["1.png", "Training/2.png"],
        ),
    ],
)
def test_an_image_that_could_be_from_either_set_is_left_out_and_counted(tmp_path, kind, labels, rows, images):
    (tmp_path / labels).write_text(rows)
    lay_out(tmp_path, images)
    frame, account = imported(kind, tmp_path)
    assert list(frame.index) == images[1:] and "1  labelled, but the sets share file names" in account


@pytest.mark.parametrize(
    "names",
    [
        [f"P{n:03}/{side}.jpg" for n in range(30) for side in ("left", "right")],
        [f"{n}/visit {visit}/IMG{n}.jpg" for n in range(30) for visit in range(10)],
        [f"Name {letter}/scan.jpg" for letter in "abcdefghijkl"],
        [f"patient {n}/a.jpg" for n in range(3)],
        [f"{name}/{side}.jpg" for name in ("Ash", "Birch") for side in ("OD", "OS")],
    ],
)
def test_patient_folders_do_not_become_classes(tmp_path, names):
    lay_out(tmp_path, names)
    account = make_manifest("folders", tmp_path, tmp_path / "manifest.csv")
    sheet = pd.read_csv(tmp_path / "manifest.csv", dtype=str, keep_default_na=False)
    assert set(sheet["label"]) == {""} and "Fill in the column 'label'" in account
    with pytest.raises(RetinaError, match="fill in the labels"):
        read_manifest(tmp_path / "manifest.csv")
    assert list(sheet["patient"]) == [path.split("/")[0] for path in sheet["path"]]


def test_folders_of_grades_are_classes(tmp_path):
    lay_out(tmp_path, [f"{grade}/{grade}{n}.jpg" for grade in range(5) for n in range(2)])
    assert set(imported("folders", tmp_path)[0]["label"]) == set("01234")


@pytest.mark.parametrize("space", [" ", "_"])
def test_oia_odir_has_three_labelled_sets(tmp_path, space):
    sets = {"Training": "normal fundus", "Off-site Test": "drusen", "On-site Test": "normal fundus"}
    for n, (name, keyword) in enumerate(sets.items()):
        place = tmp_path / "OIA-ODIR" / f"{name} Set".replace(" ", space)
        lay_out(place, [f"Images/{n}_left.jpg", f"Images/{n}_right.jpg", "Annotation/Chinese.xlsx"])
        row = {"ID": n, "Patient Age": 60, "Patient Sex": "Male"}
        for eye in ("Left", "Right"):
            row |= {f"{eye}-Fundus": f"{n}_{eye.lower()}.jpg", f"{eye}-Diagnostic Keywords": keyword}
        pd.DataFrame([row]).to_excel(place / f"Annotation/{name.lower()} annotation (English).xlsx")
    frame, _ = imported("odir", tmp_path)
    assert frame[["patient", "label", "split"]].to_numpy()[::2].tolist() == [
        ["odir-0", "normal", "train"],
        ["odir-1", "drusen", "off-site test"],
        ["odir-2", "normal", "on-site test"],
    ]
    assert len(frame) == 6
    assert list(imported("odir", place)[0].index) == ["Images/2_left.jpg", "Images/2_right.jpg"]
