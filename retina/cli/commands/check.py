from pathlib import Path
from typing import Annotated

import typer

from retina.cli import options
from retina.errors import RetinaError


def command(
    manifests: Annotated[
        list[Path],
        typer.Argument(metavar="MANIFEST", help="CSV, TSV or XLSX. Several are checked as one."),
    ],
    data: options.Data = None,
    column: options.Column = None,
    label: options.Label = None,
    leave_out: options.LeaveOut = None,
    disagreement: options.Disagreement = "majority",
    out: Annotated[
        Path | None, typer.Option("--out", metavar="CSV", help="Also write what was found for every row.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Say what is in a data set, and what is wrong with it."""
    from retina._io.spreadsheet import write_csv
    from retina.data.check.findings import check
    from retina.data.check.summary import summarise

    if out and out.exists():
        raise RetinaError(f"{out} exists. Delete it or give --out another name.")
    if out and out.suffix.lower() != ".csv":
        raise RetinaError(f"{out}: the findings are written as CSV. Give --out a name that ends in .csv.")
    findings = check(
        manifests,
        data,
        options.pairs("--column", column),
        options.pairs("--label", label),
        jobs,
        scheduler,
        leave_out or (),
        disagreement,
    )
    print(summarise(findings))
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(out, findings.images)
    if findings.n_faults:
        raise typer.Exit(1)
