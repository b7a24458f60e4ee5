"""A folder for each class, named after it."""

import re
from collections.abc import Callable
from pathlib import Path

from retina.data.importers.tally import Tally
from retina.data.locate import DataFolder
from retina.data.patients.paths import patient_and_eye

_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id|idation)?)([ _-]?set)?", re.I)
_FEWEST_PATIENT_FOLDERS = 5  # fewer are more likely batches, cameras or sides


def read(folder: DataFolder, is_image: Callable[[Path], bool]) -> Tally:
    tally = Tally()
    for file in folder.files:
        names = list(file.relative_to(folder.root).parent.parts)
        split = names.pop(0) if names and _SPLIT.fullmatch(names[0]) else ""
        if not is_image(file):
            tally.left_out["not an image"] += 1
        elif not names:
            tally.left_out["not inside a class folder"] += 1
        else:
            tally.add(file, label=names[0], split=split, folder="".join(names[1:2]))
    tally.notes.append(_guess_patients(tally.images))
    return tally


def _guess_patients(images: list[tuple[Path, dict[str, str]]]) -> str:
    """Fill in the patients, and say how. A wrong guess only keeps images together that could be apart."""
    by_folder = len({cells["folder"] for _, cells in images} - {""}) >= _FEWEST_PATIENT_FOLDERS
    for file, cells in images:
        cells["patient"], cells["eye"] = patient_and_eye(file.stem)
        if by_folder and cells["folder"]:
            cells["patient"] = cells["folder"]
    known = sum(bool(cells["patient"]) for _, cells in images)
    origin = "the folders inside the class folders" if by_folder else "file names such as 12_left.jpg"
    told = f"The patients of {known:,} of {len(images):,} images were taken from {origin}. " if known else ""
    return (
        f"{told}Check and complete the column 'patient': "
        "a person whose images are not marked as theirs can be in both training and testing."
    )
