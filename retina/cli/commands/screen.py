"""`retina screen`."""

from pathlib import Path
from typing import Annotated

import typer

from retina.cli import options, studies
from retina.errors import RetinaError


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Photographs, or folders to search.", readable=False),
    ],
    out: options.Out,
    model: options.Model = None,
    measure: Annotated[
        bool,
        typer.Option("--measure", help="Also outline the lesions, and measure their number, area and place."),
    ] = False,
    microns_per_pixel: Annotated[
        float | None,
        typer.Option(
            metavar="NUMBER",
            help="The camera's scale on the retina, for --measure.",
            show_default="from the file or the eye",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="How many cores to use.", show_default="all, up to 4"),
    ] = None,
    scheduler: options.Scheduler = None,
    pseudonymise: Annotated[
        bool,
        typer.Option("--pseudonymise", "--pseudonymize", help="Replace file names with random ones."),
    ] = False,
    key: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to keep the key to the random names.",
            show_default="DIR-key.csv, beside the output folder",
        ),
    ] = None,
) -> None:
    """Label every photograph in a folder, and write a table and a page to review.

    If it is interrupted, run the same command again to carry on.
    """
    from retina.model.file import ModelFile
    from retina.screening.measuring import Measurer
    from retina.screening.report import summary_lines
    from retina.screening.run import screen_files

    with studies.resumable():
        summary = screen_files(
            paths,
            out,
            ModelFile.read(model),
            jobs=jobs,
            scheduler=scheduler,
            pseudonymised=pseudonymise,
            key=key,
            measurer=Measurer.if_asked(measure, microns_per_pixel),
        )
    text = "\n".join(summary_lines(summary, out))
    if not summary.statuses["scored"]:
        raise RetinaError(f"Nothing could be scored.\n{text}")
    typer.echo(text)
