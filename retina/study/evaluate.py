"""A saved model tested on a labelled set that it has never seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.columns import value_key
from retina.data.graders.vote import MAJORITY
from retina.data.labels import how_to_leave_out, with_own_classes
from retina.data.listing import counted
from retina.data.patients.infer import spelling_notes
from retina.errors import RetinaError
from retina.evaluation.referrals import compare_referrals
from retina.imaging.eye import UNGRADABLE
from retina.imaging.quality import judge
from retina.model.assessment import Assessment
from retina.model.classes import normal_class, other_label
from retina.model.file import ModelFile
from retina.model.grading import grade
from retina.model.methods import method_for
from retina.model.store import Model
from retina.model.training.cache import Cache, Image
from retina.study.cohort import Cohort, Listed, list_manifest, read_images
from retina.study.config.schema import DataSettings
from retina.study.fitting import Stopwatch
from retina.study.folder import StudyFolder
from retina.study.outlines import compare_outlines
from retina.study.report.page import write_report
from retina.study.results.predictions import error_picture, prediction_rows
from retina.study.results.record import SCREENING_LABEL, Arm, Exclusion, Protocol, Record
from retina.study.results.store import worst_errors, write_results
from retina.study.results.summary import PrintedResults

_CONFIG_ONLY = ("training_only", "where")


def evaluate_model(
    manifest: Path,
    out: Path,
    model_file: ModelFile,
    data_dir: Path | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    leave_out: Sequence[str] = (),
    disagreement: str = MAJORITY,
    keep_ungradable: bool = False,
    keep_training: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
) -> PrintedResults:
    """Images that screening would refuse, and those the model was trained on, are left out and counted."""
    model = model_file.load()
    data, listed = list_for_model(manifest, data_dir, model, columns, labels, leave_out, disagreement)
    settings = {
        "model": {"digest": model.digest, "training": model.training.model_dump(exclude={"image_hashes"})},
        "data": [{key: value for key, value in data.recorded().items() if key not in _CONFIG_ONLY}],
        "keep_ungradable": keep_ungradable,
        "keep_training": keep_training,
    }
    folder, timed = StudyFolder(Path(out), settings, model.framing), Stopwatch()

    with folder.working(), Workers(jobs, scheduler) as workers:
        with timed("reading"):
            cohort = read_images(
                listed, folder.cache, workers, keep_ungradable=keep_ungradable, model=model_file
            )
        if not keep_training:
            cohort = without_training_images(cohort, model)
        if cohort.rows.empty:
            raise RetinaError(
                f"{manifest}: the model was {_learned_from(model)} these images, so testing on them would "
                "overstate it. Use other patients, or `retina run` to cross-validate; --keep-training scores "
                "them all the same."
            )
        rows = cohort.rows
        folder.claim(rows)
        if absent := [name for name in model.classes if name not in cohort.classes]:
            cohort.notes.append(
                f"This set has no {' or '.join(absent)}. An image given such a label counts as an error."
            )
        for note in cohort.notes:
            say(note)
        with timed("scoring"):
            distinct = list(dict.fromkeys(rows["sha256"]))
            graded = workers.run_all("Scoring", partial(_assess, model_file, folder.cache), distinct)
        found = {sha256: assessment for sha256, (assessment, _) in zip(distinct, graded, strict=True)}
        labels_given = {sha256: label for sha256, (_, label) in zip(distinct, graded, strict=True)}

        with timed("outlining"):
            judged = rows.assign(
                given_label=[labels_given[sha256] or found[sha256].label for sha256 in rows["sha256"]],
                both_lesions=[found[sha256].both_lesions for sha256 in rows["sha256"]],
            )
            overlaps, mask_notes = compare_outlines(judged, model.classes, workers)
        for note in mask_notes:
            say(note)

        name = "built-in" if model_file.is_built_in else model_file.path.stem
        probabilities = np.array([found[sha256].probabilities for sha256 in rows["sha256"]])
        predictions = prediction_rows(name, 0, "0", rows, probabilities, model.classes)
        predictions["predicted"] = [found[sha256].label for sha256 in rows["sha256"]]
        predictions[SCREENING_LABEL] = rows["sha256"].map(labels_given).to_numpy()
        screened = _as_screened(listed, cohort, predictions, None if keep_training else model)
        of_model: dict[str, object] = {"field_size": model.framing.size, "scaling": model.framing.scaling}
        if _is_adapted(model):
            of_model["adapted"] = True
        record = Record(
            title=f"{name} on {manifest.stem}",
            classes=list(model.classes),
            protocol=Protocol(kind="external"),
            arms=[
                Arm(
                    name=name,
                    description=_description(model),
                    settings=model.settings.model_dump(mode="json"),
                )
            ],
            config=settings | of_model,
            excluded=cohort.excluded,
            synthetic=cohort.synthetic,
            model_labelled=cohort.model_labelled,
            called_other=_called_other(predictions, model.classes),
            referrals=compare_referrals(screened, model.classes, model.held_out),
            cautions=_cautions(cohort, model) + _cautions_if_adapted(model),
            notes=[model.history(), *cohort.notes, *mask_notes],
            seconds=timed.seconds,
        )
        hashes = dict(zip(rows["path"], rows["sha256"], strict=True))
        errors = [
            error_picture(
                row, folder.cache.field(Image(hashes[row["path"]])), found[hashes[row["path"]]].evidence
            )
            for row in worst_errors(predictions, record).to_dict("records")
        ]
        printed = write_results(folder.path, predictions, record, rows, errors=errors, overlaps=overlaps)
        if report:
            write_report(folder.path)
    return printed


def list_for_model(
    manifest: Path,
    data_dir: Path | None,
    model: Model,
    columns: Mapping[str, str] | None,
    labels: Mapping[str, str] | None,
    leave_out: Sequence[str],
    disagreement: str,
) -> tuple[DataSettings, Listed]:
    """A manifest whose labels must all be the model's classes."""
    data = DataSettings(
        manifest=manifest.name,
        columns=dict(columns or {}),
        labels=with_own_classes(labels or {}, model.classes),
        leave_out=tuple(leave_out),
        disagreement=disagreement,
    )
    listed = list_manifest(manifest, data_dir, data)
    listed.notes.extend(spelling_notes(listed.rows["patient"]))
    _refuse_unknown_labels(manifest, listed.rows["label"], model.classes)
    return data, listed


def _refuse_unknown_labels(manifest: Path, labels: pd.Series, classes: Sequence[str]) -> None:
    unknown = sorted(set(labels) - {"", *classes})
    if not unknown:
        return
    # Only a misspelling is offered a class: "abnormal" is close to "normal", and a code could mean anything.
    misspelt = [
        f"{label}={name}"
        for label in unknown
        for name in get_close_matches(label.lower(), classes, n=1, cutoff=0.85)
        if label.isalpha() and label[:2].lower() == name[:2].lower()
    ]
    example = f'"{misspelt[0]}"' if misspelt else "VALUE=CLASS"
    raise RetinaError(
        f"{manifest}: the model knows only {', '.join(classes)}, but the manifest also has "
        f"{', '.join(map(repr, unknown[:20]))}. A label may mean 'cannot grade', or another disease. "
        f"{how_to_leave_out(unknown[:1])} If it is your name for one of the classes, add --label {example}."
    )


def _cautions(cohort: Cohort, model: Model) -> list[str]:
    if count := int(cohort.known_to(model).sum()):
        return [
            f"These figures are inflated: the model was {_learned_from(model)} {counted(count, 'image')} "
            "of this set, or on their patients."
        ]
    sources = {value_key(source) for source in cohort.rows["source"]} - {""}
    if shared := [source for source in model.training.counts if value_key(source) in sources]:
        return [
            f"This is not an external test: the model was also trained on images from {', '.join(shared)}. "
            "If it saw other photographs of these patients, the figures are inflated."
        ]
    if model.prints is None:
        return [
            "This model, from retina 0.1.0, knows its training files only by their bytes. If this set holds "
            "resized or re-saved copies of them, the figures are inflated. Train it again to rule that out."
        ]
    return []


def _description(model: Model) -> str:
    method, release = method_for(model.settings), model.training.version
    if release not in method.other_recipe_in:
        return method.describe()
    return f"It was trained with the recipe of retina {release}, which that release's manual describes."


def _is_adapted(model: Model) -> bool:
    return any(each.correction for each in model.adaptations)


def _cautions_if_adapted(model: Model) -> list[str]:
    if not _is_adapted(model):
        return []
    return [
        "This model was adapted to a clinic, and knows those photographs but no patient ids. If this set "
        "holds other photographs of those patients, the figures are inflated. List both sets together, with "
        "their patients, and such photographs are left out."
    ]


def _learned_from(model: Model) -> str:
    return "trained on or adapted to" if model.adaptations else "trained on"


def without_training_images(cohort: Cohort, model: Model) -> Cohort:
    """Fellow eyes and copies of a training image go with it."""
    rows, seen = cohort.rows, cohort.known_to(model)
    reason = f"The model was {_learned_from(model)} this image, or on another of this patient."
    left_out = [
        Exclusion(path=path, label=label, stage="seen in training", reason=reason)
        for path, label in zip(rows["path"][seen], rows["label"][seen], strict=True)
    ]
    return replace(cohort, rows=rows[~seen].reset_index(drop=True), excluded=cohort.excluded + left_out)


def _assess(model_file: ModelFile, cache: Cache, sha256: str) -> tuple[Assessment, str]:
    """With the label that a screening would give, which is blank for an image that it would refuse."""
    model, field = model_file.load(), cache.field(Image(sha256))
    verdict, assessment = grade(field, judge(field), model)
    return assessment or model.assess(field), verdict.label


def _as_screened(
    listed: Listed, cohort: Cohort, predictions: pd.DataFrame, model: Model | None
) -> pd.DataFrame:
    """The scored images and the refused ones, but none of a patient that `model` was trained on."""
    groups, pictures = zip(*cohort.pictures, strict=True)
    scored = set(cohort.rows["sha256"])
    is_refused = [each.status == UNGRADABLE and each.sha256 not in scored for each in pictures]
    refused = listed.rows.assign(group=groups, given="")[is_refused].drop_duplicates("file")
    if model:
        refused = refused[~replace(cohort, rows=refused).known_to(model)]
    columns = ["label", "given", "group", "visit", "eye"]
    parts = [cohort.rows.assign(given=predictions[SCREENING_LABEL]), refused]
    images = pd.concat([part.reindex(columns=columns, fill_value="") for part in parts], ignore_index=True)
    return images.join(predictions.filter(regex="^p_"))


def _called_other(predictions: pd.DataFrame, classes: Sequence[str]) -> dict[str, int] | None:
    if normal_class(classes) is None:
        return None
    truths = predictions["label"][predictions[SCREENING_LABEL] == other_label(classes)]
    return {name: int((truths == name).sum()) for name in classes}
