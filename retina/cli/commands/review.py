"""`retina review`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results of `retina screen`.")],
    grader: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose grades these are.", show_default="your login name"),
    ] = None,
    blind: Annotated[
        bool,
        typer.Option("--blind", help="Hide the model's answer and other graders' until you have graded."),
    ] = False,
    data: Annotated[
        Path | None,
        typer.Option("--data", metavar="DIR", help="Where the photographs are now, if they have moved."),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port.", show_default="any free one")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, as well as printing its link.")] = True,
) -> None:
    """Look at a screening's photographs in the browser, and grade them. Ctrl-C ends it."""
    from retina.review.run import review

    review(folder, grader, blind=blind, data=data, port=port, browser=browser, tell=typer.echo)
