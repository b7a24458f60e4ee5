"""`retina train`."""

from pathlib import Path
from typing import Annotated

import typer

import retina
from retina.cli import options, studies


def command(
    config: studies.ConfigFile,
    out: Annotated[Path, typer.Option("--out", metavar="MODEL", help="The model file to write.")],
    data: options.Data = None,
    arm: Annotated[
        str | None,
        typer.Option("--arm", metavar="NAME", help="Which arm to train.", show_default="the first"),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train one model on all of a config's images, for `retina screen` and `retina evaluate`."""
    with studies.resumable():
        model = retina.train(config, arm, data, out=out, jobs=jobs, scheduler=scheduler)
    typer.echo(model.training.sentence())
    if model.training.left_out:
        typer.echo(
            f"Left out by the config or graders, ungradable or listed twice: {model.training.left_out}."
        )
    typer.echo(f"Model: {out}")
