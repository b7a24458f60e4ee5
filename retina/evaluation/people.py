"""A table of photographs as arrays of people, each with up to two eyes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from retina.model.classes import normal_class, other_label

_NORMAL_ODDS = 8.0  # against each lesion, in a usual clinic. It bears on precision, not on what is estimated.


def usual_mix(classes: Sequence[str]) -> np.ndarray:
    odds = np.array([_NORMAL_ODDS if name == normal_class(classes) else 1.0 for name in classes])
    return odds / odds.sum()


def scores_of(probabilities: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """(n, 2 * n_classes): the probabilities as they would be in a usual clinic, and then as they are.

    Doubtful eyes raise only the second set, so together they tell a noisy camera from more lesions.
    """
    weighted = probabilities * usual_mix(classes)
    return np.hstack([part / part.sum(axis=1, keepdims=True) for part in (weighted, probabilities)])


@dataclass(frozen=True)
class Photographs:
    """A row for each photograph."""

    side: np.ndarray
    """0 for left, 1 for right and -1 if it is not known."""
    scored: np.ndarray
    scores: np.ndarray
    """From `scores_of`."""
    labelled: np.ndarray
    """(n, n_classes): the model's label."""
    other: np.ndarray
    graded: np.ndarray
    found: np.ndarray
    """(n, n_classes): what the user's grade names."""

    @classmethod
    def from_table(cls, images: pd.DataFrame, classes: Sequence[str]) -> Self:
        label = text_of(images, "label").to_numpy()
        scored = label != ""
        scores = np.zeros((len(images), 2 * len(classes)))
        probabilities = images.loc[scored, [f"p_{name}" for name in classes]].to_numpy(float)
        scores[scored] = scores_of(probabilities, classes)

        grade_of, grades = pd.factorize(text_of(images, "findings"))
        known = [name.casefold() for name in (*classes, other_label(classes))]
        findings = [{part.strip() for part in grade.casefold().split(";")} for grade in grades]
        named = np.array([[name in finding for name in known] for finding in findings], bool)
        named = named.reshape(-1, len(known))[grade_of]
        return cls(
            pd.Index(["left", "right"]).get_indexer(text_of(images, "eye")),
            scored,
            scores,
            label[:, None] == np.array(classes, object),
            label == other_label(classes),
            named.any(axis=1),
            named[:, :-1],
        )


@dataclass(frozen=True)
class People:
    """A row for each person, and then a column for each eye. Only photographs that were scored count."""

    seen: np.ndarray
    """(n, 2): the eye has a scored photograph."""
    scores: np.ndarray
    """The mean over the eye's photographs, so that more of them give no more false alarms."""
    labelled: np.ndarray
    other: np.ndarray
    graded: np.ndarray
    found: np.ndarray

    @classmethod
    def gather(cls, photographs: Photographs, rows: np.ndarray, person: np.ndarray) -> Self:
        """`person` numbers the owners of those `rows` of the photographs, from 0."""
        n_people = person.max(initial=-1) + 1
        rows, person = rows[photographs.scored[rows]], person[photographs.scored[rows]]
        eye = 2 * person + _sides(photographs.side[rows], photographs.scores[rows], person)

        def total(values: np.ndarray) -> np.ndarray:
            sums = np.zeros((2 * n_people, *values.shape[1:]))
            np.add.at(sums, eye, values[rows].astype(float))
            return sums.reshape(n_people, 2, *values.shape[1:])

        counts = total(photographs.scored)
        flags = (photographs.labelled, photographs.other, photographs.graded, photographs.found)
        scores = total(photographs.scores) / np.maximum(counts, 1)[..., None]
        return cls(counts > 0, scores, *(total(flag) > 0 for flag in flags))

    def __len__(self) -> int:
        return len(self.seen)

    def take(self, *index: np.ndarray) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))

    def gradable(self) -> Self:
        return self.take(np.flatnonzero(self.seen.any(axis=1)))


def text_of(images: pd.DataFrame, column: str) -> pd.Series:
    if column not in images:
        return pd.Series("", images.index)
    return images[column].astype(object).where(images[column].notna(), "").astype(str)


def _sides(side: np.ndarray, scores: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Where any side is unknown, a person's photographs are halved by score: the like ones are one eye."""
    is_unsure = np.isin(person, person[side < 0])
    by_person = pd.Series(scores[is_unsure, 0]).groupby(person[is_unsure])
    side = side.copy()
    side[is_unsure] = by_person.rank(method="first") > by_person.transform("size") / 2
    return side
