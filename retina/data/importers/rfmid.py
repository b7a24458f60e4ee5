"""RFMiD, by its columns DN (drusen) and EDN (exudation)."""

from retina.data.importers.tally import (
    DIABETIC_ONLY,
    DRUSEN_AND_MORE,
    OTHER_FINDING,
    SET_UNKNOWN,
    Tally,
    label_file,
    no_label_file,
    records,
)
from retina.data.locate import DataFolder
from retina.data.public_layouts import split_of


def read(folder: DataFolder) -> Tally:
    tally = Tally(notes=["RFMiD has no patient ids."])
    for split in ("training", "validation", "testing"):
        labels = label_file(folder, rf".*RFMiD.{split}.Labels\.csv")
        if labels is None:
            tally.notes.append(f"The labels of the {split} set are not in the folder.")
            continue
        for record in records(labels, ["id", "disease_risk", "dr", "dn", "edn"]):
            found = {column.upper() for column, value in record.items() if value == "1"} - {
                "ID",
                "DISEASE_RISK",
            }
            if record["disease_risk"] == "0" and not found:
                label = "normal"
            elif found == {"DN"}:
                label = "drusen"
            elif "EDN" in found and "DN" not in found:
                label = "exudates"
            else:
                tally.left_out[
                    DRUSEN_AND_MORE if "DN" in found else DIABETIC_ONLY if "DR" in found else OTHER_FINDING
                ] += 1
                continue
            # Each of the three sets numbers its images from 1.
            sets = {file: split_of(folder, file) for file in folder.images.get(record["id"], [])}
            files = [file for file in sets if sets[file] == split]
            if not files and None in sets.values():
                tally.left_out[SET_UNKNOWN] += 1
                continue
            tally.add(
                folder.only(files),
                label=label,
                source="rfmid",
                split=split,
                label_by="published",
                published_finding=" ".join(sorted(found)) or "Disease_Risk=0",
            )
    if not tally.images and not tally.left_out:
        raise no_label_file(folder, "RFMiD_Training_Labels.csv")
    return tally
