"""A study from config to results: every arm on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retina.data.folds import Fold
from retina.data.listing import counted
from retina.data.manifest import column_name
from retina.errors import RetinaError
from retina.model.methods import method_for
from retina.workflows.arms import ArmSpec
from retina.workflows.cache import Image
from retina.workflows.cohort import Cohort, list_images, load_cohort
from retina.workflows.config import Config
from retina.workflows.config_text import nearest
from retina.workflows.fitting import Stopwatch, run_jobs
from retina.workflows.illustrations import draw_atoms, draw_error
from retina.workflows.jobs import Job, plan_jobs, run_all
from retina.workflows.nested import Selection, nested_families
from retina.workflows.predictions import prediction_rows
from retina.workflows.progress import say
from retina.workflows.protocols import make_folds
from retina.workflows.record import Analysis, Arm, Protocol, Record, installed_versions
from retina.workflows.results import worst_errors, write_results
from retina.workflows.saved_dictionaries import cache_saved, refuse_seen, resolve_saved
from retina.workflows.study_folder import StudyFolder
from retina.workflows.summary import Summary
from retina.workflows.workers import Workers

_LIBRARIES = {"dinov2": ("torch", "transformers"), "resnet18": ("torch", "timm")}


@dataclass(frozen=True)
class _Outcome:
    """An arm as it is reported, with the job that answers for it in each fold."""

    arm: Arm
    jobs: list[Job]


def run_study(
    config: Config,
    out: Path,
    data_dir: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Write the predictions and statistics to `out`, carrying on from whatever an earlier run left there."""
    config, saved = resolve_saved(config)
    for arm in config.arms:
        method_for(arm.settings).check_available()
    listed = list_images(config, data_dir)
    analysis = _checked_analysis(config, listed.rows)
    folder, timed = StudyFolder(Path(out), config.resolved(), config.study.field_size), Stopwatch()

    with folder.working(), Workers(jobs, scheduler) as workers:
        with timed("reading"):
            cohort = load_cohort(config, listed, folder.cache, workers)
        rows, folds = cohort.rows, make_folds(cohort, config.study)
        tested = rows.iloc[np.unique(np.concatenate([fold.test for fold in folds]))]
        refuse_seen(saved.values(), list(tested["sha256"]))
        planned = _plan(config, cohort, folds)
        folder.claim(rows, [job.key for job in planned[config.arms[0].name]])
        say(
            f"{counted(len(tested), 'image')} to test, {counted(len(config.arms), 'arm')}, {counted(len(folds), 'fold')}."
        )
        notes = _fold_notes(folds, len(rows) - len(tested))
        for note in notes:
            say(note)

        sweeps = nested_families(config)
        selections = {
            name: [
                Selection([planned[arm.name][at] for arm in arms], rows.iloc[fold.train])
                for at, fold in enumerate(folds)
            ]
            for name, arms in sweeps.items()
        }
        everything = [job for by_fold in planned.values() for job in by_fold]
        everything += [
            job for by_fold in selections.values() for selection in by_fold for job in selection.jobs
        ]
        cache_saved(saved, everything, folder.cache)
        run_jobs(everything, folder.cache, folder.checkpoints, workers, timed)

        outcomes = [_outcome(arm, planned[arm.name], folds, folder) for arm in config.arms]
        for name, arms in sweeps.items():
            winners = [arms[selection.winner(folder.checkpoints)] for selection in selections[name]]
            outcomes.append(_nested_outcome(name, winners, planned, folds))
        libraries = {name for arm in config.arms for name in _LIBRARIES.get(arm.settings.method, ())}
        record = Record(
            title=config.title,
            classes=list(cohort.classes),
            protocol=Protocol(
                kind=config.study.protocol,
                folds=len(folds) // config.study.repeats,
                repeats=config.study.repeats,
            ),
            arms=[outcome.arm for outcome in outcomes],
            seed=config.study.seed,
            analysis=analysis,
            config=config.resolved(),
            versions=installed_versions(*sorted(libraries)),
            excluded=cohort.excluded,
            synthetic=cohort.synthetic,
            model_labelled=cohort.model_labelled,
            notes=[*config.study.notes, *cohort.notes, *notes],
            seconds=timed.seconds,
        )
        return _write(folder, record, outcomes, rows, folds, tested, workers)


def _checked_analysis(config: Config, rows: pd.DataFrame) -> Analysis:
    """The [statistics] table, checked now so that a slip in it does not surface after hours of work."""
    analysis, names = config.statistics, [*(arm.name for arm in config.arms), *nested_families(config)]
    if analysis.reference is not None and analysis.reference not in names:
        raise RetinaError(
            f"{config.path}: the reference '{analysis.reference}' is not an arm. "
            f"Did you mean '{nearest(analysis.reference, names)}'?"
        )
    if analysis.subgroups is None:
        return analysis
    subgroups = [column_name(heading) for heading in analysis.subgroups]
    if absent := [name for name in subgroups if name not in rows]:
        raise RetinaError(
            f"{config.path}: the manifest has no column '{absent[0]}' to make subgroups by. "
            f"Did you mean '{nearest(absent[0], list(rows))}'?"
        )
    return analysis.model_copy(update={"subgroups": subgroups})


def _plan(config: Config, cohort: Cohort, folds: Sequence[Fold]) -> dict[str, list[Job]]:
    """Each arm's job in each fold."""
    rows, study, settings = cohort.rows, config.study, [arm.settings for arm in config.arms]
    by_fold = []
    for fold in folds:
        train = rows.iloc[fold.train]
        if absent := set(cohort.classes) - set(train["label"]):
            raise RetinaError(
                f"Fold {fold.name} has no '{min(absent)}' image left to train on. Add images of that class from "
                "more patients, or leave it out with `where`."
            )
        by_fold.append(
            plan_jobs(settings, train, rows.iloc[fold.test], cohort.classes, study.seed, study.field_size)
        )
    return {arm.name: [jobs[at] for jobs in by_fold] for at, arm in enumerate(config.arms)}


def _fold_notes(folds: Sequence[Fold], untested: int) -> list[str]:
    notes = list(dict.fromkeys(fold.note for fold in folds if fold.note))
    if untested:
        notes.append(
            f"Used for training only: {counted(untested, 'further image')}, each left out of any fold that "
            "tests the same patient or a copy of it."
        )
    return notes


def _outcome(arm: ArmSpec, jobs: list[Job], folds: Sequence[Fold], folder: StudyFolder) -> _Outcome:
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
    return _Outcome(described, jobs)


def _nested_outcome(
    name: str, winners: list[ArmSpec], planned: dict[str, list[Job]], folds: Sequence[Fold]
) -> _Outcome:
    described = Arm(
        name=name,
        family=winners[0].family,
        role="nested",
        description="For the nested estimate, each fold used the swept setting with the lowest class-balanced "
        "log loss in cross-validation within its training set.",
        chosen=[
            {"repeat": fold.repeat, "fold": fold.name} | arm.swept
            for fold, arm in zip(folds, winners, strict=True)
        ],
    )
    return _Outcome(described, [planned[arm.name][at] for at, arm in enumerate(winners)])


def _write(
    folder: StudyFolder,
    record: Record,
    outcomes: list[_Outcome],
    rows: pd.DataFrame,
    folds: Sequence[Fold],
    tested: pd.DataFrame,
    workers: Workers,
) -> Summary:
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
