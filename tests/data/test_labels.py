import pytest

from retina.cli.options import pairs
from retina.data.manifest import read_manifest
from retina.errors import RetinaError


@pytest.fixture
def read(tmp_path, touch):
    def read_with(code, **options):
        touch("a.jpg", "b.jpg", "c.jpg")
        (tmp_path / "list.csv").write_text(f"path,label\na.jpg,normal\nb.jpg,{code}\nc.jpg,drusen\n")
        return list(read_manifest(tmp_path / "list.csv", **options)["label"])

    return read_with


@pytest.mark.parametrize(
    "code", ["CG", "Cannot grade", "can't grade", "Ungradeable", "not gradable", "?", ""]
)
def test_cannot_grade_is_no_class_and_the_advice_works(read, code):
    with pytest.raises(RetinaError, match="row 3") as error:
        read(code)
    assert f'--leave-out "{code or "blank"}"' in str(error.value) and "--label" not in str(error.value)
    told = []
    assert read(code, leave_out=[code.upper() or "blank"], tell=told.append) == ["normal", "drusen"]
    assert "Left out for their label: 1 row" in told[0]


def test_any_label_can_be_left_out_as_written_or_by_its_class(read):
    assert read("9.0", leave_out=["9"]) == ["normal", "drusen"]
    assert read("9", labels={"9": "other"}, leave_out=["other"]) == ["normal", "drusen"]
    with pytest.raises(RetinaError, match="every row"):
        read("9", leave_out=["9", "normal", "drusen"])


def test_ungradable_is_a_class_for_those_who_say_so(read):
    assert read("ungradable", labels={"ungradable": "ungradable"})[1] == "ungradable"


@pytest.mark.parametrize(
    "options",
    [{"labels": {"1": "normal", "1.0": "drusen"}}, {"columns": {"label": "label", "Label": "path"}}],
)
def test_two_meanings_for_one_name_are_refused(read, options):
    with pytest.raises(RetinaError, match="is given as both"):
        read("1", **options)


def test_a_repeated_option_must_agree_with_itself():
    assert pairs("--label", ["0=normal", "1=normal", "0=normal"]) == {"0": "normal", "1": "normal"}
    with pytest.raises(RetinaError, match="--column label=A and --column label=B contradict"):
        pairs("--column", ["label=A", "label=B"])
