"""The layout of a results folder: writing one, and reading it back without computing anything."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from retina import spreadsheet
from retina.errors import RetinaError
from retina.files import write_text
from retina.workflows.analysis import Findings, Statistics, analyse, rank_arms, subgroup_columns
from retina.workflows.pictures import (
    AtomPicture,
    ErrorPicture,
    SavedAtoms,
    SavedError,
    mosaic_file,
    save_atoms,
    save_errors,
)
from retina.workflows.record import FORMAT_VERSION, Record
from retina.workflows.summary import Summary, summarise

RECORD_FILE, PREDICTIONS_FILE, IMAGES_FILE = "record.json", "predictions.csv", "images.csv"
CONTENTS_FILE = "statistics/contents.json"
STATISTICS_FILES = {table.name: f"statistics/{table.name}.csv" for table in fields(Statistics)} | {
    "metrics": "metrics.csv"
}
_TEXT_COLUMNS = {"arm", "against", "class", "metric", "label", "column", "subgroup", "fold", "path", "group"}


class Contents(BaseModel):
    findings: Findings
    atoms: list[SavedAtoms]
    errors: list[SavedError]


@dataclass(frozen=True)
class Results:
    folder: Path
    record: Record
    images: pd.DataFrame
    statistics: Statistics
    contents: Contents


def write_results(
    out: Path,
    predictions: pd.DataFrame,
    record: Record,
    images: pd.DataFrame,
    *,
    atoms: Sequence[AtomPicture] = (),
    errors: Sequence[ErrorPicture] = (),
) -> Summary:
    """Compute every statistic and save it with the predictions. `images` has a row for each image scored."""
    images = _images_to_keep(images, record)
    predictions = _predictions_to_keep(predictions, record, images)
    (out / CONTENTS_FILE).parent.mkdir(parents=True, exist_ok=True)
    # The record goes first and comes back last, so a folder that has one is whole.
    (out / RECORD_FILE).unlink(missing_ok=True)
    spreadsheet.write_csv(out / PREDICTIONS_FILE, predictions)
    spreadsheet.write_csv(out / IMAGES_FILE, images)

    statistics, findings = analyse(predictions, record, images)
    for name, file in STATISTICS_FILES.items():
        table = getattr(statistics, name)
        exact = name in ("metrics", "differences", "against_blind")
        spreadsheet.write_csv(out / file, table if exact else table.round(6))
    contents = Contents(
        findings=findings, atoms=save_atoms(out, atoms, findings.featured), errors=save_errors(out, errors)
    )
    write_text(out / CONTENTS_FILE, contents.model_dump_json(indent=1) + "\n")
    write_text(out / RECORD_FILE, record.model_dump_json(indent=1) + "\n")
    return summarise(record, statistics.metrics, findings)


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
        images = _read_table(file := folder / IMAGES_FILE, "path", "label", "group")
        tables = {}
        for name, relative in STATISTICS_FILES.items():
            tables[name] = _read_table(
                file := folder / relative, "arm", predicted_is_text=name == "confusion"
            )
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise RetinaError(
            f"{file} is missing, damaged or was saved again by another program. Restore it, or repeat the "
            "command that made these results."
        ) from error
    return Results(folder, record, images, Statistics(**tables), contents)


def shareable_files(results: Results) -> list[Path]:
    """Every file that a report is drawn from but the photographs, with the record last."""
    names = [PREDICTIONS_FILE, IMAGES_FILE, CONTENTS_FILE, *STATISTICS_FILES.values(), RECORD_FILE]
    mosaics = [mosaic_file(results.folder, index) for index in range(len(results.contents.atoms))]
    return [*mosaics, *(results.folder / name for name in names)]


def worst_errors(predictions: pd.DataFrame, record: Record, count: int = 12) -> pd.DataFrame:
    """The best arm's most confident mistakes, taking each kind of confusion in turn."""
    # A nested arm has no model of its own to draw evidence from.
    best = min(rank_arms(predictions, record), key=lambda arm: arm.role == "nested")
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


def _read_table(file: Path, *needed: str, predicted_is_text: bool = False) -> pd.DataFrame:
    table = spreadsheet.read_csv(file, text=_TEXT_COLUMNS | ({"predicted"} if predicted_is_text else set()))
    if missing := set(needed) - set(table.columns):
        raise ValueError(f"no column {missing}")
    return table


def _images_to_keep(images: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Only the columns that the statistics use: a manifest may hold details that must not be shared."""
    images = images.reset_index(drop=True)
    if "group" not in images:
        patient = images.get("patient", pd.Series("", images.index))
        images = images.assign(group=("patient " + patient).where(patient != "", "image " + images["path"]))
    if unknown := [name for name in record.analysis.subgroups or () if name not in images]:
        raise RetinaError(
            f"The manifest has no column {unknown[0]!r} to make subgroups by. Correct `subgroups`."
        )
    wanted = dict.fromkeys(["path", "label", "group", "sha256", "source", *subgroup_columns(images, record)])
    # Groups are numbered, because a patient's id may be a hospital number.
    numbered = images.assign(group=pd.factorize(images["group"], sort=True)[0])
    return numbered[[name for name in wanted if name in images]]


def _predictions_to_keep(predictions: pd.DataFrame, record: Record, images: pd.DataFrame) -> pd.DataFrame:
    scores = [f"p_{name}" for name in record.classes]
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
    return predictions.drop(columns=scores).reset_index(drop=True).join(rounded.reset_index(drop=True))
