"""IDRiD: the grading set by its risk of macular oedema, and the segmentation set by its masks."""

import re

from retina.data.importers.tally import DIABETIC_ONLY, SET_UNKNOWN, Tally, label_file, no_label_file, records
from retina.data.locate import DataFolder
from retina.data.public_layouts import SetUnknown, idrid_graded_image

_COLUMNS = ["image name", "retinopathy grade", "risk of macular edema"]


def read(folder: DataFolder) -> Tally:
    tally = Tally(notes=["IDRiD has no patient ids, is not graded for drusen, and repeats some photographs."])
    for split in ("training", "testing"):
        if labels := label_file(folder, rf".*IDRiD.Disease.Grading.{split}.Labels\.csv"):
            for record in records(labels, _COLUMNS):
                _add_graded(tally, folder, split, *(record[column] for column in _COLUMNS))
        else:
            tally.notes.append(f"The grades of the {split} set are not in the folder.")

    for stem in sorted(stem for stem in folder.images if re.fullmatch(r"idrid_\d\d", stem)):
        if mask := folder.only(folder.images.get(f"{stem}_ex", [])):
            tally.add(
                folder.only(folder.images[stem]),
                label="exudates",
                source="idrid",
                split="segmentation",
                mask=str(mask),
                label_by="published",
                published_finding="Hard Exudates mask",
            )
        else:
            tally.left_out["in the segmentation set, without a mask of hard exudates"] += 1
    if not tally.images and not tally.left_out:
        raise no_label_file(folder, "a. IDRiD_Disease Grading_Training Labels.csv")
    return tally


def _add_graded(tally: Tally, folder: DataFolder, split: str, name: str, grade: str, risk: str) -> None:
    # The risk is graded by how near hard exudates come to the macula; 0 means that none are apparent.
    if risk in ("1", "2") or grade == risk == "0":
        try:
            file = idrid_graded_image(folder, name.lower(), split)
        except SetUnknown:
            tally.left_out[SET_UNKNOWN] += 1
            return
        tally.add(
            file,
            label="normal" if risk == "0" else "exudates",
            source="idrid",
            split=split,
            label_by="published",
            published_finding=f"Retinopathy grade={grade}; Risk of macular edema={risk}",
        )
    else:
        tally.left_out[DIABETIC_ONLY if risk == "0" else "not graded"] += 1
