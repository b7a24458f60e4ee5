"""From a study's checkpoints to its results folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from retina._parallel.workers import Workers
from retina.data.folds import Fold
from retina.model.cache import Image
from retina.model.methods import method_for
from retina.study.config.arms import ArmSpec
from retina.study.folder import StudyFolder
from retina.study.illustrations import draw_atoms, draw_error
from retina.study.jobs import Job, run_all
from retina.study.results.predictions import prediction_rows
from retina.study.results.record import Arm, Record
from retina.study.results.store import worst_errors, write_results
from retina.study.results.summary import PrintedResults


@dataclass(frozen=True)
class Outcome:
    """An arm as it is reported, with the job that answers for it in each fold."""

    arm: Arm
    jobs: list[Job]


def arm_outcome(arm: ArmSpec, jobs: list[Job], folds: Sequence[Fold], folder: StudyFolder) -> Outcome:
    sets: Sequence[Any] = getattr(arm.settings, "sets", ())
    sizes = {part.vocabulary.atoms for part in sets if part.vocabulary.vocabulary != "haar"}
    chosen = [folder.checkpoints.read(job)["chosen"] for job in jobs]
    described = Arm(
        name=arm.name,
        family=arm.family,
        swept=arm.swept,
        role="blind" if arm.settings.method == "blind" else "method",
        dictionary_size=sizes.pop() if len(sizes) == 1 else None,
        description=method_for(arm.settings).describe(),
        settings=arm.settings.model_dump(mode="json"),
        chosen=[
            {"repeat": fold.repeat, "fold": fold.name} | values
            for fold, values in zip(folds, chosen, strict=True)
            if values
        ],
    )
    return Outcome(described, jobs)


def nested_outcome(
    name: str, winners: list[ArmSpec], planned: dict[str, list[Job]], folds: Sequence[Fold]
) -> Outcome:
    described = Arm(
        name=name,
        family=winners[0].family,
        role="nested",
        description="For the nested estimate, each fold used the swept setting with the lowest "
        "class-balanced log loss in cross-validation within its training set.",
        chosen=[
            {"repeat": fold.repeat, "fold": fold.name} | arm.swept
            for fold, arm in zip(folds, winners, strict=True)
        ],
    )
    return Outcome(described, [planned[arm.name][at] for at, arm in enumerate(winners)])


def write_study(
    folder: StudyFolder,
    record: Record,
    outcomes: list[Outcome],
    rows: pd.DataFrame,
    folds: Sequence[Fold],
    tested: pd.DataFrame,
    workers: Workers,
) -> PrintedResults:
    tables, job_of = [], {}
    for outcome in outcomes:
        for fold, job in zip(folds, outcome.jobs, strict=True):
            test = rows.iloc[fold.test]
            probabilities = folder.checkpoints.probabilities(job, test["sha256"])
            tables.append(
                prediction_rows(outcome.arm.name, fold.repeat, fold.name, test, probabilities, record.classes)
            )
            job_of[outcome.arm.name, fold.repeat, fold.name] = job
    predictions = pd.concat(tables, ignore_index=True)

    hashes = dict(zip(tested["path"], tested["sha256"], strict=True))
    mistakes = [
        (place, row, job_of[row["arm"], row["repeat"], row["fold"]], Image(hashes[row["path"]]))
        for place, row in enumerate(worst_errors(predictions, record).to_dict("records"))
    ]
    drawn = run_all(
        workers, "Tracing the worst errors", partial(draw_error, folder.cache, folder.checkpoints), mistakes
    )
    errors = [picture for _, picture in sorted(drawn, key=lambda pair: pair[0][0])]
    first_fits = [(one.arm.name, one.jobs[0]) for one in outcomes if one.arm.role == "method"]
    mosaics = {
        task[0]: found
        for task, found in run_all(
            workers, "Drawing atoms", partial(draw_atoms, folder.checkpoints), first_fits
        )
    }
    atoms = [picture for name, _ in first_fits if (picture := mosaics[name])]
    return write_results(folder.path, predictions, record, tested, atoms=atoms, errors=errors)
