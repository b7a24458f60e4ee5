"""STARE, by its list of diagnoses. None of them is a finding of exudates."""

import re

from retina.data.importers.tally import (
    DIABETIC_ONLY,
    DRUSEN_AND_MORE,
    OTHER_FINDING,
    Tally,
    label_file,
    no_label_file,
)
from retina.data.locate import DataFolder

# Tabs and spaces are mixed freely between the name, the codes and the words.
_LINE = re.compile(r"^(im\d{4})([\d \t]*)(.*)$", re.M)
_DRUSEN_ALONE = re.compile(r"drusen(, \w+)?( and drusen(, \w+)?)*")


def read(folder: DataFolder) -> Tally:
    labels = label_file(folder, r"all-mg-codes\.txt")
    if labels is None:
        raise no_label_file(folder, "all-mg-codes.txt")
    tally = Tally(
        notes=["STARE has no patient ids, and its diagnoses do not say whether there are exudates."]
    )
    for name, codes, words in _LINE.findall(labels.read_text(encoding="latin-1")):
        diagnosis = " ".join(words.replace('"', "").lower().split())
        if diagnosis == "normal" and codes.split() == ["0"]:
            label = "normal"
        elif _DRUSEN_ALONE.fullmatch(diagnosis):
            label = "drusen"
        else:
            tally.left_out[_why_not(diagnosis)] += 1
            continue
        file = folder.only(folder.images.get(name, []))
        tally.add(file, label=label, source="stare", label_by="published", published_finding=diagnosis)
    return tally


def _why_not(diagnosis: str) -> str:
    if diagnosis.startswith("normal"):
        return "normal, but in doubt or with another finding"
    if "drusen" in diagnosis:
        return DRUSEN_AND_MORE
    return DIABETIC_ONLY if "diabetic" in diagnosis else OTHER_FINDING
