"""`retina adapt`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from retina.cli import options
from retina.model.file import ModelFile


def command(
    manifest: Annotated[
        Path, typer.Argument(metavar="MANIFEST", help="grades.csv from `retina review`, or any manifest.")
    ],
    out: Annotated[Path, typer.Option("--out", metavar="MODEL", help="The model file to write.")],
    data: options.Data = None,
    model: options.Model = None,
    column: options.Column = None,
    label: options.Label = None,
    leave_out: options.LeaveOut = None,
    disagreement: options.Disagreement = "majority",
    jobs: options.Jobs = None,
) -> None:
    """Tune a model to your camera from a few dozen grades or more, if they show that it helps."""
    from retina.study.adapt import adapt_model

    adapted = adapt_model(
        manifest,
        ModelFile.read(model),
        data,
        out,
        columns=options.pairs("--column", column),
        labels=options.pairs("--label", label),
        leave_out=leave_out or (),
        disagreement=disagreement,
        jobs=jobs,
    )
    for line in adapted.load().adaptations[-1].summary.splitlines():
        typer.echo(textwrap.fill(line, 100))
    typer.echo(f"\nModel: {out}")
