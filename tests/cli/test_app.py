from typer.testing import CliRunner

import retina
from retina.cli.app import app


def test_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"retina {retina.__version__}\n")
