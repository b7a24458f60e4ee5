"""What `import retina` offers beside the core."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from retina._io import spreadsheet
from retina.errors import RetinaError
from retina.screening.folder import RESULTS
from retina.screening.report import write_report
from retina.screening.run import screen_files

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


def screen(
    paths: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    model: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    pseudonymise: bool = False,
    key: PathLike | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Screen files and folders as `retina screen` does, and return results.csv as a DataFrame.

    Only rows whose `status` is "scored" have a label; an empty cell is NaN. With `out`, the tables and the
    page are written to that folder and a second call resumes. Without it nothing is kept on disk.
    `quiet` hides the progress. The other arguments are the command's options.

    Raises `retina.errors.RetinaError` for a wrong path, model or output folder, never for a bad image.
    """
    inputs = [_path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not inputs:
        raise RetinaError("No paths were given. Give at least one file or folder.")
    if pseudonymise and out is None and key is None:
        raise RetinaError("The key to the pseudonyms would be lost. Give `out` or `key` as well.")
    with tempfile.TemporaryDirectory(prefix="retina-") if out is None else nullcontext(out) as place:
        folder = _path(place)
        screen_files(
            inputs,
            folder,
            model=None if model is None else _path(model),
            jobs=jobs,
            scheduler=scheduler,
            pseudonymised=pseudonymise,
            key=None if key is None else _path(key),
            draw_page=None if out is None else write_report,
            quiet=quiet,
        )
        text = ["path", "status", "reason", "label", "review", "laterality", "copy_of", "thumbnail"]
        results = spreadsheet.read_csv(folder / RESULTS, text)
    results[text] = results[text].mask(results[text] == "")
    return results.drop(columns="thumbnail") if out is None else results


def _path(path: PathLike) -> Path:
    return Path(path).expanduser()
