"""A study's result in plain words. The page, the Word file, the terminal and a notebook all open with it."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from retina.data.listing import counted
from retina.evaluation.audit import what_passing_means
from retina.evaluation.metrics import OVERALL
from retina.study.results.analysis import Conclusions, Statistics
from retina.study.results.names import Names
from retina.study.results.numbers import fraction, p_value, percent, with_interval
from retina.study.results.record import Record

_TERMS = {
    "Balanced accuracy": "the percentage of a class's images called rightly, averaged over the classes.",
    "AUC": "how often an image of a class outscores one of another class; 0.5 is guessing and 1 is perfect.",
    "In brackets": "the 95% confidence interval, the range of true values that fits these patients' results.",
}
_P_TERM = {
    "Corrected p": "how often luck alone would give such a gap in any of the tests. Under 0.05 is clear."
}
AUDIT_FAILED = "The shortcut audit failed: these figures may not come from lesions."
_SIGNIFICANCE = 0.05
_BALANCED, _AUC = "balanced_accuracy", "mean_auc"
Difference = Mapping[str, Any]
"""A row of the table of differences."""


def was_tested(difference: Difference) -> bool:
    return not math.isnan(difference["p_holm"])


def tests_in(differences: pd.DataFrame) -> int:
    """How many Holm's correction was over."""
    return int(differences["p_holm"].count())


def is_clear(difference: Difference) -> bool:
    return bool(difference["p_holm"] < _SIGNIFICANCE)


def looks_clear_but_is_not(difference: Difference) -> bool:
    """Its interval, which is not corrected for the number of tests, excludes zero."""
    return not is_clear(difference) and bool(difference["ci_low"] > 0 or difference["ci_high"] < 0)


def which_to_believe(tests: int) -> str:
    return (
        f"Believe the p-value: only it allows for the {tests} tests that were made, among which an interval "
        "can exclude zero by luck."
    )


def listed(items: list[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


class PlainResult:
    def __init__(self, record: Record, statistics: Statistics, findings: Conclusions) -> None:
        self.record, self.statistics, self.findings = record, statistics, findings
        self.names = Names(record)
        self.arms = {arm.name: arm for arm in record.arms}
        self._calls = statistics.confusion[statistics.confusion["arm"] == findings.best]
        truths = self._calls.groupby("label")["count"].sum() // record.protocol.repeats
        self.counts = {name: int(truths[name]) for name in record.classes}
        """Images scored, by class."""
        self.metrics = statistics.metrics.copy()
        # A class that no image has is trivially "right" nearly always, which says nothing about finding it.
        absent = self.metrics["class"].isin([name for name, count in self.counts.items() if not count])
        self.metrics.loc[absent, ["value", "sd", "ci_low", "ci_high"]] = math.nan
        self._by_key = self.metrics.set_index(["arm", "class", "metric"]).to_dict("index")

    def metric(self, arm: str, class_name: str, metric: str) -> dict[str, float]:
        """`value`, `sd`, `ci_low` and `ci_high`."""
        return self._by_key[arm, class_name, metric]

    @property
    def present(self) -> list[str]:
        return [name for name, count in self.counts.items() if count]

    @property
    def warning(self) -> str | None:
        verdict = self.findings.audit
        return verdict.message if verdict and verdict.fired else None

    @cached_property
    def paragraphs(self) -> list[str]:
        """The first is the result in one sentence."""
        lead, *comparison = self._comparison()
        score, *classes = self._best_arm()
        parts = [[lead], comparison, [score, *classes]] if lead else [[score], classes]
        if self.warning:
            parts[0].insert(0, AUDIT_FAILED)
        parts += [self.absent_classes, [] if self.warning else [self.audit]]
        return [text for sentences in parts if (text := " ".join(sentences))]

    @property
    def terms(self) -> dict[str, str]:
        """What a reader needs for `paragraphs`."""
        return _TERMS | (_P_TERM if len(self.statistics.differences) else {})

    @cached_property
    def absent_classes(self) -> list[str]:
        called = self._calls.groupby("predicted")["count"].sum()
        return [
            f"No image is of class “{name}”, so this test cannot judge it: its figures are undefined, and "
            f"the means over classes leave it out. It was predicted {counted(called[name], 'time')}; such "
            "predictions count as errors."
            for name, count in self.counts.items()
            if not count
        ]

    @cached_property
    def audit(self) -> str:
        """Blank for a test of a saved model, which has none."""
        verdict = self.findings.audit
        if verdict is None:
            unaudited = (
                "No shortcut audit ran, so the classes may have been told apart by camera, not lesions."
            )
            return "" if self.record.protocol.kind == "external" else unaudited
        if verdict.fired or len(self.present) < 2:
            return verdict.message
        # Worded again from the saved figures, since release 0.1.0 saved a sentence that did not explain.
        blind = [self.metric(arm.name, OVERALL, _BALANCED) for arm in self.record.arms if arm.role == "blind"]
        found = max(blind, key=lambda each: each["value"])
        return what_passing_means(found["value"], found["ci_low"], found["ci_high"], 1 / len(self.present))

    def _score(self, arm: str, metric: str = _BALANCED) -> float:
        return self.metric(arm, OVERALL, metric)["value"]

    def _best_arm(self) -> list[str]:
        best = self.findings.best
        name, images = self.names[best], counted(sum(self.counts.values()), "image")
        rightly = [
            f"{_percentage(self.metric(best, each, 'sensitivity'))} of “{each}”" for each in self.present
        ]
        if len(self.present) < 2:
            return [
                f"{name} called {rightly[0]} rightly, on {images}.",
                "All the images are of that one class, so this test cannot show that it tells classes apart.",
            ]
        found, chance = self.metric(best, OVERALL, _BALANCED), 1 / len(self.present)
        auc = with_interval(self.metric(best, OVERALL, _AUC), fraction)
        sentences = [
            f"{name} reached a balanced accuracy of {_percentage(found)} and a mean AUC of {auc} "
            f"on {images}.",
            f"It called rightly {listed(rightly)}.",
        ]
        if not found["ci_low"] > chance:
            sentences.append(f"That is not clearly better than guessing, which gives {percent(chance)}%.")
        if self.arms[best].role == "nested":
            sentences.append("It chose its settings inside each training fold, so it is the one to quote.")
        elif sum(arm.role == "method" for arm in self.record.arms) > 1:
            sentences.append(
                "As the highest of several scores, it may be a little too high for new patients."
            )
        return sentences

    def _comparison(self) -> list[str]:
        """The verdict on the leading pair, then its details. The verdict is blank if there is no pair."""
        pair = self._leading_pair()
        if pair is None:
            return [""]
        accuracy, auc = (self._difference(*pair, metric) for metric in (_BALANCED, _AUC))
        first, second = map(self.names.in_sentence, pair)
        points = _with_unit(accuracy, " points", "difference")
        higher, lower = (percent(self._score(arm)) for arm in pair)
        scores = f"{self.names[pair[0]]} scored {higher}% and {second} {lower}%"
        if is_clear(accuracy):
            lead = f"{self.names[pair[0]]} did better than {second}, by {points} of balanced accuracy."
        elif not was_tested(accuracy):
            # Release 0.1.0 also gave no test to a gap that was the same in every resample.
            why = "" if self.record.format_version == 1 else ": a class has too few patients"
            return [f"The gap between {first} and {second} could not be tested{why}.", f"{scores}."]
        else:
            lead = f"No clear difference: {points} of balanced accuracy between {first} and {second}."
        sentences = [lead, f"{scores} ({_corrected(accuracy)})."]
        if was_tested(auc):
            ahead = first if auc["difference"] > 0 else second
            reading = f"{ahead} is clearly ahead" if is_clear(auc) else "there is no clear difference"
            amount = with_interval(auc, fraction, "difference")
            sentences.append(f"In mean AUC {reading}: {amount}, {_corrected(auc)}.")
        if looks_clear_but_is_not(accuracy) or looks_clear_but_is_not(auc):
            sentences += [
                "An interval excludes zero although its p is not below 0.05.",
                which_to_believe(tests_in(self.statistics.differences)),
            ]
        if accuracy["ci_low"] <= 0:
            sentences.append(
                "This does not show that they are equally good: any gap in the brackets is possible."
            )
        elif math.isnan(accuracy["ci_low"]):
            sentences.append("A tie on these patients does not show that they are equally good on others.")
        return sentences + self._other_pairs(pair)

    def _leading_pair(self) -> tuple[str, str] | None:
        """Of the pairs that were tested, the one of the most prominent arms, with the higher score first."""
        featured = self.findings.featured
        rest = sorted((arm for arm in self.arms if arm not in featured), key=self._score, reverse=True)
        rank = {arm: place for place, arm in enumerate(featured + rest)}
        if not self._pairs or len(self.present) < 2:
            return None
        leading = min(self._pairs, key=lambda pair: sorted(rank[arm] for arm in pair))
        first, second = sorted(leading, key=lambda arm: (-self._score(arm), rank[arm]))
        return first, second

    @cached_property
    def _pairs(self) -> dict[frozenset[str], dict[str, Difference]]:
        """Each tested pair's rows by metric. A nested arm is no rival of the arms that it chose among."""
        pairs: dict[frozenset[str], dict[str, Difference]] = {}
        for row in self.statistics.differences.to_dict("records"):
            one, other = self.arms[row["arm"]], self.arms[row["against"]]
            if one.family != other.family or "nested" not in (one.role, other.role):
                pairs.setdefault(frozenset((one.name, other.name)), {})[row["metric"]] = row
        return pairs

    def _difference(self, first: str, second: str, metric: str) -> Difference:
        row = self._pairs[frozenset((first, second))][metric]
        if row["arm"] == first:
            return row
        return {**row, "difference": -row["difference"], "ci_low": -row["ci_high"], "ci_high": -row["ci_low"]}

    def _other_pairs(self, pair: tuple[str, str]) -> list[str]:
        sentences = []
        others = [
            rows
            for arms, rows in self._pairs.items()
            if arms != set(pair) and any(map(was_tested, rows.values()))
        ]
        if others:
            clear = sum(any(map(is_clear, rows.values())) for rows in others)
            sentences.append(
                f"Of {counted(len(others), 'other pair')} tested, {clear or 'none'} differed clearly in "
                "either measure."
            )
        rivals = [arm for arm in self.findings.featured if arm not in pair]
        if rivals and self._score(rivals[0]) > self._score(pair[1]):
            sentences.append(
                f"{self.names[rivals[0]]} scored {percent(self._score(rivals[0]))}%, and was not tested "
                f"against {self.names.in_sentence(pair[0])}."
            )
        return sentences


def _with_unit(row: Mapping[str, float], unit: str, column: str = "value") -> str:
    """`1.4 points (-2.4 to 5.3)`."""
    amount, space, interval = with_interval(row, percent, column).partition(" ")
    return f"{amount}{unit}{space}{interval}"


def _percentage(row: Mapping[str, float]) -> str:
    return _with_unit(row, "%")


def _corrected(difference: Difference) -> str:
    shown = p_value(difference["p_holm"])
    return f"corrected p {shown.replace('<', '< ')}" if "<" in shown else f"corrected p = {shown}"
