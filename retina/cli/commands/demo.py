"""`retina demo`."""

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


def command(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")] = Path(
        "retina-demo"
    ),
    jobs: options.Jobs = None,
) -> None:
    """Screen a few synthetic images, then run a small study on them. Needs no data."""
    config = out / _CONFIG_NAME
    if not config.exists():
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise RetinaError(f"{out} holds something other than the demo. Give --out a new or empty folder.")
        out.mkdir(parents=True, exist_ok=True)
        write_text(config, _CONFIG)

    from retina.data.synthetic.samples import make_samples
    from retina.model.file import ModelFile
    from retina.screening.report import summary_lines
    from retina.screening.run import screen_files

    with studies.resumable():
        _step("1. Painting exudates and drusen on a sample photograph")
        images = make_samples(out / "samples").parent / "images"

        screening = out / "screening"
        _step(f"\n2. Screening with the built-in model: retina screen {images} --out {screening}")
        summary = screen_files([images], screening, ModelFile.read(), jobs=jobs, synthetic=True)
        typer.echo("\n".join(summary_lines(summary, screening)))

        study = out / "study"
        _step(f"\n3. Comparing K-SVD with bag of words: retina run {config} --out {study}")
        studies.present(retina.run(config, out=study, jobs=jobs))
    _step("\nThese images are synthetic, so the figures above say nothing about accuracy on real eyes.")
    typer.echo("To screen your own photographs: retina screen photos/ --out results/")


def _step(text: str) -> None:
    typer.secho(text, bold=True)
