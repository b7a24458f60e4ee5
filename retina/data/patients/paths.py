"""What the names of files and folders say about the patient and the eye."""

import re
from pathlib import PurePosixPath

_SIDE = "left|right|od|os|le|re|l|r"
_LEFT = ("left", "os", "le", "l")
# The patient's part must have a digit, or all of fundus_left_1 to fundus_left_900 would be one person.
_PATIENT_THEN_EYE = re.compile(
    rf"(?P<patient>\D*\d.*?)(?:[ _.-]|(?<=\d))(?P<eye>{_SIDE})(?:[ _.(-].*|\d+)?", re.I
)
_EYE_THEN_PATIENT = re.compile(rf"(?P<eye>{_SIDE})(?:[ _.-]|(?=\d))(?P<patient>\D*\d+)(?:[ _.(-].*)?", re.I)
_SIDE_AS_A_WORD = re.compile(rf"(?<![^\W\d_])({_SIDE})([ _-]?eyes?)?(?![^\W\d_])", re.I)
_NOBODYS_FOLDER = re.compile(
    rf"({_SIDE})([ _-]?eyes?)?|(19|20)\d\d([ _.-]?[01]\d([ _.-]?[0-3]\d)?)?|\d\d[_.-]\d\d[_.-](19|20)\d\d"
    r"|(visit|v|exam|session|series|baseline|follow[ _-]?up|day|week|month|year|batch|part|set|fold|site"
    r"|clinic|cent(er|re)|camera|cam|grade|class|stage|level|images?|photos?|fundus|train|test|val)[ _-]?\d*",
    re.I,
)


def patient_and_eye(stem: str) -> tuple[str, str]:
    """What a file name such as 12_left or OD_12 says; blanks if it is not of that kind."""
    match = _PATIENT_THEN_EYE.fullmatch(stem) or _EYE_THEN_PATIENT.fullmatch(stem)
    return (match["patient"], eye_named(match["eye"])) if match else ("", "")


def eye_named(text: str) -> str:
    """Left or right if the text has a word for one, otherwise blank."""
    match = _SIDE_AS_A_WORD.search(text)
    if not match:
        return ""
    return "left" if match[1].lower() in _LEFT else "right"


def name_without_eye(path: str) -> str:
    """What smith_left.jpg shares with smith_right.jpg, and left/7.jpg with right/7.jpg."""
    file = PurePosixPath(path)
    if not eye_named(f"{file.parent.name}/{file.stem}"):
        return ""
    return _SIDE_AS_A_WORD.sub("", file.stem).strip(" _.-")


def is_nobodys_folder(name: str) -> bool:
    """Whether it is named after an eye, a visit, a date, a batch or the like."""
    return bool(_NOBODYS_FOLDER.fullmatch(name))


def own_folder(path: str) -> str:
    """The nearest folder that could be a person's: P001 in P001/visit 2/left.jpg."""
    folders = reversed(PurePosixPath(path).parent.parts)
    return next((name for name in folders if not is_nobodys_folder(name)), "")
