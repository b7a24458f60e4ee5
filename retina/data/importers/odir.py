"""ODIR-5K and OIA-ODIR, by the keywords that they give each eye. They have no keyword for exudates."""

import re
from pathlib import Path

from retina.data.importers.tally import (
    DIABETIC_ONLY,
    DRUSEN_AND_MORE,
    OTHER_FINDING,
    Tally,
    label_file,
    no_label_file,
    records,
)
from retina.data.locate import DataFolder, image_stem
from retina.data.public_layouts import odir_image, odir_test_image

_EYES = ("left", "right")
_NORMAL = {"normal fundus"}
_DRUSEN = {"drusen", "dry age-related macular degeneration"}
# OIA-ODIR is ODIR-5K with the labels of its two test sets. Kaggle's copy calls the training sheet data.xlsx.
_SHEETS = {
    "train": (
        r"ODIR-5K.Training.Annotations.*\.xlsx",
        r"training.annotation.*English.*\.xlsx",
        r"data\.xlsx",
    ),
    "off-site test": (r"off.?site.test.annotation.*English.*\.xlsx",),
    "on-site test": (r"on.?site.test.annotation.*English.*\.xlsx",),
}
_COLUMNS = ["id", "patient age", "patient sex"] + [
    f"{eye}-{what}" for eye in _EYES for what in ("fundus", "diagnostic keywords")
]


def read(folder: DataFolder) -> Tally:
    tally = Tally(
        notes=["ODIR-5K has no exudate label; our data_manifests/odir.csv adds a partly model-labelled one."]
    )
    sheets = {split: file for split, names in _SHEETS.items() if (file := _first_found(folder, names))}
    if not sheets:
        raise no_label_file(
            folder, "ODIR-5K_Training_Annotations(Updated)_V2.xlsx' or 'training annotation (English).xlsx"
        )
    for split, sheet in sheets.items():
        _read_sheet(folder, sheet, split, tally)
    if len(sheets) > 1:
        tally.notes.append("The column 'split' says which of the publisher's sets each image is from.")
    else:
        for _, cells in tally.images:
            del cells["split"]
    return tally


def _first_found(folder: DataFolder, patterns: tuple[str, ...]) -> Path | None:
    return next(filter(None, (label_file(folder, pattern) for pattern in patterns)), None)


def _image(folder: DataFolder, name: str, split: str) -> Path | None:
    stem = image_stem(name) or ""
    return (
        odir_image(folder, stem) if split == "train" else odir_test_image(folder, stem, split.split("-")[0])
    )


def _read_sheet(folder: DataFolder, sheet: Path, split: str, tally: Tally) -> None:
    for patient in records(sheet, _COLUMNS):
        keywords = {eye: _keywords(patient[f"{eye}-diagnostic keywords"]) for eye in _EYES}
        for eye, found in keywords.items():
            if all(each == _NORMAL for each in keywords.values()):
                label = "normal"
            elif found and found <= _DRUSEN:
                label = "drusen"
            else:
                tally.left_out[_why_not(found)] += 1
                continue
            tally.add(
                _image(folder, patient[f"{eye}-fundus"], split),
                label=label,
                patient=f"odir-{patient['id']}",
                eye=eye,
                source="odir",
                age=patient["patient age"],
                sex=patient["patient sex"].lower(),
                split=split,
                label_by="published",
                published_finding=", ".join(sorted(found)),
            )


def _keywords(cell: str) -> set[str]:
    return {keyword.strip().lower() for keyword in re.split("[,\N{FULLWIDTH COMMA}]", cell)} - {""}


def _why_not(keywords: set[str]) -> str:
    if keywords & _DRUSEN:
        return DRUSEN_AND_MORE
    if keywords & _NORMAL:
        return "normal, but with a remark or with a finding in the other eye"
    if any("diabetic" in keyword or "proliferative" in keyword for keyword in keywords):
        return DIABETIC_ONLY
    return OTHER_FINDING
