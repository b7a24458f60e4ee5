"""Options that say how to read a manifest where there is no config to say it."""

from typing import Annotated

import typer

from retina.errors import RetinaError

Column = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=HEADING", help="Say which column is which, as in patient='Hospital no'."),
]
Label = Annotated[
    list[str] | None, typer.Option(metavar="VALUE=CLASS", help="Name a label's class, as in 0=normal.")
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    for pair in given or []:
        if "=" not in pair:
            raise RetinaError(f"{option} {pair}: write two names with = between them; see --help.")
    return dict(pair.split("=", 1) for pair in given or [])
