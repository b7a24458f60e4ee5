from pathlib import Path
from typing import Annotated

import typer


def command(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="folders (one for each class), odir, idrid, rfmid or stare.")
    ],
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The folder, or the unpacked download.")],
    out: Annotated[Path, typer.Option("--out", metavar="CSV", help="The manifest to write.")],
) -> None:
    """Make a manifest from class folders or from a public data set."""
    from retina.data.importers.make_manifest import make_manifest

    print(make_manifest(kind, directory, out))
