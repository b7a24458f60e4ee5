from pathlib import Path
from typing import Annotated

import typer

from retina.cli import options
from retina.errors import RetinaError


def command(
    manifests: Annotated[
        list[Path],
        typer.Argument(metavar="MANIFEST...", help="CSV, TSV or XLSX. Several are checked as one."),
    ],
    data: options.Data = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADING", help="Say which column is which, as in patient='Hospital no'."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="VALUE=CLASS", help="Name a label's class, as in 0=normal.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="CSV", help="Also write what was found for every row.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Say what is in a data set, and what is wrong with it."""
    from retina.reporting.check_summary import summarise
    from retina.spreadsheet import write_csv
    from retina.workflows.check import check

    if out and out.exists():
        raise RetinaError(f"{out} exists. Delete it or give --out another name.")
    findings = check(manifests, data, _pairs("--column", column), _pairs("--label", label), jobs, scheduler)
    print(summarise(findings))
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(out, findings.images)
    if findings.n_faults:
        raise typer.Exit(1)


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    for pair in given or []:
        if "=" not in pair:
            raise RetinaError(
                f"{option} {pair}: write two names with = between them; see `retina check --help`."
            )
    return dict(pair.split("=", 1) for pair in given or [])
