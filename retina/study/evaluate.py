"""A saved model tested on a labelled set that it has never seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.columns import value_key
from retina.data.labels import how_to_leave_out
from retina.data.listing import counted
from retina.data.patients.infer import spelling_notes
from retina.errors import RetinaError
from retina.model.assessment import Assessment
from retina.model.cache import Cache, Image
from retina.model.methods import method_for
from retina.model.store import BUILT_IN, SHORT_HASH, Model, load_model, read_model
from retina.study.cohort import Cohort, list_manifest, read_images
from retina.study.config.schema import DataSettings
from retina.study.fitting import Stopwatch
from retina.study.folder import StudyFolder
from retina.study.jobs import run_all
from retina.study.results.predictions import error_picture, prediction_rows
from retina.study.results.record import Arm, Exclusion, Protocol, Record
from retina.study.results.store import worst_errors, write_results
from retina.study.results.summary import PrintedResults

_CONFIG_ONLY = ("training_only", "where")


def evaluate_model(
    manifest: Path,
    out: Path,
    model_file: Path | None = None,
    data_dir: Path | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    leave_out: Sequence[str] = (),
    keep_ungradable: bool = False,
    keep_training: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> PrintedResults:
    """Images that screening would refuse, and those the model was trained on, are left out and counted."""
    model = load_model(model_file)
    renamed = {value_key(value) for value in labels or {}}
    labels = {name: name for name in model.classes if value_key(name) not in renamed} | dict(labels or {})
    data = DataSettings(
        manifest=manifest.name, columns=dict(columns or {}), labels=labels, leave_out=tuple(leave_out)
    )
    listed = list_manifest(manifest, data_dir, data)
    listed.notes.extend(spelling_notes(listed.rows["patient"]))
    _refuse_unknown_labels(manifest, listed.rows["label"], model.classes)
    settings = {
        "model": {"digest": model.digest, "training": model.training.model_dump(exclude={"image_hashes"})},
        "data": [{key: value for key, value in data.recorded().items() if key not in _CONFIG_ONLY}],
        "keep_ungradable": keep_ungradable,
        "keep_training": keep_training,
    }
    folder, timed = StudyFolder(Path(out), settings, model.field_size), Stopwatch()

    with folder.working(), Workers(jobs, scheduler) as workers:
        with timed("reading"):
            cohort = read_images(listed, folder.cache, workers, keep_ungradable=keep_ungradable)
        if not keep_training:
            cohort = _without_training_images(cohort, model, manifest)
        rows = cohort.rows
        folder.claim(rows)
        if absent := [name for name in model.classes if name not in cohort.classes]:
            cohort.notes.append(
                f"This set has no {' or '.join(absent)}. An image given such a label counts as an error."
            )
        for note in cohort.notes:
            say(note)
        with timed("scoring"):
            assessor = _Assessor(Path(model_file or BUILT_IN).read_bytes(), folder.cache)
            found = dict(run_all(workers, "Scoring", assessor, list(dict.fromkeys(rows["sha256"]))))

        name = "built-in" if model_file is None else Path(model_file).stem
        probabilities = np.array([found[sha256].probabilities for sha256 in rows["sha256"]])
        predictions = prediction_rows(name, 0, "0", rows, probabilities, model.classes)
        predictions["predicted"] = [found[sha256].label for sha256 in rows["sha256"]]
        method = method_for(model.settings)
        record = Record(
            title=f"{name} on {manifest.stem}",
            classes=list(model.classes),
            protocol=Protocol(kind="external"),
            arms=[
                Arm(name=name, description=method.describe(), settings=model.settings.model_dump(mode="json"))
            ],
            config=settings,
            excluded=cohort.excluded,
            synthetic=cohort.synthetic,
            model_labelled=cohort.model_labelled,
            cautions=_cautions(rows, model),
            notes=[model.training.sentence(), *cohort.notes],
            seconds=timed.seconds,
        )
        hashes = dict(zip(rows["path"], rows["sha256"], strict=True))
        errors = [
            error_picture(
                row, folder.cache.field(Image(hashes[row["path"]])), found[hashes[row["path"]]].evidence
            )
            for row in worst_errors(predictions, record).to_dict("records")
        ]
        return write_results(folder.path, predictions, record, rows, errors=errors)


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


def _cautions(rows: pd.DataFrame, model: Model) -> list[str]:
    if count := int(rows["sha256"].str[:SHORT_HASH].isin(model.training.image_hashes).sum()):
        return [
            f"These figures are inflated: the model was trained on {counted(count, 'image')} of this set."
        ]
    # A model knows its training files only by their bytes, so it cannot know another download of them.
    sources = {value_key(source) for source in rows["source"]} - {""}
    if shared := [source for source in model.training.counts if value_key(source) in sources]:
        return [
            f"This is not an external test: the model was also trained on images from {', '.join(shared)}. "
            "If it saw these patients, or these photographs at another size, the figures are inflated."
        ]
    return []


def _without_training_images(cohort: Cohort, model: Model, manifest: Path) -> Cohort:
    """Fellow eyes and copies of a training image go with it."""
    rows, seen = cohort.rows, cohort.known_to(model)
    if seen.all():
        raise RetinaError(
            f"{manifest}: the model was trained on these images, so testing on them would overstate it. Use "
            "other patients, or `retina run` to cross-validate; --keep-training scores them all the same."
        )
    reason = "The model was trained on this image, or on another of this patient."
    left_out = [
        Exclusion(path=path, label=label, stage="seen in training", reason=reason)
        for path, label in zip(rows["path"][seen], rows["label"][seen], strict=True)
    ]
    return replace(cohort, rows=rows[~seen].reset_index(drop=True), excluded=cohort.excluded + left_out)


class _Assessor:
    """Carries the model file's bytes, since a cluster's workers may not see the file."""

    def __init__(self, content: bytes, cache: Cache) -> None:
        self._content, self._cache = content, cache
        self._model: Model | None = None

    def __call__(self, sha256: str) -> Assessment:
        self._model = self._model or read_model(self._content, "the model")
        return self._model.assess(self._cache.field(Image(sha256)))
