"""Finding the patients of a sheet that has no column headed as theirs.

A wrong guess only keeps images together that could be apart, whereas no guess lets a model be tested on the
fellow of an eye that it was trained on.
"""

import re
from pathlib import PurePosixPath

import pandas as pd

from retina.data.columns import value_key

# The patient's part must have a digit, or all of fundus_left_1 to fundus_left_900 would be one person.
_PATIENT_AND_EYE = re.compile(
    r"(\D*\d.*?)(?:[ _.-]|(?<=\d))(left|right|od|os|le|re|l|r)(?:[ _.(-].*|\d+)?", re.I
)
_LEFT = ("left", "os", "le", "l")

_HEADS_AN_ID = re.compile(
    r"\b(no|nr|num|ref|key|case|record|chart|nhs|mrn|initials|uu?id)\b|(identifier|number|nummer|code|name)\b"
    r"|(?<![opu])id\b"  # StudyID, but not thyroid, lipid or fluid
    r"|\b(pa[tcz]ient|subject|participant|person|proband|individual|pseudonym)|#"
)
_HEADS_SOMETHING_ELSE = re.compile(
    r"\b(age|sex|gender|date|weight|height|score|grade|icd|diagnos\w*|camera|device|site|clinic|cent(er|re)"
    r"|grader|reader|doctor|operator|batch|visit|image|photo|of)\b"
)
_WRITTEN_AS_AN_ID = r"[^\W\d]+[ _-]?\d+|0\d+"  # P17 or 017, under a heading in any language
_SPOKEN_FOR = ("path", "file", "label", "patient", "eye", "source", "mask", "fold")
_FEWEST_PATIENTS = 3


def patient_and_eye(stem: str) -> tuple[str, str]:
    """What a file name such as 12_left says; blanks if it is not of that kind."""
    match = _PATIENT_AND_EYE.fullmatch(stem)
    return (match[1], "left" if match[2].lower() in _LEFT else "right") if match else ("", "")


def with_patients(frame: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The frame with a wholly blank `patient` column filled in if possible, and a sentence that says how."""
    if (frame["patient"] != "").any():
        return frame, ""
    remedy = "If that is wrong, head the right column 'patient'."
    candidates = [name for name in frame if _holds_ids(name, frame[name]) and _groups_images(frame[name])]
    if candidates:
        # A patient may have several examinations, each with a number, so the fullest and coarsest wins.
        name = min(candidates, key=lambda name: frame[name].nunique() + (frame[name] == "").sum())
        filled = frame.assign(patient=frame[name]).drop(columns=name)
        return filled, f"Patients were taken from the column '{name}'. {remedy}"
    named = frame["path"].map(lambda path: patient_and_eye(PurePosixPath(path).stem)[0])
    if _groups_images(named):
        note = f"Patients were taken from file names of the form 12_left.jpg. {remedy}"
        return frame.assign(patient=named), note
    return frame, ""


def _holds_ids(name: str, cells: pd.Series) -> bool:
    words = name.replace("_", " ")
    if name in _SPOKEN_FOR or _HEADS_SOMETHING_ELSE.search(words):
        return False
    return bool(_HEADS_AN_ID.search(words) or cells.str.fullmatch(_WRITTEN_AS_AN_ID).mean() > 0.5)


def _groups_images(cells: pd.Series) -> bool:
    """Values repeat, but unlike wards or batches there are more of them than each has images."""
    given = cells[cells != ""].map(value_key)
    distinct = given.nunique()
    return bool(_FEWEST_PATIENTS <= distinct < len(given) <= distinct**2)
