"""What the commands that run from a config or end in a study's report have in common."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from retina.api.studies import Study
    from retina.study.results.summary import PrintedResults

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file; `retina init` writes one.")]


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command again to carry on.", err=True)
        raise typer.Exit(130) from None


def present(study: "Study") -> None:
    show(study.printed, study.report)


def show(printed: "PrintedResults", page: Path | None) -> None:
    typer.echo("\n".join(printed.lines))
    if printed.warning:
        typer.secho("\n" + textwrap.fill(f"WARNING: {printed.warning}", 100) + "\n", fg="red", bold=True)
    typer.echo(f"Report: {page}")
