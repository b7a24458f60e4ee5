"""Options that several commands share, so that they are spelled and explained alike."""

from pathlib import Path
from typing import Annotated

import typer

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", min=1, metavar="N", help="How many cores to use.", show_default="all"),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler has this address."
    ),
]
Data = Annotated[
    Path | None,
    typer.Option(
        "--data",
        metavar="DIR",
        help="The folder that the manifest's paths are relative to.",
        show_default="the manifest's own",
    ),
]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write the results to.")]
Model = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="MODEL", help="A model made by `retina train`.", show_default="the built-in one"
    ),
]
