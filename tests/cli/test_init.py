from pathlib import Path

from typer.testing import CliRunner

from retina.cli.app import app
from retina.study.config.schema import load_config


def init(folder, *options):
    (folder / "my eyes.csv").write_text("path,label")
    arguments = ["init", str(folder / "my eyes.csv"), "--out", str(folder / "study.toml"), *options]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    return load_config(folder / "study.toml")


def test_the_published_study_is_ours_on_the_users_images(tmp_path):
    theirs = init(tmp_path, "--published")
    ours = load_config(Path(__file__).parents[2] / "experiments/paper.toml")
    assert theirs.data[0].manifest == "my eyes.csv" and theirs.statistics.published
    assert theirs.resolved() | {"data": []} == ours.resolved() | {"data": []}


def test_the_built_in_method_can_join_the_published_study(tmp_path):
    families = {arm.family for arm in init(tmp_path, "--published", "--supervised").arms}
    assert families == {"ksvd", "bow", "supervised", "lesion-blind"}
