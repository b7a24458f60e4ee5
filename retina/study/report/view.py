"""Saved results arranged for showing: what the tables, the figures and the page all look up."""

from collections import Counter
from functools import cached_property

import pandas as pd

from retina.data.listing import counted
from retina.study.results.record import Arm
from retina.study.results.store import Results
from retina.study.results.summary import data_caveats

SIZE_METRICS = ("accuracy", "sensitivity", "specificity")


class StudyView:
    def __init__(self, results: Results) -> None:
        self.record = results.record
        self.images = results.images
        self.statistics = results.statistics
        self.findings = results.contents.findings
        self._metrics = results.statistics.metrics.set_index(["arm", "class", "metric"]).to_dict("index")

    def metric(self, arm: str, class_name: str, metric: str) -> dict[str, float]:
        """`value`, `sd`, `ci_low` and `ci_high`."""
        return self._metrics[arm, class_name, metric]

    @cached_property
    def counts(self) -> dict[str, int]:
        """Images scored, by class."""
        return {name: int((self.images["label"] == name).sum()) for name in self.record.classes}

    @cached_property
    def left_out(self) -> Counter[str]:
        return Counter(row.stage for row in self.record.excluded)

    @property
    def patients(self) -> int:
        return int(self.images["group"].nunique())

    @property
    def has_folds(self) -> bool:
        return self.record.protocol.folds * self.record.protocol.repeats > 1

    @property
    def real_arms(self) -> list[Arm]:
        return [arm for arm in self.record.arms if arm.role != "blind"]

    @property
    def best(self) -> Arm:
        return next(arm for arm in self.record.arms if arm.name == self.findings.best)

    @cached_property
    def sizes(self) -> list[int]:
        return sorted({size for by_size in self.series.values() for size in by_size if size})

    @cached_property
    def series(self) -> dict[str, dict[int | None, str]]:
        """Arms that differ only in dictionary size, under one name: their names by size."""
        series: dict[str, dict[int | None, str]] = {}
        methods = [arm for arm in self.record.arms if arm.role == "method"]
        for arm in methods:
            siblings = [other for other in methods if other.family == arm.family]
            name = arm.name
            for key, value in arm.swept.items():
                if all(other.swept.get(key) == other.dictionary_size for other in siblings):
                    name = f"{name} ".replace(f" {key}={value} ", " ").strip()
            series.setdefault(name, {})[arm.dictionary_size] = arm.name
        return series

    @property
    def sweeps_size(self) -> bool:
        return any(len(by_size) > 1 for by_size in self.series.values())

    @cached_property
    def caveats(self) -> list[str]:
        """What must stand under every table and figure, so that it goes wherever they are copied."""
        verdict = self.findings.audit
        caveats = data_caveats(self.record)
        if verdict and verdict.fired:
            caveats.append("The shortcut audit failed: these figures may not come from lesions.")
        return caveats

    @cached_property
    def absent_classes(self) -> list[str]:
        """A sentence for each class that the model knows and no image has."""
        confusion = self.statistics.confusion
        called = confusion[confusion["arm"] == self.findings.best].groupby("predicted")["count"].sum()
        return [
            f"No image is of class “{name}”, so its sensitivity, predictive values, F1 and AUC are undefined "
            f"and the means over classes leave it out. It was predicted {counted(called[name], 'time')}; "
            "such predictions count as errors."
            for name, count in self.counts.items()
            if not count
        ]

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
