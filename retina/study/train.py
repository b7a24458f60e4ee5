"""One model from all of a config's images."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from retina._io.guard import guarded
from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.listing import counted, listing
from retina.errors import RetinaError
from retina.evaluation.subgroups import rare_as_other
from retina.model.file import ModelFile, refuse_to_replace
from retina.model.method import Borrowed
from retina.model.store import SHORT_HASH, Model, TrainingSummary
from retina.model.training.cache import Cache
from retina.study.borrowing import lend, ready_arms
from retina.study.cohort import Cohort, list_images, load_cohort
from retina.study.config.arms import ArmSpec
from retina.study.config.schema import AUDIT_ARM, Config
from retina.study.fitting import Checkpoints, Stopwatch, run_fits
from retina.study.planning import plan_fits

_FEWEST_PATIENTS = 3  # in a class: with fewer, nothing can be held out to calibrate on


def train_model(
    config: Config,
    out: Path,
    data_dir: Path | None = None,
    arm: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> ModelFile:
    """Train one arm and save it as `out`. An interrupted run resumes from a working folder beside `out`."""
    refuse_to_replace(out)
    config, borrowed = ready_arms(replace(config, arms=(_pick(config, arm),)))
    settings, study = config.arms[0].settings, config.study
    listed = list_images(config, data_dir)

    work = out.absolute().with_name(f"{out.name}.training-cache")
    cache = Cache(work / "cache", study.framing)
    checkpoints = Checkpoints(cache.root / "checkpoints")
    with guarded(work, remove_if_empty=True), cache.working(), Workers(jobs, scheduler) as workers:
        cohort = load_cohort(config, listed, cache, workers)
        _check_classes(cohort)
        rows, classes = cohort.rows, cohort.classes
        [fit] = plan_fits([settings], rows, rows[:0], classes, study.seed, study.framing)
        lend(borrowed, cache, cohort, tested=rows.index[:0])
        run_fits([fit], cache, checkpoints, workers, Stopwatch())
        state, summary = checkpoints.read(fit)["state"], _summary(config, cohort, borrowed)
        inherited = [part.model.prints for part in borrowed if part.model.prints is not None]
        prints = np.vstack([cohort.prints(), *inherited])
        model = ModelFile(Model(settings, state, classes, study.framing, summary, prints).to_bytes(), out)
        model.save(out)
    return model


def _pick(config: Config, name: str | None) -> ArmSpec:
    if name is None:
        matches = [arm for arm in config.arms if arm.name != AUDIT_ARM] or list(config.arms)
        if len(matches) > 1 and not matches[0].swept:  # the first of a sweep is nobody's choice
            say(f"Training the config's first arm, '{matches[0].name}'. --arm names another.")
            return matches[0]
    else:
        matches = [arm for arm in config.arms if arm.name.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        cause = "has several arms" if name is None else f"has no arm '{name}'"
        choices = listing([f'--arm "{arm.name}"' for arm in config.arms])
        raise RetinaError(f"{config.path} {cause}. Say which one to train:\n{choices}")
    return matches[0]


def _check_classes(cohort: Cohort) -> None:
    patients = cohort.rows.groupby("label")["group"].nunique()
    if len(patients) < 2:
        raise RetinaError(f"Every image is labelled '{patients.index[0]}'. Add images of another class.")
    if few := [
        f"'{name}' has {counted(n, 'patient')}" for name, n in patients.items() if n < _FEWEST_PATIENTS
    ]:
        raise RetinaError(
            f"Training needs at least {_FEWEST_PATIENTS} patients in every class, but:\n{listing(few)}\n"
            "Check the spelling of these labels, add images, or leave the class out with `leave_out`."
        )


def _summary(config: Config, cohort: Cohort, borrowed: list[Borrowed]) -> TrainingSummary:
    rows = cohort.rows
    hashes = {sha256[:SHORT_HASH] for sha256 in rows["sha256"]}
    hashes.update(*(part.model.training.image_hashes for part in borrowed))
    return TrainingSummary(
        title=config.title,
        arm=config.arms[0].name,
        seed=config.study.seed,
        patients=rows["group"].nunique(),
        counts={
            source: part["label"].value_counts().sort_index().to_dict()
            for source, part in rows.groupby(rare_as_other("source", rows["source"], rows["group"]))
        },
        left_out=len(cohort.excluded),
        image_hashes=sorted(hashes),
        synthetic=cohort.synthetic,
        model_labelled=cohort.model_labelled,
        notes=[*config.study.notes, *cohort.notes],
    )
