"""What the commands that run from a config or end in a study's report have in common."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from retina.study.results.summary import PrintedResults

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file; `retina init` writes one.")]


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command again to carry on.", err=True)
        raise typer.Exit(130) from None


def present(summary: "PrintedResults", out: Path) -> None:
    from retina.study.report.page import write_report

    page = write_report(out)
    typer.echo("\n".join(summary.lines))
    if summary.warning:
        typer.secho("\n" + textwrap.fill(f"WARNING: {summary.warning}", 100) + "\n", fg="red", bold=True)
    typer.echo(f"Report: {page}")
