"""A study from config to results: every arm on the same folds."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.columns import kept_as
from retina.data.folds import Fold
from retina.data.listing import counted
from retina.errors import RetinaError
from retina.model.methods import method_for
from retina.model.training.fits import Fit
from retina.study.borrowing import lend, ready_arms
from retina.study.cohort import Cohort, list_images, load_cohort
from retina.study.collect import fitted_arm, nested_arm, write_study
from retina.study.config.schema import Config
from retina.study.config.text import nearest
from retina.study.fitting import Stopwatch, run_fits
from retina.study.folder import StudyFolder
from retina.study.nested import Selection, nested_families
from retina.study.planning import plan_fits
from retina.study.protocols import make_folds
from retina.study.report.page import write_report
from retina.study.results.record import Analysis, Protocol, Record, installed_versions
from retina.study.results.summary import PrintedResults


def run_study(
    config: Config,
    out: Path,
    data_dir: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
) -> PrintedResults:
    """Write the predictions and statistics to `out`, carrying on from whatever an earlier run left there."""
    config, borrowed = ready_arms(config)
    study, listed = config.study, list_images(config, data_dir)
    analysis = _checked_analysis(config, listed.rows)
    folder, timed = StudyFolder(Path(out), config.resolved(), study.framing), Stopwatch()

    with folder.working(), Workers(jobs, scheduler) as workers:
        with timed("reading"):
            cohort = load_cohort(config, listed, folder.cache, workers)
        rows, folds = cohort.rows, make_folds(cohort, study)
        tested = rows.iloc[np.unique(np.concatenate([fold.test for fold in folds]))]
        lend(borrowed, folder.cache, cohort, tested.index)
        planned = _plan(config, cohort, folds)
        folder.claim(rows, [fit.key for fit in planned[config.arms[0].name]])
        say(f"Arms: {len(config.arms)}. Folds: {len(folds)}. Images to test: {len(tested):,}.")
        notes = _fold_notes(folds, len(rows) - len(tested))
        for note in notes:
            say(note)

        sweeps, fits = nested_families(config), [fit for by_fold in planned.values() for fit in by_fold]
        selections = defaultdict(list)
        for (name, arms), (at, fold) in product(sweeps.items(), enumerate(folds)):
            selections[name].append(Selection([planned[arm.name][at] for arm in arms], rows.iloc[fold.train]))
            fits += selections[name][-1].fits
        run_fits(fits, folder.cache, folder.checkpoints, workers, timed)

        fitted = [fitted_arm(arm, planned[arm.name], folds, folder) for arm in config.arms]
        for name, arms in sweeps.items():
            winners = [arms[selection.winner(folder.checkpoints)] for selection in selections[name]]
            fitted.append(nested_arm(name, winners, planned, folds))
        libraries = {name for arm in config.arms for name in method_for(arm.settings).libraries}
        record = Record(
            title=config.title,
            classes=list(cohort.classes),
            protocol=Protocol(kind=study.protocol, folds=len(folds) // study.repeats, repeats=study.repeats),
            arms=[each.arm for each in fitted],
            seed=study.seed,
            analysis=analysis,
            config=config.resolved(),
            versions=installed_versions(*sorted(libraries)),
            excluded=cohort.excluded,
            training_only=rows["label"].drop(tested.index).value_counts().sort_index().to_dict(),
            synthetic=cohort.synthetic,
            model_labelled=cohort.model_labelled,
            cautions=_cautions(tested, study.protocol),
            notes=[*study.notes, *cohort.notes, *notes],
            seconds=timed.seconds,
        )
        printed = write_study(folder, record, fitted, rows, folds, tested, workers)
        if report:
            write_report(folder.path)
    return printed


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
    subgroups = [kept_as(heading) for heading in analysis.subgroups]
    if absent := [name for name in subgroups if name not in rows]:
        raise RetinaError(
            f"{config.path}: the manifest has no column '{absent[0]}' to make subgroups by. "
            f"Did you mean '{nearest(absent[0], list(rows))}'?"
        )
    return analysis.model_copy(update={"subgroups": subgroups})


def _plan(config: Config, cohort: Cohort, folds: Sequence[Fold]) -> dict[str, list[Fit]]:
    """Each arm's fit in each fold."""
    rows, study, settings = cohort.rows, config.study, [arm.settings for arm in config.arms]
    by_fold = []
    for fold in folds:
        train = rows.iloc[fold.train]
        if absent := set(cohort.classes) - set(train["label"]):
            raise RetinaError(
                f"Fold {fold.name} has no '{min(absent)}' image left to train on. "
                "Add images of that class from more patients, or leave it out with `where`."
            )
        by_fold.append(
            plan_fits(settings, train, rows.iloc[fold.test], cohort.classes, study.seed, study.framing)
        )
    return {arm.name: [fits[at] for fits in by_fold] for at, arm in enumerate(config.arms)}


def _cautions(tested: pd.DataFrame, protocol: str) -> list[str]:
    unknown = int((tested["patient"] == "").sum())
    if not unknown or protocol == "leave-one-source-out":  # A person's photographs share their source.
        return []
    return [
        f"The patient is unknown for {counted(unknown, 'image')}. If anyone has several photographs, they "
        "may have been both trained and tested on, which inflates these figures."
    ]


def _fold_notes(folds: Sequence[Fold], untested: int) -> list[str]:
    notes = list(dict.fromkeys(fold.note for fold in folds if fold.note))
    if untested:
        notes.append(
            f"Used for training only: {counted(untested, 'further image')}, each left out of any fold that "
            "tests the same patient or a copy of it."
        )
    return notes
