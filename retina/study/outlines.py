"""An evaluation's outlines, compared with the masks that its manifest names."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from retina._parallel.workers import Workers
from retina.data.listing import counted
from retina.errors import RetinaError
from retina.imaging.load import load_field
from retina.lesions.masks import Overlap, compare, read_marks
from retina.lesions.measure import measure_eye
from retina.lesions.outlines import kinds_named
from retina.study.results.record import MASKS_NOTE

_MASKS_NAMED = 3


class _Task(NamedTuple):
    file: Path
    mask: Path
    true_label: str
    given_label: str
    both_lesions: bool


def compare_outlines(
    rows: pd.DataFrame, classes: Sequence[str], workers: Workers
) -> tuple[pd.DataFrame | None, list[str]]:
    """A row for each image and kind that some mask marks, or None, with notes on masks that were not used.

    `rows` are a cohort's, with the model's `given_label` and `both_lesions`.
    """
    if "mask_file" not in rows:
        return None, []
    faults = [
        f"{path}: It was not found."
        for path in rows["mask"][(rows["mask"] != "") & (rows["mask_file"] == "")]
    ]
    rows = rows[rows["mask_file"] != ""]
    tasks = [
        _Task(Path(row.file), Path(row.mask_file).absolute(), row.label, row.given_label, row.both_lesions)
        for row in rows.itertuples()
    ]
    answers = workers.run_all("Comparing outlines", partial(_compare, classes), tasks) if tasks else []
    overlaps = []
    for path, mask, answer in zip(rows["path"], rows["mask"], answers, strict=True):
        if isinstance(answer, str):
            faults.append(f"{mask}: {answer}")
        else:
            overlaps += [(path, *overlap) for overlap in answer]
    table = pd.DataFrame(overlaps, columns=["path", *Overlap._fields])
    table = table[table["kind"].isin(table["kind"][table["marks"] > 0])]
    notes = [f"{MASKS_NOTE}: {counted(len(faults), 'mask')}.", *faults[:_MASKS_NAMED]]
    return (table if len(table) else None), ([" ".join(notes)] if faults else [])


def _compare(classes: Sequence[str], task: _Task) -> list[Overlap] | str:
    """Or what is wrong with the mask, which is no reason to withhold the figures for the labels."""
    measured = measure_eye(task.file, load_field(task.file), task.given_label, classes, task.both_lesions)
    try:
        return list(compare(measured, read_marks(task.mask, kinds_named(task.true_label, classes))))
    except RetinaError as error:
        return str(error)
