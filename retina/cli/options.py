"""Options that several commands share, so that they are spelled and explained alike."""

from pathlib import Path
from typing import Annotated

import typer

from retina.errors import RetinaError

Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", min=1, metavar="N", help="How many cores to use.", show_default="all that memory allows"
    ),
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
        "--model",
        metavar="MODEL",
        help="A model from `retina train` or `adapt`.",
        show_default="the built-in one",
    ),
]
Column = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADING", help="Say which column is which, as in patient=MRN."),
]
Label = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="VALUE=CLASS", help="Name a label's class, as in 0=normal."),
]
LeaveOut = Annotated[
    list[str] | None,
    typer.Option(
        "--leave-out", metavar="LABEL", help="Leave out and count the rows with this label, such as CG."
    ),
]
Disagreement = Annotated[
    str,
    typer.Option(
        "--disagreement",
        metavar="RULE",
        help="If graders differ: majority (a lesion wins a tie), any, leave-out, or the deciding grader.",
    ),
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """The values of an option such as `Column`, split at their first equals sign."""
    found: dict[str, str] = {}
    for pair in given or []:
        if "=" not in pair:
            raise RetinaError(f"{option} {pair}: write two names with = between them; see --help.")
        name, value = pair.split("=", 1)
        if found.setdefault(name, value).casefold() != value.casefold():
            raise RetinaError(
                f"{option} {name}={found[name]} and {option} {pair} contradict each other. Give only one."
            )
    return found
