import fnmatch
import random
import subprocess
import sys

import pytest

from retina.data.roster import pattern
from retina.data.roster.pattern import compile_pattern
from retina.data.roster.roster import COLUMNS, NO_FIT, roster_from_paths
from retina.errors import RetinaError


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        ("{patient}/{visit}/{eye}*", "P01/baseline/OD_2.jpg", ("P01", "baseline", "right")),
        (r".\{Patient}\{VISIT}\{eye}*", "Ash/extra/LeftEye.JPG", ("Ash", "extra", "left")),
        ("{patient}/{visit}/{eye}*", "P01/V1/lesion.jpg", None),
        ("{patient}/{visit}/{eye}*", "P01/V1/report.jpg", None),
        ("{patient}/{visit}/{eye}*", "P01/V1/left/1.jpg", None),
        ("{patient}/{visit}/{eye}*", "P01/left.jpg", None),
        ("**/{patient}_{eye}.JPG", "a/b/12_left.jpg", ("12", "left")),
        ("**/{patient}_{eye}", "12_os.png", ("12", "left")),
        ("{patient}/**/{eye}?.*", "7/a/b/r1.tif", ("7", "right")),
        ("{patient}/", "7/a/b.png", ("7",)),
        ("{eye}/{patient}", "left/12.jpg", ("left", "12")),
        ("{patient}.*", "1.2.jpg", ("1.2",)),
        ("{patient}{eye}", "123LE.jpg", ("123", "left")),
        ("{patient}*", "123_a.jpg", ("123",)),
        ("*{patient}_{eye}", "scan 123_R.jpg", ("scan 123", "right")),
        ("{patient}_*", "P_01_left.jpg", ("P_01",)),
        ("{patient}_{visit}_{eye}", "P_01_V1_OD.jpg", ("P_01", "V1", "right")),
        ("{patient}_{visit}_{eye}", "01_002_V1_OD.jpg", ("01_002", "V1", "right")),
        ("{patient}_{visit}_{eye}", "P1_month_3_OD.jpg", ("P1", "month_3", "right")),
        ("{patient}-{visit}-{eye}", "P1-2024-01-02-OD.jpg", ("P1", "2024-01-02", "right")),
        ("{patient}_{camera}_{eye}", "01_002_zeiss_OD.jpg", None),
        ("{patient}/*{eye}*", "7/Ash_R_OS.jpg", None),
        ("{patient}_{eye}*", "R_01_OS.jpg", ("R_01", "left")),
        ("{patient}/{patient}_*", "01_2/01_2_x.jpg", ("01_2",)),
        ("{patient}/{patient}_{eye}", "P1/P2_left.jpg", None),
        ("(a)+[{patient}]", "(A)+[7].jpg", ("7",)),
    ],
)
def test_paths_are_read(text, path, expected):
    found = compile_pattern(text).read(path)
    assert (found and tuple(found.values())) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{patient/{eye}", "without its partner"),
        ("{}/{eye}", "not a name"),
        ("{patient}{visit}", "where {patient} ends"),
        ("*.jpg", "no placeholder"),
        ("", "no placeholder"),
        (r"C:\photos\{patient}", "starts outside"),
        ("{patient}" + "a*" * 30, "more than 40 parts"),
    ],
)
def test_bad_patterns_are_explained(text, cause):
    with pytest.raises(RetinaError, match=cause):
        compile_pattern(text)


def test_wildcards_agree_with_fnmatch():
    rng = random.Random(0)
    fitted = 0
    for _ in range(1500):
        wildcards = "".join(rng.choices(["a", "b", "?", "*a", "*b"], k=rng.randint(1, 4)))
        name = "".join(rng.choices("ab", k=rng.randint(1, 6)))
        fits = compile_pattern("{patient}/" + wildcards).read(f"7/{name}") is not None
        assert fits == fnmatch.fnmatchcase(name, wildcards), (wildcards, name)
        fitted += fits
    assert fitted > 100


def test_the_work_is_bounded_by_steps_times_length(monkeypatch):
    calls = []
    run = pattern._Search.run
    monkeypatch.setattr(pattern._Search, "run", lambda *args: calls.append(1) or run(*args))
    rng = random.Random(1)
    for _ in range(20):
        pieces = rng.choices(["*1", "**1", "{patient}1", "{x}1", "?1"], k=15)
        compiled, path = compile_pattern("".join(pieces) + "{y}b"), "1" * rng.randint(40, 80)
        calls.clear()
        assert compiled.read(path) is None
        assert len(calls) <= 2 * len(compiled.steps) * (len(path) + 1)


def test_patterns_do_not_need_pandas():
    code = "import sys, retina.data.roster.pattern; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_roster_from_paths():
    names = ["n/001/13-02-2024/OD.jpg", "n/1/01-03-2024/os.jpg", "notes.jpg"]
    roster = roster_from_paths(compile_pattern("{File}/{patient}/{visit}/{eye}"), names)
    assert list(roster.frame) == [*COLUMNS, "File 2"]
    assert roster.own_columns == ["File 2"]
    assert roster.frame.iloc[:, 2:].to_numpy().tolist() == [
        ["", "001", "2024-02-13", "right", "", "n"],
        ["", "001", "2024-03-01", "left", "", "n"],
        [NO_FIT, "", "", "", "", ""],
    ]
    assert roster_from_paths("{patient}/*", []).frame.empty


def test_ambiguous_dates_in_paths_stay_as_written():
    roster = roster_from_paths("{patient}/{visit}/*", ["1/01-02-2024/a.jpg"])
    assert list(roster.frame["visit"]) == ["01-02-2024"]
    assert "day or the month first" in " ".join(roster.notes)
