"""`retina demo`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

import retina
from retina._io.files import write_text
from retina.cli import options, studies
from retina.errors import RetinaError

_CONFIG_NAME = "retina-demo.toml"
_CONFIG = """\
# The study that `retina demo` runs, sized to finish quickly. Its images are synthetic.
title = "Demo on synthetic images"
manifest = "samples/manifest.csv"
folds = 3

[defaults]
descriptor = "flattened"
atoms = 50
samples = 10000

[arms.ksvd]
vocabulary = "ksvd"

[arms.bow]
vocabulary = "kmeans"
"""
_NEXT = """\
See the patients and their lesions: open {page} in a browser
Grade these photographs:            {retina} review {screening}
Tune the model to those grades:     {retina} adapt {grades} --out demo.retina
Screen your own photographs:        {retina} screen photos/ --out results/"""


def command(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")] = Path(
        "retina-demo"
    ),
    jobs: options.Jobs = None,
) -> None:
    """Screen and measure a few synthetic patients, then run a small study on them. Needs no data."""
    config = out / _CONFIG_NAME
    if not config.exists():
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise RetinaError(f"{out} holds something other than the demo. Give --out a new or empty folder.")
        out.mkdir(parents=True, exist_ok=True)
        write_text(config, _CONFIG)

    from retina.data.synthetic.clinic import make_clinic
    from retina.data.synthetic.samples import make_samples
    from retina.model.file import ModelFile
    from retina.screening.measuring import Measurer
    from retina.screening.people.whose import PeopleOptions
    from retina.screening.report import summary_lines
    from retina.screening.run import screen_files

    screening, study = out / "screening", out / "study"
    with studies.resumable():
        _step("1. Painting exudates, drusen, a scar and a shadow on a sample photograph")
        sheet = make_clinic(make_samples(out / "samples"))

        _step(f"\n2. Screening and measuring: retina screen --list {sheet} --measure --out {screening}")
        summary = screen_files(
            [],
            screening,
            ModelFile.read(),
            jobs=jobs,
            synthetic=True,
            measurer=Measurer(),
            people=PeopleOptions(sheet),
        )
        typer.echo("\n".join(summary_lines(summary, screening)))

        _step(f"\n3. Comparing K-SVD with bag of words: retina run {config} --out {study}")
        studies.present(retina.run(config, out=study, jobs=jobs))
    _step("\nThese images are synthetic, so the figures above say nothing about accuracy on real eyes.")
    _step("\nWhat to do next")
    typer.echo(
        _NEXT.format(
            retina=_program(),
            screening=screening,
            page=screening / "report.html",
            grades=screening / "grades.csv",
        )
    )


def _program() -> str:
    """What to type: the README's first command runs retina from an environment that is not active."""
    return "retina" if shutil.which("retina") or Path(sys.argv[0]).stem != "retina" else sys.argv[0]


def _step(text: str) -> None:
    typer.secho(text, bold=True)
