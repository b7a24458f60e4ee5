"""`retina evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import retina
from retina.cli import options, studies


def command(
    manifest: Annotated[Path, typer.Argument(metavar="MANIFEST", help="CSV, TSV or XLSX.")],
    out: options.Out,
    data: options.Data = None,
    model: options.Model = None,
    column: options.Column = None,
    label: options.Label = None,
    leave_out: options.LeaveOut = None,
    disagreement: options.Disagreement = "majority",
    keep_ungradable: Annotated[
        bool, typer.Option("--keep-ungradable", help="Also score images that screening would refuse.")
    ] = False,
    keep_training: Annotated[
        bool, typer.Option("--keep-training", help="Also score images that the model was trained on.")
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Test a model on labelled images that it has never seen, and write the tables and a report."""
    with studies.resumable():
        study = retina.evaluate(
            manifest,
            model,
            data,
            out,
            columns=options.pairs("--column", column),
            labels=options.pairs("--label", label),
            leave_out=leave_out or (),
            disagreement=disagreement,
            keep_ungradable=keep_ungradable,
            keep_training=keep_training,
            jobs=jobs,
            scheduler=scheduler,
        )
        studies.present(study)
