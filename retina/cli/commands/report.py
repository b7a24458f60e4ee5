"""`retina report`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The results of `retina run` or `retina evaluate`.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="COPY",
            help="Leave DIR alone and make a copy to share, with no photograph in it.",
        ),
    ] = None,
    gallery: Annotated[bool, typer.Option(help="Show photographs of the worst errors in the page.")] = True,
) -> None:
    """Draw a study's page, tables, figures and methods text again, without recomputing anything."""
    from retina._io.guard import guarded
    from retina.study.report.page import write_report
    from retina.study.results.sharing import copy_to_share
    from retina.study.results.store import read_results

    with guarded(out or folder, lambda: read_results(folder)):
        if out is not None:
            copy_to_share(folder, out)
        typer.echo(f"Report: {write_report(out or folder, gallery=gallery)}")
