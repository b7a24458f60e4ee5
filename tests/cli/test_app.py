import io

import pytest
from typer.testing import CliRunner

import retina
from retina.cli.app import app, main
from retina.errors import RetinaError


def test_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"retina {retina.__version__}\n")


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("check .", "retina manifest folders"),
        ("check study.toml", "Give the manifest"),
        ("run list.csv --out results", 'retina init "list.csv"'),
        ("check list.csv --out findings.xlsx", "ends in .csv"),
    ],
)
def test_the_wrong_kind_of_file_is_answered_with_the_next_step(tmp_path, monkeypatch, command, remedy):
    monkeypatch.chdir(tmp_path)
    for name in ("study.toml", "list.csv"):
        (tmp_path / name).write_text("path,label")
    with pytest.raises(RetinaError, match=remedy):
        CliRunner().invoke(app, command, catch_exceptions=False)


def test_a_name_that_the_terminal_cannot_spell_is_escaped(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["retina", "init", "--out", str(tmp_path / "眼.toml")])
    monkeypatch.setattr("sys.stdout", printed := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main()
    assert rb"\u773c.toml" in printed.buffer.getvalue()
