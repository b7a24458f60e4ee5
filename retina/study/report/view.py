"""Saved results arranged for showing: what the tables, the figures and the page all look up."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

import pandas as pd

from retina.evaluation.subgroups import has_two_spellings, is_a_graders
from retina.study.results.plain_result import AUDIT_FAILED, PlainResult, listed
from retina.study.results.record import Arm
from retina.study.results.store import Results
from retina.study.results.summary import data_caveats

SIZE_METRICS = ("accuracy", "sensitivity", "specificity")


class StudyView(PlainResult):
    def __init__(self, results: Results) -> None:
        super().__init__(results.record, results.statistics, results.contents.findings)
        self.images = results.images

    @cached_property
    def left_out(self) -> Counter[str]:
        return Counter(row.stage for row in self.record.excluded)

    @property
    def patients(self) -> int:
        return int(self.images["group"].nunique())

    @property
    def is_external(self) -> bool:
        return self.record.protocol.kind == "external"

    @property
    def has_folds(self) -> bool:
        return self.record.protocol.folds * self.record.protocol.repeats > 1

    @property
    def has_first_intervals(self) -> bool:
        """Release 0.1.0 made its intervals otherwise, and nothing is recomputed for a report."""
        return self.record.format_version == 1

    @property
    def intervals_note(self) -> str:
        note = "In brackets: 95% intervals from resampling patients"
        is_widened = self.has_folds and not self.has_first_intervals
        return f"{note}, widened for the luck of the training folds." if is_widened else f"{note}."

    @property
    def real_arms(self) -> list[Arm]:
        return [arm for arm in self.record.arms if arm.role != "blind"]

    @cached_property
    def sizes(self) -> list[int]:
        return sorted({size for by_size in self.series.values() for size in by_size if size})

    @cached_property
    def series_of(self) -> dict[str, str]:
        """Arms that differ only in dictionary size are one series, as is the nested arm that chose among
        them. This is the name of each arm's."""
        names = {arm.name: self.names.without_size(arm) for arm in self.record.arms}
        for nested in (arm for arm in self.record.arms if arm.role == "nested"):
            swept = {
                names[arm.name] for arm in self.real_arms if arm.family == nested.family and arm != nested
            }
            if len(swept) == 1:
                names[nested.name] = swept.pop()
        return names

    @cached_property
    def series(self) -> dict[str, dict[int | None, str]]:
        """The fitted arms of each series, by size."""
        series: dict[str, dict[int | None, str]] = {}
        for arm in self.record.arms:
            if arm.role == "method":
                series.setdefault(self.series_of[arm.name], {})[arm.dictionary_size] = arm.name
        return series

    @property
    def sweeps_size(self) -> bool:
        return any(len(by_size) > 1 for by_size in self.series.values())

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        """Release 0.1.0 also saved figures by graders' columns, and with `Y` apart from `yes`."""
        table, chosen = self.statistics.subgroups, self.record.analysis.subgroups or []

        def misleads(column: str) -> bool:
            levels = table["subgroup"][table["column"] == column].drop_duplicates()
            is_ours = column in chosen or (column == "gradable" and set(levels) == {"yes", "no"})
            return has_two_spellings(levels) or (is_a_graders(column) and not is_ours)

        return table[~table["column"].isin([name for name in table["column"].unique() if misleads(name)])]

    @cached_property
    def caveats(self) -> list[str]:
        """What must stand under every table and figure, so that it goes wherever they are copied."""
        return data_caveats(self.record) + ([AUDIT_FAILED] if self.warning else [])

    def picked_note(self, arms: Collection[str]) -> list[str]:
        """For a table or figure that shows a sweep's winner without the settings that it beat."""
        settings = Counter(arm.config_name for arm in self.real_arms)
        picked = [
            self.names.in_sentence(arm.name)
            for arm in self.real_arms
            if arm.name in arms and arm.role == "method" and settings[arm.config_name] > 1
        ]
        note = "Picked as the highest of several settings on these same images, and so perhaps too high"
        return [f"{note}: {listed(picked)}."] if picked else []

    def metric_name(self, metric: str) -> str:
        specificity = f"{self.record.analysis.specificity * 100:g}%"
        return {
            "ppv": "PPV",
            "npv": "NPV",
            "f1": "F1",
            "auc": "AUC",
            "mean_auc": "Mean AUC",
            "brier": "Brier score",
            "sensitivity_at_specificity": f"Sensitivity at {specificity} specificity",
        }.get(metric, metric.replace("_", " ").capitalize())


def of_arm(table: pd.DataFrame, arm: str) -> pd.DataFrame:
    return table[table["arm"] == arm]
