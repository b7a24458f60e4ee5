"""Patterns and sheets made at random are read rightly, or refused with a message."""

import random
from contextlib import suppress

import pytest

from retina.data.manifest import inspect_manifest
from retina.data.roster.listed import read_roster
from retina.data.roster.patient_sheet import with_patient_sheet
from retina.data.roster.pattern import compile_pattern
from retina.data.roster.roster import roster_from_paths
from retina.errors import RetinaError

FILES = [f"{patient}_{eye}.jpg" for patient in (1, 2, 3) for eye in ("OD", "OS")]
ODD_TEXT = ["", " ", "²", "٣", "İ", "ß", "0", "007", "1.0", "1E+5", "n/a", "=1+1", "31/02/2024", "9" * 5000]
ODD_TEXT += [
    "01/02/2024",
    "2024-03-01",
    "45000",
    "month ²",
    "v1",
    "L",
    "OD",
    "both",
    "CG",
    "Y",
    "N",
    "drusen",
]
HEADINGS = [
    "Patient",
    "ID",
    "Name",
    "DOB",
    "Visit",
    "Date",
    "Eye",
    "Label",
    "Grader",
    "Grader 1",
    "Grader 2",
    "",
]
HEADINGS += ["Drusen", "Exudates", "Drusen G2", "Final", "Gradable", "file", "fault", "findings", "OD,OS"]
HEADINGS += ["Drusen OD,Drusen OS", "Label R,Label L", "Mask OD,Mask OS", "Eye R,Eye L"]


def test_a_path_made_from_a_pattern_gives_back_its_fields():
    rng = random.Random(0)
    for _ in range(500):
        values = {
            "patient": rng.choice(["7", "0012", "P17", "ÅS9"]),
            "visit": rng.choice(["v2", "baseline", "20240131", "M12"]),
            "eye": rng.choice(["OD", "r", "Right", "RE"]),
        }
        names = rng.sample(list(values), 3)
        text = "".join(f"{{{name}}}{rng.choice('/_- ')}" for name in names) + rng.choice(
            ["*", "img*", "???1"]
        )
        path = text.format(**values).replace("*", "x").replace("?", "x") + rng.choice(
            [".jpg", ".TIF", ".dcm"]
        )
        assert compile_pattern(text).read(path) == values | {"eye": "right"}, (text, path)


def test_any_pattern_is_refused_or_reads_any_paths():
    rng = random.Random(1)
    pieces = ["{patient}", "{visit}", "{eye}", "{Path}", "{fault}", "{1}", "*", "**", *"?/_.{}[(\\İ "]
    for _ in range(200):
        paths = [
            "".join(rng.choices([*ODD_TEXT[:13], "v1", "OD", *"//__.\n"], k=4)) + ".jpg" for _ in range(6)
        ]
        with suppress(RetinaError):
            frame = roster_from_paths("".join(rng.choices(pieces, k=rng.randint(1, 4))), paths).frame
            assert frame["path"].tolist() == paths and frame.columns.is_unique
            assert (frame.loc[frame["fault"] != "", "patient"] == "").all()


@pytest.mark.parametrize("reader", ["manifest", "list", "patients"])
def test_any_sheet_is_refused_or_read(tmp_path, touch, reader):
    touch(*FILES)
    rng, path, n_read = random.Random(2), tmp_path / "sheet.csv", 0
    from_paths = roster_from_paths("{patient}_{eye}", FILES)
    for _ in range(40):
        first = "Patient" if reader == "patients" else rng.choice(["Photo", "Photo OD,Photo OS"])
        header = ",".join([first, *rng.choices(HEADINGS, k=rng.randint(0, 5))]).split(",")
        kinds = {"Photo": [*FILES, "", "gone.jpg"], "Patient": ["1", "2", "03", ""]}
        columns = [kinds.get(name.split(" ")[0]) or rng.sample(ODD_TEXT, 3) for name in header]
        rows = [[rng.choice(cells) for cells in columns] for _ in range(rng.randint(1, 5))]
        path.write_text("\n".join(map(",".join, [header, *rows])), "utf-8")
        try:
            if reader == "manifest":
                frame = inspect_manifest(path).frame
            else:
                frame = (
                    read_roster(path) if reader == "list" else with_patient_sheet(from_paths, path)
                ).frame
        except RetinaError as error:
            assert "sheet.csv" in str(error)
            continue
        n_read += 1
        assert frame.columns.is_unique and frame.map(type).eq(str).all(axis=None), (header, rows)
        assert all(
            file.endswith(name) for file, name in zip(frame["file"], frame["path"], strict=True) if file
        )
    assert n_read >= 5


def test_graders_who_agree_give_each_file_its_class_in_any_layout(tmp_path, touch):
    touch(*FILES)
    rng, path = random.Random(3), tmp_path / "sheet.csv"
    for _ in range(20):
        truth = {file: rng.choice(["normal", "drusen", "exudates"]) for file in FILES}
        yes, no = rng.choice([("Y", "N"), ("1", "0"), ("present", "Absent")])
        graders = rng.choice([[""], [" G1", " G2"], [" R1", " R2", " R3"]])
        rows = [
            {"Photo": file}
            | {
                lesion + grader: yes if label == lesion else no
                for lesion in ("drusen", "exudates")
                for grader in graders
            }
            for file, label in truth.items()
        ]
        if rng.random() < 0.5:
            rows = [
                {
                    f"{name} {side}": cell
                    for side, eye in (("OD", right), ("OS", left))
                    for name, cell in eye.items()
                }
                for right, left in zip(rows[::2], rows[1::2], strict=True)
            ]
        header = rng.sample(list(rows[0]), len(rows[0]))
        lines = [header, *([row[name] for name in header] for row in rng.sample(rows, len(rows)))]
        path.write_text("\n".join(map(rng.choice(",;\t").join, lines)), "utf-8")
        for frame, column in ((inspect_manifest(path).frame, "label"), (read_roster(path).frame, "findings")):
            assert dict(zip(frame["path"], frame[column], strict=True)) == truth, lines
