"""What the commands that run from a config or end in a study's report have in common."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from retina.api.studies import Study

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file; `retina init` writes one.")]


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command again to carry on.", err=True)
        raise typer.Exit(130) from None


def present(study: "Study") -> None:
    typer.echo("\n".join(study.printed.lines))
    if study.warning:
        typer.secho("\n" + textwrap.fill(f"WARNING: {study.warning}", 100) + "\n", fg="red", bold=True)
    typer.echo(f"Report: {study.report}")
