"""Keeping what could point to one patient out of a study's record, since results get shared."""

import re
from collections import Counter
from typing import Any

import pandas as pd

from retina.data.columns import kept_as, value_key
from retina.data.labels import means_not_graded
from retina.evaluation.subgroups import FEWEST_PATIENTS, RARE, common_values
from retina.study.results.record import MASKS_NOTE, WRITTEN_LABEL, Record

_WITHHELD = "(withheld)"
_LONGEST_CODE = 2  # characters of a grade or a fold, such as 9 or CG, which describe nobody


def rare_folds(predictions: pd.DataFrame, record: Record, images: pd.DataFrame) -> dict[str, str]:
    """New names for the folds that are named after a rare value of the manifest."""
    if record.protocol.kind not in ("fixed-folds", "leave-one-source-out"):
        return {}
    folds = predictions["fold"].astype(str)
    common = common_values(folds, predictions["path"].map(images.set_index("path")["group"]))
    rare = [name for name in folds.unique() if name not in common and len(name) > _LONGEST_CODE]
    return {name: f"(small fold {number})" for number, name in enumerate(rare, 1)}


def without_rare_values(record: Record, images: pd.DataFrame, fold_names: dict[str, str]) -> Record:
    """A value stays only if `images` shows that it is common, or if it is a class or a mere code."""
    record = record.model_copy(deep=True)
    for row in record.excluded:
        if row.label not in record.classes:
            row.label = RARE
    for part in record.config.get("data", []):
        _withhold_from_data(part, record.classes, images)
    if "model" in record.config:
        _withhold_training_sources(record)
    for tuned in (tuned for arm in record.arms for tuned in arm.chosen if "fold" in tuned):
        tuned["fold"] = fold_names.get(tuned["fold"], tuned["fold"])
    for old, new in fold_names.items():
        record.notes = [note.replace(f"'{old}'", new) for note in record.notes]
    return record


def _withhold_training_sources(record: Record) -> None:
    """A model counts each source's images and not its patients, so each patient is taken to have two."""
    training = record.config["model"]["training"]
    pooled: dict[str, Counter[str]] = {}
    for source, counts in training["counts"].items():
        is_rare = source and sum(counts.values()) < 2 * FEWEST_PATIENTS
        pooled.setdefault(RARE if is_rare else source, Counter()).update(counts)
        if is_rare:
            in_a_list = re.compile(rf"(from |, ){re.escape(source)}(?=[,.])")
            record.notes[0] = in_a_list.sub(rf"\1{RARE}", record.notes[0])
            record.cautions = [in_a_list.sub(rf"\1{RARE}", caution) for caution in record.cautions]
    training["counts"] = {source: dict(counts) for source, counts in pooled.items()}


def without_paths(record: Record) -> Record:
    record = record.model_copy(deep=True)
    for number, row in enumerate((row for row in record.excluded if row.path), 1):
        row.path = f"left-out-{number}"
    # The note that counts faulty masks goes on to name them.
    record.notes = [
        note.partition(". ")[0].rstrip(".") + "." if note.startswith(MASKS_NOTE) else note
        for note in record.notes
    ]
    return record


def _withhold_from_data(part: dict[str, Any], classes: list[str], images: pd.DataFrame) -> None:
    def common_in(column: str) -> set[str]:
        if column not in images:
            return set()
        return common_values(images[column].astype(str).map(value_key), images["group"])

    usual_labels = common_in(WRITTEN_LABEL) | set(map(value_key, classes))

    def label(text: str) -> str:
        harmless = value_key(text) in usual_labels or means_not_graded(text) or len(text) <= _LONGEST_CODE
        return text if harmless else _WITHHELD

    if "labels" in part:
        part["labels"] = {label(written): label(name) for written, name in part["labels"].items()}
    if "leave_out" in part:
        part["leave_out"] = [label(text) for text in part["leave_out"]]
    for heading, values in part.get("where", {}).items():
        common = usual_labels if kept_as(heading) == "label" else common_in(kept_as(heading))
        part["where"][heading] = [text if value_key(text) in common else _WITHHELD for text in values]
