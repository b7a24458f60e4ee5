"""Finding the patients of a sheet whose own column for them is missing, incomplete or one id an image.

A wrong guess only keeps images together that could be apart, whereas no guess lets a model be tested on the
fellow of an eye that it was trained on. No sentence from here quotes an id, since they go into reports.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from retina.data.groups import connected
from retina.data.labels import is_no_value
from retina.data.listing import counted
from retina.data.patients.ids import people, same_id_pairs, spellings
from retina.data.patients.paths import name_without_eye, own_folder, patient_and_eye

_HEADS_A_PERSON = re.compile(
    r"\b(nhs|mrn)\b|\b(pa[tcz]ient|subject|participant|person|proband|individual|pseudonym)"
)
_HEADS_AN_ID = re.compile(
    r"\b(no|nr|num|ref|key|case|record|chart|initials|uu?id)\b|(identifier|number|nummer|code|name)\b"
    r"|(?<![opu])id\b"  # StudyID, but not thyroid, lipid or fluid
    rf"|#|{_HEADS_A_PERSON.pattern}"
)
_HEADS_SOMETHING_ELSE = re.compile(
    r"\b(age|sex|gender|date|weight|height|score|grade|icd|diagnos\w*|camera|device|site|clinic|cent(er|re)"
    r"|grader|reader|doctor|operator|batch|visit|image|photo|of)\b"
)
WRITTEN_AS_AN_ID = r"[^\W\d]+[ _-]?\d+|0\d+"  # P17 or 017, under a heading in any language
_SPOKEN_FOR = ("path", "file", "label", "patient", "eye", "source", "mask", "mask_file", "fold")
_NO_ID = ("unknown", "none", "missing", "anonymous")
_FEWEST_PATIENTS = 3
_FEWEST_PAIRS = 5  # fewer could be chance
USUAL_IMAGES_A_PATIENT = 8  # at most
_NEARLY_ALL = 0.8
_REMEDY = "If that is wrong, name the right column as `patient` under `columns`, or with --column."


def with_patients(frame: pd.DataFrame, heading: str, *, chosen: bool) -> tuple[pd.DataFrame, str]:
    """The frame with `patient` completed, and a few sentences on where the patients came from.

    `heading` is that of the sheet's patient column, if it has one. Ids in a column that the user has `chosen`
    are never overruled.
    """
    ids = frame["patient"]
    origins = [f"the column '{heading}'"] if (ids != "").any() else []
    # A case may be a person, a visit or one photograph.
    doubtful = heading.lower().startswith("case") or one_for_each_image(ids)
    completed, clues = _completed(frame, overrule=doubtful and not chosen)
    if not origins + clues:
        return frame, "No column or file name says who the patients are."
    sentences = [f"Patients were taken from {', and from '.join(origins + clues)}."]
    if clues:
        sentences.append(_REMEDY)
    if doubtful and chosen and (ignored := _completed(frame.assign(patient=completed), overrule=True)[1]):
        sentences.append(
            f"Going by {ignored[0]}, some of these are one person, which would make results look better than "
            "they are."
        )
    return frame.assign(patient=completed), " ".join(sentences)


def across_manifests(frame: pd.DataFrame, *, chosen: bool) -> tuple[pd.DataFrame, list[str]]:
    """As `with_patients`, for manifests read as one: a list of left eyes shows no pairs by itself."""
    completed, clues = _completed(frame, overrule=one_for_each_image(frame["patient"]) and not chosen)
    notes = [f"Patients were matched between the manifests by {clue}. {_REMEDY}" for clue in clues]
    return frame.assign(patient=completed), notes


def spelling_notes(ids: pd.Series) -> list[str]:
    if not (found := spellings(ids)):
        return []
    return [
        "Ids that differ only in leading zeros, spaces, punctuation or letter case were taken for one "
        f"person: {counted(len(found), 'patient')}."
    ]


def _completed(frame: pd.DataFrame, *, overrule: bool) -> tuple[pd.Series, list[str]]:
    """The ids, joined by every clue to the rows that are in doubt, and the clues that changed something."""
    ids = frame["patient"]
    used: list[str] = []
    in_doubt = (known_ids(ids) == "") | overrule
    if not in_doubt.any():
        return ids, used
    for origin, clue, settles in _clues(frame):
        person = people(clue)
        touched = person.index[person.isin(person[in_doubt[person.index]])]
        joined = _joined(ids, clue[touched].reindex(ids.index, fill_value=""), prefer_clue=overrule)
        filled_in = (known_ids(joined) != "").sum() > (known_ids(ids) != "").sum()
        if filled_in or _count_people(joined) < _count_people(ids):
            ids = joined
            used.append(origin)
        if settles:
            in_doubt &= clue == ""
    return ids, used


def _joined(ids: pd.Series, clue: pd.Series, *, prefer_clue: bool) -> pd.Series:
    """One id for all the rows that share an id or a clue with a row that has a clue."""
    known = known_ids(ids)
    person = connected(len(ids), same_id_pairs(known) + same_id_pairs(clue))

    def first(cells: pd.Series) -> pd.Series:
        return cells.mask(cells == "").groupby(person).transform("first")

    name = first(clue) if prefer_clue else first(known).fillna(first(clue))
    return name.where(first(clue).notna(), ids).astype(str)


def _clues(frame: pd.DataFrame) -> Iterator[tuple[str, pd.Series, bool]]:
    """Best first: where each is from, its value in each row, and whether that row then needs no other."""
    # The sheet's own columns are in lower case; a study adds others.
    columns = {name: frame[name] for name in frame if name not in _SPOKEN_FOR and name == name.lower()}
    candidates = [name for name, cells in columns.items() if holds_ids(name, cells)]
    candidates = candidates or [name for name, cells in columns.items() if _holds_pairs(name, cells)]
    # A patient may have several examinations, each with a number, so the fullest and coarsest leads.
    cleaned = {name: known_ids(columns[name]) for name in candidates}
    for name in sorted(cleaned, key=lambda name: _count_people(cleaned[name])):
        yield f"the column '{name}'", cleaned[name], True

    paths = frame["path"]
    stems = paths.map(lambda path: PurePosixPath(path).stem)
    folders = paths.map(own_folder)
    named_as_people = folders.str.contains(r"\d").mean() > 0.5 or stems.duplicated(keep=False).mean() > 0.5
    if named_as_people and _groups_images(folders) and not _are_classes(folders, frame["label"]):
        # Names that recur, such as 1_left.jpg in everyone's folder, say nothing about the person.
        yield "folder names of the form P001/left.jpg", folders, not stems.is_unique
    if _groups_images(named := stems.map(lambda stem: patient_and_eye(stem)[0])):
        yield "file names of the form 12_left.jpg or OD_12.jpg", named, True
    if _groups_images(paired := paths.map(name_without_eye)):
        yield "file names that differ only in the eye", paired, True


def known_ids(ids: pd.Series) -> pd.Series:
    """Blank in place of what people write when they have no id."""
    return ids.mask(ids.isin([text for text in set(ids) if is_no_value(text) or text.lower() in _NO_ID]), "")


def _count_people(ids: pd.Series) -> int:
    return int(people(ids).nunique() + (ids == "").sum())


def one_for_each_image(ids: pd.Series) -> bool:
    person = people(known_ids(ids))
    return bool(len(person) and (~person.duplicated(keep=False)).mean() >= _NEARLY_ALL)


def _are_classes(folders: pd.Series, labels: pd.Series) -> bool:
    return bool(folders.groupby(labels).nunique().max() == 1 and labels.nunique() > 1)


def holds_ids(name: str, cells: pd.Series) -> bool:
    words = name.replace("_", " ")
    if _HEADS_SOMETHING_ELSE.search(words):
        return False
    if _HEADS_A_PERSON.search(words) and cells.str.contains(r"\d{4}").mean() > 0.5:
        return _groups_images(cells, any_size=True)
    looks_like_ids = _HEADS_AN_ID.search(words) or cells.str.fullmatch(WRITTEN_AS_AN_ID).mean() > 0.5
    return bool(looks_like_ids) and _groups_images(cells)


def _holds_pairs(name: str, cells: pd.Series) -> bool:
    """Nearly every value occurs exactly twice, as nothing but a person with two eyes does."""
    words = name.replace("_", " ")
    if _HEADS_SOMETHING_ELSE.search(words) and not _HEADS_AN_ID.search(words):
        return False
    pairs = int((cells[cells != ""].value_counts() == 2).sum())
    return pairs >= _FEWEST_PAIRS and 2 * pairs >= _NEARLY_ALL * len(cells)


def _groups_images(cells: pd.Series, *, any_size: bool = False) -> bool:
    """Values repeat, but in groups too small or too many to be wards or batches."""
    person = people(known_ids(cells))
    distinct = person.nunique()
    small = len(person) <= distinct * max(distinct, USUAL_IMAGES_A_PATIENT)
    return bool(_FEWEST_PATIENTS <= distinct < len(person) and (small or any_size))
