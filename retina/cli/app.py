"""The `retina` command: gathers the commands and turns failures into plain messages."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from retina import __version__
from retina.cli import commands
from retina.errors import RetinaError

app = typer.Typer(
    help="Tell normal, exudates and drusen apart in colour fundus photographs. For research use only.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # The boxed help cuts long examples short, and shows users Python types.
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"retina {__version__}")
        raise typer.Exit


@app.callback()
def _group(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}").command
    app.command(_module.name, short_help=_command.__doc__.splitlines()[0])(_command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it cannot spell every file name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except RetinaError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"Error: {where}{error.strerror or error}. "
            "Check the path, its permissions and the free disk space, then run the same command again."
        )
