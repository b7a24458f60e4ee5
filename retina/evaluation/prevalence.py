"""The share of people with each lesion, corrected for the model's errors."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from retina.data.roster.dates import iso_dates
from retina.data.roster.visits import visit_order
from retina.evaluation.error_rates import FEWEST_PATIENTS, ErrorRates, Estimate
from retina.evaluation.graded_sample import GradedSample, own_error_rates
from retina.evaluation.people import People, Photographs, text_of
from retina.model.classes import normal_class
from retina.model.held_out import ADAPTING_CLINIC, HeldOut
from retina.model.proportions import wilson

COLUMNS = (
    *("visit", "by", "value", "lesion", "prevalence", "ci_low", "ci_high"),
    *("people", "one_eye", "ungradable", "labelled", "graded", "method", "basis"),
)
GRADED, OWN_ERRORS, OTHER_CLINICS, COUNTS_ONLY = "graded sample", "own error rates", "other clinics", "none"
_FEWEST_GRADED = 30
_MOST_NAMED_VISITS = 12
_NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan)
_GRADE_MORE = (
    f"For an estimate from your own grades, grade at least {_FEWEST_GRADED} of these people (or half of "
    "them), both referred and not."
)


def estimate_prevalence(
    images: pd.DataFrame, classes: Sequence[str], held_out: HeldOut | None, by: Sequence[str] = ()
) -> pd.DataFrame:
    """A row for each visit, group of people and lesion, as in docs/reference/screening-files.md.

    `images` has a row for each photograph: `patient` (a blank is its own person), `visit`, `eye` (left, right
    or blank), `label` (blank if not scored), `p_<class>`, `findings` (the user's grade: class names joined
    by `;`, or blank) and the `by` columns. `by` and `value` are blank in the rows for everybody.
    """
    photographs = Photographs.from_table(images, classes)
    names = text_of(images, "patient")
    patient = np.where(names == "", -1 - np.arange(len(images)), pd.factorize(names)[0])
    visits = _visits(text_of(images, "visit"), patient)
    everybody = {
        visit: People.gather(photographs, rows, pd.factorize(patient[rows])[0])
        for visit, rows in visits.items()
    }
    estimator = _Estimator(classes, held_out, list(everybody.values()))
    values = {column: text_of(images, column).to_numpy() for column in by}

    table = []
    for visit, rows in visits.items():
        groups = [("", "", everybody[visit])]
        for column in values:
            groups += [(column, *group) for group in _groups(photographs, rows, patient, values[column])]
        table += [
            (visit, column, value, *row) for column, value, people in groups for row in estimator.rows(people)
        ]
    return pd.DataFrame(table, columns=list(COLUMNS))


def _visits(visit: pd.Series, patient: np.ndarray) -> dict[str, np.ndarray]:
    """The photographs of each visit, in order. Nobody has two visits in one entry."""
    order = visit_order(visit.unique())
    names = sorted(order, key=lambda name: (order[name] is None, order[name] or (0, 0), name))
    place = pd.Index(names).get_indexer(visit)
    named = {name: np.flatnonzero(place == index) for index, name in enumerate(names[:_MOST_NAMED_VISITS])}
    if len(names) <= 1:
        return named
    number = pd.Series(place).groupby(patient).rank(method="dense").to_numpy(int)
    numbered = {f"each person's visit {n}": np.flatnonzero(number == n) for n in range(1, number.max() + 1)}
    # Dates differ from person to person, so the people of one date are no cohort.
    has_days = any(len(day) == len("2024-01-31") for days in iso_dates(names).values() for day in days)
    if has_days or len(names) > _MOST_NAMED_VISITS:
        return numbered
    named = {name or "not given": rows for name, rows in named.items()}
    overall, firsts = next(iter(numbered.items()))
    is_repeated = any(np.array_equal(firsts, rows) for rows in named.values())
    return named if is_repeated else {overall: firsts} | named


def _groups(
    photographs: Photographs, rows: np.ndarray, patient: np.ndarray, values: np.ndarray
) -> Iterator[tuple[str, People]]:
    """A person whose photographs have different values, such as two cameras, counts under each."""
    group, names = pd.factorize(values[rows])
    _, first_row, person = np.unique(
        group * len(rows) + pd.factorize(patient[rows])[0], return_index=True, return_inverse=True
    )
    people = People.gather(photographs, rows, person)
    members = np.split(np.arange(len(people)), np.cumsum(np.bincount(group[first_row]))[:-1])
    numbers = pd.to_numeric(pd.Series(names), errors="coerce").fillna(math.inf).tolist()
    for index in sorted(range(len(names)), key=lambda at: (numbers[at], not names[at], names[at].casefold())):
        yield names[index], people.take(members[index])


class _Estimator:
    """Takes for each group the nearest evidence: its own grades, the clinic's, or the model's scores."""

    def __init__(self, classes: Sequence[str], held_out: HeldOut | None, visits: list[People]) -> None:
        self._classes, self._held_out, self._visits = classes, held_out, visits

    def rows(self, everybody: People) -> Iterator[tuple]:
        people = everybody.gradable()
        one_eye, graded = int((~people.seen.all(axis=1)).sum()), _count_graded(people)
        for lesion, name in enumerate(self._classes):
            if name != normal_class(self._classes):
                estimate, method, basis = self._estimate(people, lesion)
                labelled = int(people.labelled[..., lesion].any(axis=1).sum())
                counts = (len(people), one_eye, len(everybody) - len(people), labelled, graded)
                yield (name, *estimate, *counts, method, basis)

    def _estimate(self, people: People, lesion: int) -> tuple[Estimate, str, str]:
        if not len(people):
            return _NO_ESTIMATE, COUNTS_ONLY, "Nobody here has a gradable photograph."
        if _count_graded(people) >= min(_FEWEST_GRADED, len(people) / 2):
            estimate = GradedSample(people, lesion, self._classes).prevalence()
            return estimate, GRADED, self._graded_basis(people)
        if (rates := self._own_rates) and rates.can_correct(lesion):
            method, basis = OWN_ERRORS, self._own_basis
        elif self._held_out is None:
            return _counts_only("this model holds no scores of patients left out of its training")
        elif (rates := self._stored_rates) and rates.can_correct(lesion):
            method, basis = OTHER_CLINICS, f"{self._stored_basis} {_GRADE_MORE}"
        else:
            return _counts_only("the model's held-out patients are too few, or too often mistaken")
        estimate = rates.prevalence(people, lesion)
        if estimate.high < 0 or estimate.low > 1:
            return _counts_only("these people's scores do not fit the model's known error rates")
        return _possible(estimate, len(people)), method, basis

    def _graded_basis(self, people: People) -> str:
        if people.graded[people.seen].all():
            return "From your own grades of every eye that was scored."
        basis = (
            "The error rates come from your own grades of some of these people. That is right if you chose "
            "them at random, or by the model's answer."
        )
        if normal := normal_class(self._classes):
            called_normal = people.labelled[..., self._classes.index(normal)]
            checked = np.sum(called_normal & people.graded)
            if checked < min(FEWEST_PATIENTS, called_normal.sum() / 2):
                basis += (
                    f" You graded few or no eyes labelled {normal}, so the lesions missed among those are "
                    "judged mainly from the model's probabilities. Grade more of them."
                )
        return basis

    @cached_property
    def _stored_rates(self) -> ErrorRates | None:
        return ErrorRates.stored(self._held_out, self._classes) if self._held_out else None

    @cached_property
    def _stored_basis(self) -> str:
        assert self._held_out
        sources = ", ".join(filter(None, np.unique(self._held_out.sources)))
        origin = "the model's record" if ADAPTING_CLINIC in sources else "other clinics"
        return (
            f"The error rates come from {origin}: {len(np.unique(self._held_out.patients)):,} patients "
            f"left out of the model's training{sources and f' ({sources})'}. They may not hold for your "
            "camera and patients."
        )

    @cached_property
    def _most_graded(self) -> People:
        """One visit, so that nobody counts twice."""
        return max(self._visits, key=_count_graded).gradable()

    @cached_property
    def _own_rates(self) -> ErrorRates | None:
        is_enough = _count_graded(self._most_graded) >= _FEWEST_GRADED
        return own_error_rates(self._most_graded, self._classes) if is_enough else None

    @cached_property
    def _own_basis(self) -> str:
        return (
            "Few of these people were graded, so the error rates come from your own grades of "
            f"{_count_graded(self._most_graded):,} people in this screening."
        )


def _counts_only(cause: str) -> tuple[Estimate, str, str]:
    basis = f"Only the count of labels is given, which is not a prevalence: {cause}. {_GRADE_MORE}"
    return _NO_ESTIMATE, COUNTS_ONLY, basis


def _count_graded(people: People) -> int:
    return int(people.graded.any(axis=1).sum())


def _possible(estimate: Estimate, n_people: int) -> Estimate:
    """Within 0 and 1, and never narrower than if every one of these people had been graded."""
    share = min(max(estimate.share, 0.0), 1.0)
    low, high = wilson(share, n_people)
    return Estimate(share, max(min(estimate.low, low), 0.0), min(max(estimate.high, high), 1.0))
