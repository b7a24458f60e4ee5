"""A saved model tuned to a clinic's graded images."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from retina._io.spreadsheet import read_csv
from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.graders.vote import MAJORITY
from retina.data.listing import counted
from retina.errors import RetinaError
from retina.model.adapting.clinic import Graded, Screened
from retina.model.adapting.known_errors import known_errors
from retina.model.adapting.record import Adaptation
from retina.model.adapting.trial import Outcome, try_adapting
from retina.model.adapting.wording import summarise
from retina.model.classes import normal_class
from retina.model.file import ModelFile, refuse_to_replace
from retina.model.store import SHORT_HASH, Model
from retina.model.training.cache import Cache, Image
from retina.study.cohort import Cohort, read_images
from retina.study.evaluate import list_for_model, without_training_images

_FEWEST_PATIENTS = 10
_AFRESH = (
    "The model had been adapted to many of these photographs already, so that adaptation was done again "
    'with all of the grades. "Before" is the model without it.'
)
_EARLIER_STAYS = (
    "The new model still has the earlier adaptation, although these grades do not show that it helps. To do "
    "without it, use the model that you first adapted."
)


def adapt_model(
    manifest: Path,
    model_file: ModelFile,
    data_dir: Path | None = None,
    out: Path | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    leave_out: Sequence[str] = (),
    disagreement: str = MAJORITY,
    jobs: int | None = None,
) -> ModelFile:
    """Saved as `out`, if that is given. Its last adaptation has the summary for the user."""
    if out:
        refuse_to_replace(out, unless_adapted=True)
    given = model_file.load()
    _, listed = list_for_model(manifest, data_dir, given, columns, labels, leave_out, disagreement)

    with tempfile.TemporaryDirectory(prefix="retina-") as scratch, Workers(jobs) as workers:
        cache = Cache(Path(scratch, "cache"), given.framing)
        cohort = read_images(listed, cache, workers, keep_ungradable=False, model=model_file)
        start = _starting_point(given, cohort)
        cohort = _usable(cohort, start, manifest)
        for note in cohort.notes:
            say(note)
        score = partial(_score, ModelFile(start.to_bytes(), model_file.path), cache)
        probabilities, atom_use = zip(
            *workers.run_all("Scoring", score, list(cohort.rows["sha256"])), strict=True
        )

    rows, classes = cohort.rows, start.classes
    graded = Graded(
        np.array(probabilities),
        rows["label"].map(classes.index).to_numpy(int),
        rows["group"].to_numpy(),
        None if atom_use[0] is None else np.array(atom_use),
    )
    trial = try_adapting(graded, classes, start.held_out, _screening_beside(manifest, rows, graded, classes))
    summary = summarise(graded, trial, classes)
    is_adapted = trial is not None and trial.outcome is Outcome.ADAPTED
    if any(each.correction for each in given.adaptations[len(start.adaptations) :]):
        summary.append(_AFRESH if is_adapted else f"{_AFRESH} {_EARLIER_STAYS}")
    summary += _left_out(cohort)

    hashes = sorted({sha256[:SHORT_HASH] for sha256 in rows["sha256"]})
    adaptation = Adaptation(None, None, hashes, cohort.prints(), cohort.synthetic, "\n\n".join(summary))
    model = given
    if trial and is_adapted:
        errors = known_errors(graded, trial, classes, start.held_out)
        adaptation = replace(
            adaptation, correction=trial.correction, held_out=errors.state() if errors else None
        )
        model = start
    model = replace(model, adaptations=(*model.adaptations, adaptation))
    adapted = ModelFile(model.to_bytes(), out or Path("adapted.retina"))
    if out:
        adapted.save(out)
    return adapted


def _starting_point(model: Model, cohort: Cohort) -> Model:
    """Without its latest adaptations if they changed nothing, or if most of their images are listed again.

    A list of grades grows. Adapting on top of its earlier part could use only the new rows.
    """
    listed = {picture.sha256[:SHORT_HASH] for _, picture in cohort.pictures}
    while model.adaptations:
        *earlier, last = model.adaptations
        if last.correction and 2 * len(listed.intersection(last.image_hashes)) <= len(last.image_hashes):
            break
        model = replace(model, adaptations=tuple(earlier))
    return model


def _usable(cohort: Cohort, model: Model, manifest: Path) -> Cohort:
    """The model is too good on its own training images for them to show what the clinic needs."""
    cohort = without_training_images(cohort, model)
    rows = cohort.rows.drop_duplicates(["sha256", "label"]).sort_values(
        ["sha256", "label"], ignore_index=True
    )
    if (patients := rows["group"].nunique()) < _FEWEST_PATIENTS:
        cause = (
            f"{manifest}: adapting needs graded photographs of at least {_FEWEST_PATIENTS} patients who are "
            f"new to the model, and this list has {patients}."
        )
        remedy = "Grade more: 30 photographs are a start, and 60 are better."
        raise RetinaError(" ".join([cause, *_left_out(cohort), remedy]))
    return replace(cohort, rows=rows)


def _left_out(cohort: Cohort) -> list[str]:
    causes = Counter(each.stage for each in cohort.excluded)
    parts = [f"{counted(count, 'photograph')} {cause}" for cause, count in sorted(causes.items())]
    return [f"Left out: {', '.join(parts)}."] if parts else []


def _score(model_file: ModelFile, cache: Cache, sha256: str) -> tuple[np.ndarray, np.ndarray | None]:
    predictor, field = model_file.load().predictor, cache.field(Image(sha256))
    return predictor.assess(field).probabilities, predictor.atom_use(field)


def _screening_beside(
    manifest: Path, rows: pd.DataFrame, graded: Graded, classes: tuple[str, ...]
) -> Screened | None:
    """grades.csv lies beside the results of the screening from which its eyes were picked."""
    if (normal := normal_class(classes)) is None:
        return None
    try:
        results = read_csv(manifest.with_name("results.csv"), ["path"]).drop_duplicates("path")
        scores = 1 - results.set_index("path")[f"p_{normal}"].astype(float).dropna()
    except (OSError, LookupError, ValueError):  # there is none, or it is not a screening's
        return None
    picked = rows["path"].map(scores)
    if picked.isna().mean() > 0.5:
        return None
    own = pd.Series(1 - graded.probabilities[:, classes.index(normal)])
    return Screened(picked.fillna(own).to_numpy(), scores.to_numpy())
