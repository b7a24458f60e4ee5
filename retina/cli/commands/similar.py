"""`retina similar`."""

from pathlib import Path
from typing import Annotated

import typer

from retina.cli import options


def command(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The photograph to find cases like.")],
    manifest: Annotated[
        Path, typer.Option("--in", metavar="MANIFEST", help="The labelled cases: CSV, TSV or XLSX.")
    ],
    out: options.Out,
    data: options.Data = None,
    column: options.Column = None,
    label: options.Label = None,
    leave_out: options.LeaveOut = None,
    disagreement: options.Disagreement = "majority",
    count: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="How many cases to show.")] = 12,
    lsi: Annotated[
        int | None,
        typer.Option(
            min=2, max=1000, metavar="N", help="Compare in N dimensions found by latent semantic indexing."
        ),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Show the labelled cases that look most like a photograph.

    Use the same --out again and the cases need not be coded a second time.
    """
    from retina.similar.report import summary_lines, write_search
    from retina.similar.search import find_similar

    search = find_similar(
        image,
        manifest,
        out,
        data_dir=data,
        columns=options.pairs("--column", column),
        labels=options.pairs("--label", label),
        leave_out=leave_out or (),
        disagreement=disagreement,
        count=count,
        lsi=lsi,
        jobs=jobs,
        scheduler=scheduler,
    )
    typer.echo("\n".join(summary_lines(search, write_search(search, out))))
