"""`retina init`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from retina._io.files import write_text
from retina.errors import RetinaError

_CONFIGS = Path(__file__).parents[1] / "configs"
_PLACEHOLDER = '"manifest.csv"'
_SUPERVISED_ARM = '# [arms.supervised]\n# method = "supervised"'


def command(
    manifest: Annotated[
        Path | None,
        typer.Argument(metavar="MANIFEST", help="Your list of images and labels, to name in the config."),
    ] = None,
    out: Annotated[Path, typer.Option("--out", metavar="CONFIG", help="The file to write.")] = Path(
        "study.toml"
    ),
    supervised: Annotated[
        bool, typer.Option("--supervised", help="Add the built-in model's method, which takes longer to fit.")
    ] = False,
    published: Annotated[
        bool, typer.Option("--published", help="Repeat the study of Sidibé et al. (2015) on your images.")
    ] = False,
) -> None:
    """Write a commented config to start a study from."""
    if out.exists():
        raise RetinaError(f"{out} exists, and is left alone. Give --out another name.")
    parts = ("images.toml", "published.toml" if published else "starter.toml")
    text = "".join((_CONFIGS / name).read_text(encoding="utf-8") for name in parts)
    if supervised:
        text = text.replace(_SUPERVISED_ARM, _SUPERVISED_ARM.replace("# ", ""))
    if manifest is not None:
        if not manifest.is_file() or manifest.suffix.lower() == ".toml":
            raise RetinaError(
                f"{manifest}: this should be an existing manifest (CSV, TSV or XLSX). "
                "To name the config, use --out."
            )
        text = text.replace(_PLACEHOLDER, json.dumps(_seen_from(out, manifest), ensure_ascii=False), 1)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_text(out, text)
    typer.echo(f'Wrote {out}. Read it through, then: retina run "{out}" --out results')


def _seen_from(config: Path, manifest: Path) -> str:
    folder, target = config.parent.resolve(), manifest.resolve()
    return Path(os.path.relpath(target, folder) if target.anchor == folder.anchor else target).as_posix()
