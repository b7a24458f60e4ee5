"""`retina screen` from Python."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from retina._io import spreadsheet
from retina._parallel.progress import quietly
from retina.api.arguments import PathLike, as_labels, as_names, as_path, optional_path, output_folder
from retina.api.model import Model, file_of, with_blanks_missing
from retina.errors import RetinaError
from retina.model.referral import DEFAULT_SENSITIVITY
from retina.screening.folder import RESULTS
from retina.screening.measuring import Measurer
from retina.screening.people.whose import PeopleOptions
from retina.screening.run import screen_files
from retina.screening.tables import TEXT_COLUMNS

if TYPE_CHECKING:
    import pandas as pd


def screen(
    paths: PathLike | Iterable[PathLike] = (),
    *,
    out: PathLike | None = None,
    model: Model | PathLike | None = None,
    measure: bool = False,
    microns_per_pixel: float | None = None,
    sheet: PathLike | None = None,
    data: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[Any, str] | None = None,
    disagreement: str = "majority",
    pattern: str | None = None,
    dicom_ids: bool = False,
    by: str | Sequence[str] = (),
    sensitivity: float = DEFAULT_SENSITIVITY,
    jobs: int | None = None,
    scheduler: str | None = None,
    pseudonymise: bool = False,
    key: PathLike | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Screen files and folders as `retina screen` does, and return results.csv as a DataFrame.

    Only rows whose `status` is "scored" have a label; an empty cell is NaN. With `out`, the tables and the
    page are written to that folder and a second call resumes. Without it nothing is kept on disk.
    `quiet` hides the progress. The other arguments are the command's options; `sheet` is `--list`.
    The tables of people are written to `out`.

    Raises `retina.errors.RetinaError` for a wrong path, model or output folder, never for a bad image.
    """
    is_one = isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable)
    inputs = [as_path(path) for path in ([paths] if is_one else paths)]  # type: ignore[arg-type,union-attr]
    people = PeopleOptions(
        optional_path(sheet),
        optional_path(data),
        columns or {},
        as_labels(labels),
        pattern,
        dicom_ids,
        as_names(by),
        disagreement,
    )
    if (pseudonymise or dicom_ids) and out is None and key is None:
        raise RetinaError("The key to the pseudonyms would be lost. Give `out` or `key` as well.")
    with quietly(quiet), output_folder(out) as folder:
        screen_files(
            inputs,
            folder,
            file_of(model),
            jobs=jobs,
            scheduler=scheduler,
            pseudonymised=pseudonymise,
            key=optional_path(key),
            people=people,
            sensitivity=sensitivity,
            page=out is not None,
            measurer=Measurer.if_asked(measure, microns_per_pixel),
        )
        results = with_blanks_missing(spreadsheet.read_csv(folder / RESULTS, TEXT_COLUMNS))
    return results.drop(columns=["thumbnail", "mask"], errors="ignore") if out is None else results
