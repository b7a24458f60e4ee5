"""A graders' sheet as a manifest's rows, each with a label or a cause for having none."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from retina.data.columns import value_key
from retina.data.graders import vote
from retina.data.graders.cells import BOTH
from retina.data.graders.grading import Graded, Grading
from retina.data.graders.headings import NORMAL, OTHER
from retina.data.patients.ids import people
from retina.data.patients.infer import known_ids
from retina.errors import RetinaError


class Labelled(NamedTuple):
    cells: pd.DataFrame  # `label` is as yet unmapped; a row for each grader has become one for each image
    causes: pd.Series  # why a row is set aside, or blank
    faults: dict[int, str]


def labelled_rows(grading: Grading, photographs: Mapping[int, str], labels: Mapping[str, str]) -> Labelled:
    given = {value_key(str(value)): name for value, name in labels.items()}
    if value_key(given.get(BOTH, "")) == NORMAL:
        raise RetinaError(
            f"{grading.sheet.path}: an eye with both lesions cannot count as normal. Let `both` be a lesion "
            "or a class of its own. If you do not name it, such eyes are left out."
        )
    cells = grading.sheet.cells
    faults: dict[int, str] = {}
    if grading.layout.grader_column:
        cells, faults = _row_for_each_image(grading, photographs)
    images = [grading.rows[row] for row in cells.index]
    faults |= {row: image.fault for row, image in zip(cells.index, images, strict=True) if image.fault}
    written, causes = zip(*(_label_and_cause(grading, image, given) for image in images), strict=True)
    causes_by_row = pd.Series(causes, cells.index, dtype=str)
    # A row that is at fault is put right, not passed over.
    at_fault = cells.index.isin([*faults, *grading.sheet.misfits])
    return Labelled(cells.assign(label=list(written)), causes_by_row.mask(at_fault, ""), faults)


def _label_and_cause(grading: Grading, image: Graded, given: Mapping[str, str]) -> tuple[str, str]:
    findings, cause = image.verdict
    if image.unclear:
        return image.unclear, ""  # so that `leave_out` can name it
    if cause:
        return "", cause
    if len(findings) > 1:
        return (BOTH, "") if BOTH in given else ("", vote.SEVERAL)
    is_a_form = grading.layout.yes_no or grading.layout.grader_column
    if findings == {OTHER} and is_a_form and OTHER not in given:
        return "", vote.ANOTHER_FINDING
    return next(iter(findings), grading.no_finding), ""


def _row_for_each_image(
    grading: Grading, photographs: Mapping[int, str]
) -> tuple[pd.DataFrame, dict[int, str]]:
    """Each column's first filled cell, under the number of the image's first row."""
    cells = grading.sheet.cells
    first_rows: dict[str | int, int] = {}
    # A row that misfits the header stays apart, to be named.
    keys = (row if row in grading.sheet.misfits else photographs[row] or row for row in cells.index)
    first = pd.Series(
        [first_rows.setdefault(key, row) for key, row in zip(keys, cells.index, strict=True)], cells.index
    )
    merged = cells.mask(cells == "").groupby(first, sort=False).first().fillna("")
    for name in {*grading.layout.columns, "label_by"} & set(cells):
        said: dict[int, dict[str, None]] = {row: {} for row in merged.index}
        for row, cell in zip(first.tolist(), cells[name].tolist(), strict=True):
            said[row][cell] = None
        merged[name] = ["; ".join(filter(None, each)) for each in said.values()]
    if "patient" not in cells:
        return merged, {}
    patients = people(known_ids(cells["patient"])).groupby(first).nunique()
    return merged, dict.fromkeys(patients.index[patients > 1], "listed for two different patients")
