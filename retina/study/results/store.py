"""The layout of a results folder: writing one, and reading it back without computing anything."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from retina._io import spreadsheet
from retina._io.files import write_text
from retina.errors import RetinaError
from retina.evaluation.outlines import outline_agreement
from retina.evaluation.subgroups import rare_as_other
from retina.study.results.analysis import (
    Conclusions,
    Statistics,
    analyse,
    one_of_each_sweep,
    rank_arms,
    subgroup_levels,
)
from retina.study.results.pictures import (
    AtomPicture,
    ErrorPicture,
    SavedAtoms,
    SavedError,
    save_atoms,
    save_errors,
)
from retina.study.results.privacy import rare_folds, without_rare_values
from retina.study.results.record import FORMAT_VERSION, FOUND_GRADABLE, SCREENING_LABEL, Arm, Record
from retina.study.results.summary import PrintedResults, summarise

RECORD_FILE, PREDICTIONS_FILE, IMAGES_FILE = "record.json", "predictions.csv", "images.csv"
CONTENTS_FILE = "statistics/contents.json"
STATISTICS_FILES = {table.name: f"statistics/{table.name}.csv" for table in fields(Statistics)} | {
    "metrics": "metrics.csv"
}
TABLE_FILES = (PREDICTIONS_FILE, IMAGES_FILE, *STATISTICS_FILES.values())
OVERLAPS_FILE, OUTLINES_FILE = "overlaps.csv", "outlines.csv"
"""Only an evaluation with masks has these two."""
_NAMES = (
    "kind",
    SCREENING_LABEL,
    "arm",
    "against",
    "class",
    "metric",
    "label",
    "predicted",
    "column",
    "subgroup",
    "fold",
    "path",
    "source",
)


class Contents(BaseModel):
    findings: Conclusions
    atoms: list[SavedAtoms]
    errors: list[SavedError]
    digests: dict[str, str]
    """Of each table, so that no report is drawn from one that was edited or cut short."""
    rare_values_withheld: bool = False
    """Not so in what release 0.1.0 wrote, which has to be cleaned when it is shared."""


@dataclass(frozen=True)
class Results:
    folder: Path
    record: Record
    images: pd.DataFrame
    statistics: Statistics
    contents: Contents
    overlaps: pd.DataFrame | None = None
    outlines: pd.DataFrame | None = None


def write_results(
    out: Path,
    predictions: pd.DataFrame,
    record: Record,
    images: pd.DataFrame,
    *,
    atoms: Sequence[AtomPicture] = (),
    errors: Sequence[ErrorPicture] = (),
    overlaps: pd.DataFrame | None = None,
) -> PrintedResults:
    """Compute every statistic and save it with the predictions. `images` has a row for each image scored."""
    images = _with_numbered_groups(images.reset_index(drop=True))
    fold_names = rare_folds(predictions, record, images)
    predictions = predictions.replace({"fold": fold_names})
    record = without_rare_values(record, images, fold_names)
    if record.analysis.subgroups is None:
        images = images.drop(columns="gradable", errors="ignore").rename(columns={FOUND_GRADABLE: "gradable"})
    levels = subgroup_levels(images, record)
    images = _images_to_keep(images, levels)
    predictions = _predictions_to_keep(predictions, record, images)
    (out / CONTENTS_FILE).parent.mkdir(parents=True, exist_ok=True)
    # The record is removed first and written last, so a folder that has one is whole.
    (out / RECORD_FILE).unlink(missing_ok=True)
    spreadsheet.write_csv(out / PREDICTIONS_FILE, predictions)
    spreadsheet.write_csv(out / IMAGES_FILE, images)

    statistics, findings = analyse(predictions, record, images, levels)
    for name, file in STATISTICS_FILES.items():
        table = getattr(statistics, name)
        exact = name in ("metrics", "differences", "against_blind")
        # A rounded threshold would fall on the other side of the probability that it came from.
        decimals = {column: 6 for column in table if column != "threshold"}
        spreadsheet.write_csv(out / file, table if exact else table.round(decimals))
    outlines = _write_outlines(out, overlaps, images, record)
    saved_atoms = save_atoms(out, atoms, one_of_each_sweep(_fitted_arms(predictions, record)))
    seal(out, record, findings, saved_atoms, save_errors(out, errors))
    return summarise(record, statistics, findings, outlines)


def seal(
    folder: Path, record: Record, findings: Conclusions, atoms: list[SavedAtoms], errors: list[SavedError]
) -> None:
    """Finish a folder whose tables are written and hold no rare value."""
    optional = [name for name in (OVERLAPS_FILE, OUTLINES_FILE) if (folder / name).exists()]
    digests = {name: _digest(folder / name) for name in (*TABLE_FILES, *optional)}
    contents = Contents(
        findings=findings, atoms=atoms, errors=errors, digests=digests, rare_values_withheld=True
    )
    write_text(folder / CONTENTS_FILE, contents.model_dump_json(indent=1) + "\n")
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=1) + "\n")


def read_results(folder: Path) -> Results:
    if not (folder / RECORD_FILE).is_file():
        raise RetinaError(
            f"{folder} holds no finished study: it has no {RECORD_FILE}. Give the --out folder of "
            "`retina run` or `retina evaluate`; if that command was interrupted, run it again first."
        )
    file = folder / RECORD_FILE
    try:
        saved = json.loads(file.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise RetinaError(f"{file} was written by a newer version of retina. Upgrade retina to read it.")
        record = Record.model_validate(saved)
        contents = Contents.model_validate_json((file := folder / CONTENTS_FILE).read_bytes())
        optional = [name for name in (OVERLAPS_FILE, OUTLINES_FILE) if name in contents.digests]
        for name in (*TABLE_FILES, *optional):
            if _digest(file := folder / name) != contents.digests[name]:
                raise ValueError("the digest differs")
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise RetinaError(
            f"{file} is missing, damaged or was saved again by another program. Restore it, or repeat the "
            "command that made these results."
        ) from error
    images = read_table(folder / IMAGES_FILE)
    tables = {name: read_table(folder / path) for name, path in STATISTICS_FILES.items()}
    return Results(
        folder,
        record,
        images,
        Statistics(**tables),
        contents,
        *(read_table(folder / name) for name in optional),
    )


def read_table(file: Path) -> pd.DataFrame:
    return spreadsheet.read_csv(file, _NAMES)


def worst_errors(predictions: pd.DataFrame, record: Record, count: int = 12) -> pd.DataFrame:
    """The best arm's most confident mistakes, taking each kind of confusion in turn."""
    best = _fitted_arms(predictions, record)[0]
    wrong = predictions[
        (predictions["arm"] == best.name) & (predictions["label"] != predictions["predicted"])
    ]
    probabilities = wrong[[f"p_{name}" for name in record.classes]].to_numpy(float)
    confidence = probabilities[
        np.arange(len(wrong)), pd.Index(record.classes).get_indexer(wrong["predicted"])
    ]
    wrong = wrong.iloc[np.argsort(-confidence, kind="stable")].drop_duplicates("path")
    turn = wrong.groupby(["label", "predicted"]).cumcount().to_numpy()
    return wrong.iloc[np.argsort(turn, kind="stable")[:count]]


def _write_outlines(
    out: Path, overlaps: pd.DataFrame | None, images: pd.DataFrame, record: Record
) -> pd.DataFrame | None:
    if overlaps is None:
        for name in (OVERLAPS_FILE, OUTLINES_FILE):
            (out / name).unlink(missing_ok=True)
        return None
    overlaps = overlaps.merge(images[["path", "group"]], on="path")
    outlines = outline_agreement(overlaps, record.analysis.resamples, record.seed)
    spreadsheet.write_csv(out / OVERLAPS_FILE, overlaps)
    spreadsheet.write_csv(out / OUTLINES_FILE, outlines)
    return outlines


def _fitted_arms(predictions: pd.DataFrame, record: Record) -> list[Arm]:
    """Best first, without the nested arms, which have no model of their own to draw."""
    return [arm for arm in rank_arms(predictions, record) if arm.role != "nested"]


def _digest(file: Path) -> str:
    """The same whatever line endings a checkout has given the file."""
    return hashlib.sha256(b"\n".join(file.read_bytes().splitlines())).hexdigest()


def _with_numbered_groups(images: pd.DataFrame) -> pd.DataFrame:
    """Numbered, because a patient's id may be a hospital number."""
    if "group" not in images:
        patient = images.get("patient", pd.Series("", images.index))
        images = images.assign(group=("patient " + patient).where(patient != "", "image " + images["path"]))
    return images.assign(group=pd.factorize(images["group"], sort=True)[0])


def _images_to_keep(images: pd.DataFrame, levels: dict[str, pd.Series]) -> pd.DataFrame:
    """Only what the statistics use: a manifest may hold details that must not be shared."""
    kept = images.filter(["path", "label", "group", "sha256"])
    if "source" in images:
        kept = kept.assign(source=rare_as_other("source", images["source"], images["group"]))
    return kept.assign(**{name: level for name, level in levels.items() if name not in kept})


def _predictions_to_keep(predictions: pd.DataFrame, record: Record, images: pd.DataFrame) -> pd.DataFrame:
    scores = [f"p_{name}" for name in record.classes]
    as_screened = predictions.filter([SCREENING_LABEL]).reset_index(drop=True)
    predictions = predictions[["arm", "repeat", "fold", "path", "label", "predicted", *scores]]
    repeats = predictions["repeat"].nunique()
    holds = {
        "names the arms of the record": set(predictions["arm"]) == {arm.name for arm in record.arms},
        "uses the classes of the record": predictions[["label", "predicted"]]
        .isin(record.classes)
        .all(axis=None),
        "has finite probabilities": np.isfinite(predictions[scores].to_numpy(float)).all(),
        "scores each image once in each arm and repeat": (
            len(predictions) == len(record.arms) * repeats * len(images)
            and set(predictions["path"]) == set(images["path"])
            and not predictions.duplicated(["arm", "repeat", "path"]).any()
        ),
    }
    if broken := [rule for rule, held in holds.items() if not held]:
        raise ValueError(f"Expected a table of predictions that {' and '.join(broken)}.")
    # Statistics come from the probabilities as saved, so that anyone can recompute them. Significant
    # digits, unlike decimals, keep very small probabilities in order.
    rounded = predictions[scores].map(lambda probability: float(f"{probability:.8g}"))
    return (
        predictions.drop(columns=scores)
        .reset_index(drop=True)
        .join([rounded.reset_index(drop=True), as_screened])
    )
