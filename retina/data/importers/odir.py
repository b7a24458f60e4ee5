"""ODIR-5K, by the keywords that it gives each eye. It has no keyword for exudates."""

import re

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
from retina.data.public_layouts import odir_image

_EYES = ("left", "right")
_NORMAL = {"normal fundus"}
_DRUSEN = {"drusen", "dry age-related macular degeneration"}
_COLUMNS = ["id", "patient age", "patient sex"] + [
    f"{eye}-{what}" for eye in _EYES for what in ("fundus", "diagnostic keywords")
]


def read(folder: DataFolder) -> Tally:
    # Kaggle's copy calls the same sheet data.xlsx.
    labels = label_file(folder, r"ODIR-5K.Training.Annotations.*\.xlsx") or label_file(folder, r"data\.xlsx")
    if labels is None:
        raise no_label_file(folder, "ODIR-5K_Training_Annotations(Updated)_V2.xlsx")
    tally = Tally(
        notes=["ODIR-5K has no exudate label; our data_manifests/odir.csv adds a partly model-labelled one."]
    )
    for patient in records(labels, _COLUMNS):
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
                odir_image(folder, image_stem(patient[f"{eye}-fundus"]) or ""),
                label=label,
                patient=f"odir-{patient['id']}",
                eye=eye,
                source="odir",
                age=patient["patient age"],
                sex=patient["patient sex"].lower(),
                label_by="published",
                published_finding=", ".join(sorted(found)),
            )
    return tally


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
