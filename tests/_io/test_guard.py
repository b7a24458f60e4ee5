import pytest

from retina._io.guard import guarded, refuse_foreign
from retina.errors import RetinaError


def test_a_second_run_is_refused_and_disturbs_nothing(tmp_path):
    out = tmp_path / "out"
    with guarded(out):
        with pytest.raises(RetinaError, match="Another run"), guarded(out):
            pass
        (out / "table.csv").write_text("kept")
    with guarded(out):
        assert (out / "table.csv").read_text() == "kept"


def test_a_refused_run_leaves_no_trace(tmp_path):
    with pytest.raises(KeyError), guarded(tmp_path / "new"):
        raise KeyError
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(RetinaError, match=r"thesis\.docx"):
        guarded(tmp_path, lambda: refuse_foreign(tmp_path, "ours", "a study")).__enter__()
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.docx"]
