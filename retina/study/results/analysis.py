"""Which statistics a study gets: its predictions and record to the tables that a report is drawn from."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from pydantic import BaseModel

from retina.errors import RetinaError
from retina.evaluation import curves, subgroups
from retina.evaluation.audit import Verdict, audit
from retina.evaluation.comparisons import compare
from retina.evaluation.intervals import Estimates, estimate, resample_patients
from retina.evaluation.metrics import OVERALL, Outcomes, measure
from retina.study.results.record import Arm, Record

_MOST_FEATURED = 6


class Conclusions(BaseModel):
    featured: list[str]
    """The arms that get curves, subgroups and tables of their own, best first."""
    audit: Verdict | None
    """None when the study has no lesion-blind arm."""

    @property
    def best(self) -> str:
        return self.featured[0]


@dataclass(frozen=True)
class Statistics:
    """Each table is saved under its name here; docs/reference/results.md gives the columns."""

    metrics: pd.DataFrame
    folds: pd.DataFrame
    differences: pd.DataFrame
    against_blind: pd.DataFrame
    confusion: pd.DataFrame
    roc: pd.DataFrame
    calibration: pd.DataFrame
    subgroups: pd.DataFrame


def analyse(
    predictions: pd.DataFrame, record: Record, images: pd.DataFrame, levels: dict[str, pd.Series]
) -> tuple[Statistics, Conclusions]:
    """`images` has a row for each path in `predictions`, with its `group`; `levels` follow those rows."""
    # Sorted, so that the resamples do not depend on the order of the manifest's rows.
    patient_of = pd.Series(pd.factorize(images["group"], sort=True)[0], index=images["path"])
    weights = resample_patients(patient_of.max() + 1, record.analysis.resamples, record.seed)
    specificity = record.analysis.specificity
    rows_of = dict(list(predictions.groupby("arm")))
    # With one fold, as in an external test, no patient is both tested and trained on.
    cross_validated = predictions["fold"].nunique() > 1

    def estimate_of(outcomes: Outcomes) -> Estimates:
        share = len(np.unique(outcomes.patient)) / len(weights) if cross_validated else 0.0
        return estimate(outcomes, weights, specificity, training_share=share)

    estimates = {
        arm.name: estimate_of(Outcomes.from_rows(rows_of[arm.name], record.classes, patient_of))
        for arm in record.arms
    }
    ranked = rank_arms(predictions, record)
    featured = one_of_each_sweep(ranked)[:_MOST_FEATURED]
    blind = [arm.name for arm in record.arms if arm.role == "blind" and arm not in ranked]

    def each(arms: list[str], table_of: Callable[[Outcomes], pd.DataFrame]) -> pd.DataFrame:
        return _stack({arm: table_of(estimates[arm].outcomes) for arm in arms})

    folds = _stack({arm: _by_fold(rows_of[arm], estimates[arm].outcomes, specificity) for arm in estimates})
    metrics = _with_spread(_stack({arm: found.table() for arm, found in estimates.items()}), folds)
    by_subgroup = each(featured, lambda outcomes: _by_subgroup(outcomes, levels, estimate_of))
    absent = set(record.classes) - set(predictions["label"])
    statistics = Statistics(
        metrics=_blank_for_absent(metrics, absent),
        folds=_blank_for_absent(folds, absent),
        differences=compare(estimates, _pairs(record)),
        against_blind=compare(estimates, [(arm.name, other) for arm in ranked for other in blind]),
        confusion=each(list(estimates), curves.confusion),
        roc=each(featured + blind, curves.roc),
        calibration=each(featured, curves.calibration),
        subgroups=_blank_for_absent(by_subgroup, absent),
    )
    return statistics, Conclusions(featured=featured, audit=_audit(estimates, blind, ranked[0].name))


def rank_arms(predictions: pd.DataFrame, record: Record) -> list[Arm]:
    """The real arms, from the highest balanced accuracy down."""
    right = predictions["label"] == predictions["predicted"]
    score = right.groupby([predictions["arm"], predictions["label"]]).mean().groupby("arm").mean()
    real = [arm for arm in record.arms if arm.role != "blind"] or record.arms
    return sorted(real, key=lambda arm: -score[arm.name])


def subgroup_levels(images: pd.DataFrame, record: Record) -> dict[str, pd.Series]:
    """Each image's subgroup, for each column to report by."""
    chosen = record.analysis.subgroups
    columns = [name for name in images if subgroups.is_well_known(name)] if chosen is None else chosen
    if unknown := [name for name in columns if name not in images]:
        raise RetinaError(f"The manifest has no column {unknown[0]!r}. Correct `subgroups` in the config.")
    levels = {name: subgroups.shareable_subgroups(name, images[name], images["group"]) for name in columns}
    return {name: found for name, found in levels.items() if chosen or subgroups.divides(found)}


def one_of_each_sweep(ranked: list[Arm]) -> list[str]:
    """A sweep is stood for by its nested estimate, which is the honest figure, or else by its winner."""
    chosen: dict[str, Arm] = {}
    for arm in sorted(ranked, key=lambda arm: arm.role != "nested"):
        chosen.setdefault(arm.config_name, arm)
    return [arm.name for arm in ranked if arm in chosen.values()]


def _pairs(record: Record) -> list[tuple[str, str]]:
    """Which arms to compare. The choice never looks at the results, which would void the correction."""
    real = [arm for arm in record.arms if arm.role != "blind"]
    if reference := record.analysis.reference:
        return [(arm.name, reference) for arm in real if arm.name != reference]
    every = [(first.name, second.name) for first, second in combinations(real, 2)]
    alike = [
        (first.name, second.name) for first, second in combinations(real, 2) if first.swept == second.swept
    ]
    paired = {name for pair in alike for name in pair}
    return alike if all(arm.name in paired for arm in real if arm.role == "method") else every


def _audit(estimates: dict[str, Estimates], blind: list[str], best: str) -> Verdict | None:
    verdicts = [audit(estimates, blind=arm, best=best) for arm in blind]
    return max(verdicts, key=lambda verdict: verdict.fired, default=None)


def _stack(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["arm"]).reset_index("arm").reset_index(drop=True)


def _by_fold(rows: pd.DataFrame, outcomes: Outcomes, specificity: float) -> pd.DataFrame:
    values = [
        (*fold, *key, value)
        for fold, held_out in rows.groupby(["repeat", "fold"]).indices.items()
        for key, value in measure(outcomes.take(held_out), specificity).items()
    ]
    return pd.DataFrame(values, columns=["repeat", "fold", "class", "metric", "value"])


def _with_spread(metrics: pd.DataFrame, folds: pd.DataFrame) -> pd.DataFrame:
    keys = ["arm", "class", "metric"]
    spread = folds.groupby(keys)["value"].std().rename("sd")
    return metrics.join(spread, on=keys)[[*keys, "value", "sd", "ci_low", "ci_high"]]


def _blank_for_absent(table: pd.DataFrame, absent: set[str]) -> pd.DataFrame:
    """A model that never finds a class has a perfect accuracy and Brier score if no image has it."""
    table = table.copy()
    rows = table["class"].isin(absent) & table["metric"].isin(["accuracy", "brier"])
    table.loc[rows, table.columns.intersection(["value", "sd", "ci_low", "ci_high"])] = np.nan
    return table


def _by_subgroup(
    outcomes: Outcomes, levels: dict[str, pd.Series], estimate_of: Callable[[Outcomes], Estimates]
) -> pd.DataFrame:
    rows = []
    for column, level_of in levels.items():
        for code, level in enumerate(level_of.cat.categories):
            inside = outcomes.take(level_of.cat.codes.to_numpy()[outcomes.image] == code)
            found = estimate_of(inside)
            counts = {OVERALL: len(np.unique(inside.image))} | {
                name: len(np.unique(inside.image[inside.truth == index]))
                for index, name in enumerate(inside.classes)
            }
            rows += [
                (column, level, *key, counts[key[0]], value, *found.interval(key))
                for key, value in found.values.items()
            ]
    columns = ["column", "subgroup", "class", "metric", "images", "value", "ci_low", "ci_high"]
    return pd.DataFrame(rows, columns=columns)
