"""`retina screen`."""

from pathlib import Path
from typing import Annotated

import typer

from retina.cli import options, studies
from retina.errors import RetinaError
from retina.model.referral import DEFAULT_SENSITIVITY


def command(
    out: options.Out,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Photographs, or folders to search.", readable=False),
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(
            "--list", metavar="SHEET", help="A sheet of photographs or, with --pattern, of patients."
        ),
    ] = None,
    data: options.Data = None,
    column: options.Column = None,
    label: options.Label = None,
    disagreement: options.Disagreement = "majority",
    pattern: Annotated[
        str | None,
        typer.Option(metavar="P", help='Read whose each is from its path, as in "{patient}/{visit}/{eye}*".'),
    ] = None,
    dicom_ids: Annotated[
        bool, typer.Option("--dicom-ids", help="Take patients from DICOM headers, and give them pseudonyms.")
    ] = False,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also estimate prevalence by this column.")
    ] = None,
    sensitivity: Annotated[
        float, typer.Option(metavar="S", help="The share of eyes with a lesion that should be referred.")
    ] = DEFAULT_SENSITIVITY,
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
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    pseudonymise: Annotated[
        bool,
        typer.Option(
            "--pseudonymise", "--pseudonymize", help="Replace file names and patient ids with random ones."
        ),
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
    from retina.screening.people.whose import PeopleOptions
    from retina.screening.report import summary_lines
    from retina.screening.run import screen_files

    columns, labels = options.pairs("--column", column), options.pairs("--label", label)
    people = PeopleOptions(sheet, data, columns, labels, pattern, dicom_ids, by or (), disagreement)
    with studies.resumable():
        summary = screen_files(
            paths or [],
            out,
            ModelFile.read(model),
            jobs=jobs,
            scheduler=scheduler,
            pseudonymised=pseudonymise,
            key=key,
            people=people,
            sensitivity=sensitivity,
            measurer=Measurer.if_asked(measure, microns_per_pixel),
        )
    text = "\n".join(summary_lines(summary, out))
    if not summary.statuses["scored"]:
        raise RetinaError(f"Nothing could be scored.\n{text}")
    typer.echo(text)
