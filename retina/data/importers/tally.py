"""What an importer found, and what it left out."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from retina.data.columns import column_name
from retina.data.locate import DataFolder
from retina.data.table import read_table
from retina.errors import RetinaError

DIABETIC_ONLY = "diabetic retinopathy, which does not say whether there are exudates"
DRUSEN_AND_MORE = "drusen with another finding"
OTHER_FINDING = "another finding"
SET_UNKNOWN = "labelled, but the sets share file names: keep the publisher's training and testing folders"


@dataclass
class Tally:
    images: list[tuple[Path, dict[str, str]]] = field(default_factory=list)  # each with its manifest cells
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    notes: list[str] = field(default_factory=list)

    def add(self, file: Path | None, **cells: str) -> None:
        if file is None:
            self.left_out["labelled, but the image is not in the folder"] += 1
        else:
            self.images.append((file, cells))


def label_file(folder: DataFolder, pattern: str) -> Path | None:
    """The one file anywhere in the download whose name matches."""
    return folder.only([file for file in folder.files if re.fullmatch(pattern, file.name, re.I)])


def no_label_file(folder: DataFolder, name: str) -> RetinaError:
    return RetinaError(
        f"{folder.root}: the publisher's label file '{name}' is not in this folder or below it. "
        "Unpack the whole download, and give the folder that holds both the images and the labels."
    )


def records(file: Path, required: list[str]) -> list[dict[str, str]]:
    """The rows of a publisher's table, by `column_name`."""
    table = read_table(file, lambda row: len(set(required) & set(map(column_name, row))))
    names = [column_name(heading) for heading in table.header]
    if missing := [name for name in required if name not in names]:
        raise RetinaError(f"{file}: there is no column '{missing[0]}'. Use the publisher's file unchanged.")
    return [dict(zip(names, cells + [""] * len(names), strict=False)) for _, cells in table.rows]
