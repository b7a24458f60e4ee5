"""Splitting a manifest into training and test rows, never through a patient or a set of copies."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from retina.data.columns import kept_as, value_key
from retina.data.groups import connected, same_value_pairs
from retina.data.listing import counted, listing
from retina.data.patients.ids import same_id_pairs
from retina.errors import RetinaError

Rows = NDArray[np.intp]
_TRAINING = {"train", "training"}
_VALIDATION = {"val", "valid", "validation"}
_TESTING = {"test", "testing"}


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    index: int
    name: str  # the fold's number, its value in the manifest, or the source held out
    train: Rows
    test: Rows
    note: str = ""  # what a reader of this fold's figures should be told


def patient_groups(manifest: pd.DataFrame, copies: ArrayLike | None = None) -> Rows:
    """A number for each row, shared by rows of one patient, one file, or one value of `copies`.

    A blank patient joins nobody. Groups are numbered in the order of their paths, not of the rows, so
    sorting the sheet does not change the folds.
    """
    pairs = same_id_pairs(manifest["patient"]) + same_value_pairs(manifest["file"])
    if copies is not None:
        pairs += same_value_pairs(np.asarray(copies).tolist())
    names = list(zip(manifest["path"], manifest["file"], strict=True))
    by_path = sorted(range(len(names)), key=names.__getitem__)
    groups = np.empty(len(names), dtype=np.intp)
    groups[by_path] = pd.factorize(connected(len(names), pairs)[by_path])[0]
    return groups


def stratified_folds(
    labels: ArrayLike, groups: ArrayLike, n_folds: int, repeats: int = 1, seed: int = 0
) -> list[Fold]:
    """Cross-validation folds of whole groups, with each class spread as evenly as the groups allow."""
    if n_folds < 2 or repeats < 1:
        raise RetinaError(
            f"Cross-validation needs at least 2 folds and 1 repeat, not {n_folds} and {repeats}."
        )
    classes, class_of = _classes(labels)
    group_of = np.unique(np.asarray(groups), return_inverse=True)[1]
    counts = np.zeros((group_of.max() + 1, len(classes)))
    np.add.at(counts, (group_of, class_of), 1)

    too_small = [
        f"'{name}' has {counted(int(column.sum()), 'image')} from {counted(patients, 'patient')}"
        for name, column in zip(classes, counts.T, strict=True)
        if (patients := int(np.count_nonzero(column))) < n_folds
    ]
    if too_small:
        raise RetinaError(
            f"{n_folds} folds need at least {n_folds} patients in every class (copies of an image count "
            f"once), but:\n{listing(too_small)}\n"
            "Check the spelling of these labels, add images, use fewer folds, or leave the class out "
            "with `leave_out` in the config."
        )

    folds = []
    for repeat in range(repeats):
        fold_of = deal(counts, n_folds, np.random.default_rng([seed, repeat]))[group_of]
        for index in range(n_folds):
            held_out = fold_of == index
            folds.append(Fold(repeat, index, str(index), np.flatnonzero(~held_out), np.flatnonzero(held_out)))
    return folds


def deal(counts: NDArray[np.float64], n_folds: int, rng: np.random.Generator) -> Rows:
    """Give each group (a row of class counts) to the fold that is shortest of its classes.

    Unlike scikit-learn's StratifiedGroupKFold this serves rare classes first, so that each reaches every
    fold, and a seed means the same folds whichever version of that library is installed.
    """
    present = counts > 0
    rarity = np.where(present, present.sum(axis=0), np.inf).min(axis=1)
    weights = counts / counts.sum(axis=0) ** 2
    held = np.zeros((n_folds, counts.shape[1]))
    fold_of = np.empty(len(counts), dtype=np.intp)
    for group in np.lexsort((rng.permutation(len(counts)), -counts.sum(axis=1), rarity)):
        classes_gained = (held[:, present[group]] == 0).sum(axis=1)
        crowding = (held * weights[group]).sum(axis=1)
        fold_of[group] = np.lexsort((rng.random(n_folds), held.sum(axis=1), crowding, -classes_gained))[0]
        held[fold_of[group]] += counts[group]
    return fold_of


def fixed_folds(manifest: pd.DataFrame, groups: ArrayLike, column: str = "fold") -> list[Fold]:
    """One fold for each value of a manifest column.

    Rows marked `train` are never tested, nor are those marked `validation` if others are marked `test`.
    """
    values = np.array([value_key(value) for value in _filled_column(manifest, kept_as(column))])
    rows = pd.DataFrame({"group": np.asarray(groups), "fold": values, "path": list(manifest["path"])})
    split = rows[rows.groupby("group")["fold"].transform("nunique") > 1]
    if len(split):
        lines = [
            ", ".join(f"{path} ({fold})" for path, fold in zip(group["path"], group["fold"], strict=True))
            for _, group in split.groupby("group")
        ]
        raise RetinaError(
            f"The column '{column}' puts images of one patient, or copies of one image, in different folds, "
            f"which would inflate the results:\n{listing(lines)}\nGive the images on each line the same fold."
        )
    present = set(values.tolist())
    never_tested = _TRAINING | _VALIDATION if present & _TESTING else _TRAINING
    # Sorting by length first puts fold 10 after fold 9.
    names = sorted(present - never_tested, key=lambda name: (len(name), name))
    folds, untrainable = _hold_out_each(manifest, groups, values, names, column)
    if untrainable:
        raise RetinaError(
            f"Each fold of the column '{column}' needs every class in its training images, but:\n"
            f"{listing(untrainable)}\nSpread the class over more folds, or leave it out."
        )
    return folds


def source_folds(manifest: pd.DataFrame, groups: ArrayLike) -> list[Fold]:
    """Leave one source out. A patient seen in the held-out source is kept out of that fold's training.

    A source that has the only examples of a class is always trained on and never tested, since no model
    could know that class without it.
    """
    values = np.array(_filled_column(manifest, "source"))
    folds, untrainable = _hold_out_each(manifest, groups, values, sorted(set(values.tolist())), "source")
    if not folds:
        raise RetinaError(
            f"No source can be left out:\n{listing(untrainable)}\nAdd images of these classes from another "
            "source. Until then a model cannot be told from one that recognises the camera."
        )
    notes = [folds[0].note, *(f"{reason} It is used for training only." for reason in untrainable)]
    return [replace(folds[0], note=" ".join(notes).strip()), *folds[1:]]


def _filled_column(manifest: pd.DataFrame, column: str) -> list[str]:
    if column not in manifest or (manifest[column] == "").all():
        raise RetinaError(f"These folds need a column '{column}' in the manifest, filled in for every image.")
    if blank := list(manifest["path"][manifest[column] == ""]):
        raise RetinaError(
            f"The column '{column}' is blank for:\n{listing(blank)}\nFill it in for every image."
        )
    return list(manifest[column])


def _hold_out_each(
    manifest: pd.DataFrame, groups: ArrayLike, values: NDArray[np.str_], names: list[str], column: str
) -> tuple[list[Fold], list[str]]:
    """A fold for each name that leaves every class to train on, and a sentence for each that does not."""
    if len(set(values)) < 2 or not names:
        raise RetinaError(
            f"The column '{column}' must set some images apart from the others, but every row has "
            f"'{values[0]}'. Fill in at least two values, or use ordinary cross-validation."
        )
    classes, class_of = _classes(manifest["label"])
    groups = np.asarray(groups)
    folds: list[Fold] = []
    untrainable = []
    for name in names:
        held_out = values == name
        related = np.isin(groups, groups[held_out])
        notes = []
        if withheld := int((related & ~held_out).sum()):
            notes.append(
                f"{counted(withheld, 'image')} left out of training for sharing a patient id or a photograph "
                f"with {column} '{name}'."
            )
        if untrained := _absent(classes, class_of[~related]):
            untrainable.append(
                " ".join([*notes, f"Without {column} '{name}' there is no {untrained} to learn from."])
            )
            continue
        if untested := _absent(classes, class_of[held_out]):
            notes.append(f"{column.capitalize()} '{name}' has no {untested} to test on.")
        train, test = np.flatnonzero(~related), np.flatnonzero(held_out)
        folds.append(Fold(0, len(folds), name, train, test, " ".join(notes)))
    return folds, untrainable


def _absent(classes: list[str], present: Rows) -> str:
    return " or ".join(f"'{classes[at]}'" for at in np.setdiff1d(np.arange(len(classes)), present))


def _classes(labels: ArrayLike) -> tuple[list[str], Rows]:
    names, class_of = np.unique(np.asarray(labels, dtype=str), return_inverse=True)
    if len(names) < 2:
        found = f"every image is labelled '{names[0]}'" if len(names) else "there are no images"
        raise RetinaError(f"A study needs at least two classes, but {found}. Add images of another class.")
    return names.tolist(), class_of
