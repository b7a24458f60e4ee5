"""`retina report`."""

from pathlib import Path
from typing import Annotated

import typer

from retina.cli import studies


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The results of `retina run` or `retina evaluate`.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="COPY",
            help="Leave DIR alone and make a copy to share, with no photograph or file name in it.",
        ),
    ] = None,
    gallery: Annotated[bool, typer.Option(help="Show photographs of the worst errors in the page.")] = True,
    keep_paths: Annotated[
        bool, typer.Option("--keep-paths", help="In a copy, name images by path instead of by number.")
    ] = False,
) -> None:
    """Draw a study's page, tables, figures and methods text again, without recomputing anything."""
    from retina._io.guard import guarded
    from retina.study.report.page import write_report
    from retina.study.results.sharing import copy_to_share
    from retina.study.results.store import read_results
    from retina.study.results.summary import summarise

    with guarded(out or folder, lambda: read_results(folder)):
        if out is not None:
            copy_to_share(folder, out, keep_paths=keep_paths)
        page, saved = write_report(out or folder, gallery=gallery), read_results(out or folder)
    printed = summarise(saved.record, saved.statistics, saved.contents.findings, saved.outlines)
    studies.show(printed, page)
