"""A folder for each class, named after it; or a folder for each patient, with the labels still to come."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median

from retina.data.importers.tally import Tally
from retina.data.locate import DataFolder
from retina.data.patients.infer import USUAL_IMAGES_A_PATIENT
from retina.data.patients.paths import eye_named, name_without_eye, patient_and_eye

_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id|idation)?)([ _-]?set)?", re.I)
_FEWEST_PATIENT_FOLDERS = 5  # fewer are more likely batches, cameras or sides
_MOST_SMALL_CLASSES = 10
_PLAINLY_A_PATIENT = re.compile(r"(p|pt|pat|patient|subject|subj|case|id)[ _-]?\d+|.*\d{3}.*", re.I)

Images = list[tuple[Path, dict[str, str]]]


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
    guess = _folders_as_patients if _are_patients(tally.images) else _guess_patients
    tally.notes.append(guess(tally.images))
    return tally


def _are_patients(images: Images) -> bool:
    """Whether the top folders are people's: named like ids, many and small, or holding just the eyes."""
    sizes = Counter(cells["label"] for _, cells in images)
    if len(sizes) < 2:
        return False
    named_as_ids = sum(bool(_PLAINLY_A_PATIENT.fullmatch(name)) for name in sizes) > len(sizes) / 2
    named_by_eye_alone = all(eye_named(file.stem) and not name_without_eye(file.name) for file, _ in images)
    numbered = all(re.fullmatch(r"[^\W\d]*[ _-]?\d+", name) for name in sizes)
    small = median(sizes.values()) <= USUAL_IMAGES_A_PATIENT
    if len(sizes) > _MOST_SMALL_CLASSES and (small or numbered):
        return True
    flat = not any(cells["folder"] for _, cells in images)
    return (named_as_ids and (small or len(sizes) >= _FEWEST_PATIENT_FOLDERS)) or (
        named_by_eye_alone and flat
    )


def _folders_as_patients(images: Images) -> str:
    for file, cells in images:
        cells["patient"], cells["label"] = cells["label"], ""
        cells["eye"] = eye_named(file.stem) or eye_named(cells["folder"])
    patients = len({cells["patient"] for _, cells in images})
    return (
        f"The {patients:,} folders look like patients, not classes, so they are in the column 'patient'. "
        "Fill in the column 'label'. If they are classes after all, swap those two headings."
    )


def _guess_patients(images: Images) -> str:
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
