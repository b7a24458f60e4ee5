"""From a study's checkpoints to its results folder."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from retina._parallel.workers import Workers
from retina.data.folds import Fold
from retina.model.method import Predictor
from retina.model.methods import method_for
from retina.model.training.cache import Image
from retina.model.training.fits import Fit
from retina.study.config.arms import ArmSpec
from retina.study.folder import StudyFolder
from retina.study.results.pictures import AtomPicture, ErrorPicture
from retina.study.results.predictions import error_picture, prediction_rows
from retina.study.results.record import Arm, Record
from retina.study.results.store import worst_errors, write_results
from retina.study.results.summary import PrintedResults


class FittedArm(NamedTuple):
    """An arm as it is reported, with the fit that answers for it in each fold."""

    arm: Arm
    fits: list[Fit]


def fitted_arm(arm: ArmSpec, fits: list[Fit], folds: Sequence[Fold], folder: StudyFolder) -> FittedArm:
    method = method_for(arm.settings)
    chosen = [folder.checkpoints.read(fit)["chosen"] for fit in fits]
    described = Arm(
        name=arm.name,
        family=arm.family,
        swept=arm.swept,
        role="blind" if method.is_blind else "method",
        dictionary_size=method.dictionary_size,
        description=method.describe(),
        settings=arm.settings.model_dump(mode="json"),
        chosen=_by_fold(folds, chosen),
    )
    return FittedArm(described, fits)


def nested_arm(
    name: str, winners: list[ArmSpec], planned: dict[str, list[Fit]], folds: Sequence[Fold]
) -> FittedArm:
    described = Arm(
        name=name,
        family=winners[0].family,
        role="nested",
        description="For the nested estimate, each fold used the swept setting with the lowest "
        "class-balanced log loss in cross-validation within its training set.",
        chosen=_by_fold(folds, [arm.swept for arm in winners]),
    )
    return FittedArm(described, [planned[arm.name][at] for at, arm in enumerate(winners)])


def write_study(
    folder: StudyFolder,
    record: Record,
    arms: list[FittedArm],
    rows: pd.DataFrame,
    folds: Sequence[Fold],
    tested: pd.DataFrame,
    workers: Workers,
) -> PrintedResults:
    tables, fit_of = [], {}
    for fitted in arms:
        for fold, fit in zip(folds, fitted.fits, strict=True):
            test = rows.iloc[fold.test]
            probabilities = folder.checkpoints.probabilities(fit, test["sha256"])
            tables.append(
                prediction_rows(fitted.arm.name, fold.repeat, fold.name, test, probabilities, record.classes)
            )
            fit_of[fitted.arm.name, fold.repeat, fold.name] = fit
    predictions = pd.concat(tables, ignore_index=True)

    hashes = dict(zip(tested["path"], tested["sha256"], strict=True))
    mistakes = [
        (row, fit_of[row["arm"], row["repeat"], row["fold"]], Image(hashes[row["path"]]))
        for row in worst_errors(predictions, record).to_dict("records")
    ]
    errors = workers.run_all("Tracing the worst errors", partial(_draw_error, folder), mistakes)
    first_fits = [(one.arm.name, one.fits[0]) for one in arms if one.arm.role == "method"]
    atoms = filter(None, workers.run_all("Drawing atoms", partial(_draw_atoms, folder), first_fits))
    return write_results(folder.path, predictions, record, tested, atoms=list(atoms), errors=errors)


def _by_fold(folds: Sequence[Fold], chosen: list[dict[str, Any]]) -> list[dict[str, Any]]:
    pairs = zip(folds, chosen, strict=True)
    return [{"repeat": fold.repeat, "fold": fold.name} | values for fold, values in pairs if values]


def _draw_atoms(folder: StudyFolder, task: tuple[str, Fit]) -> AtomPicture | None:
    arm, fit = task
    predictor = _predictor(folder, fit)
    tiles = predictor.atom_pictures() if predictor else None
    return None if tiles is None else AtomPicture(arm, tiles)


def _draw_error(folder: StudyFolder, task: tuple[Any, Fit, Image]) -> ErrorPicture:
    row, fit, image = task
    predictor, field = _predictor(folder, fit), folder.cache.field(image)
    return error_picture(row, field, predictor.assess(field).evidence if predictor else ())


def _predictor(folder: StudyFolder, fit: Fit) -> Predictor | None:
    state = folder.checkpoints.read(fit)["state"]
    return None if state is None else method_for(fit.settings).restore(state, fit.classes)
