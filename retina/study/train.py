"""One model from all of a config's images."""

from dataclasses import replace
from pathlib import Path

from retina._io.guard import guarded
from retina._parallel.progress import say
from retina._parallel.workers import Workers
from retina.data.listing import counted, listing
from retina.errors import RetinaError
from retina.model.cache import Cache
from retina.model.methods import method_for
from retina.model.store import SHORT_HASH, Model, TrainingSummary, is_model_file, save_model
from retina.study.cohort import Cohort, list_images, load_cohort
from retina.study.config.arms import ArmSpec
from retina.study.config.schema import AUDIT_ARM, Config
from retina.study.fitting import Checkpoints, Stopwatch, run_jobs
from retina.study.jobs import plan_jobs
from retina.study.saved_dictionaries import SavedDictionary, cache_saved, resolve_saved

_FEWEST_PATIENTS = 3  # in a class: with fewer, nothing can be held out to calibrate on


def train_model(
    config: Config,
    out: Path,
    data_dir: Path | None = None,
    arm: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train one arm and save it as `out`. An interrupted run resumes from a working folder beside `out`."""
    out = Path(out)
    if out.is_dir():
        raise RetinaError(
            f"{out} is a folder. Give --out the name of a file, such as {out / 'model.retina'}."
        )
    if out.exists() and not is_model_file(out):
        raise RetinaError(f"{out} exists and is not a model, so it is left alone. Give --out another name.")
    config, saved = resolve_saved(replace(config, arms=(_pick(config, arm),)))
    settings, study = config.arms[0].settings, config.study
    method_for(settings).check_available()
    listed = list_images(config, data_dir)

    work = out.absolute().with_name(f"{out.name}.training-cache")
    cache = Cache(work / "cache", study.field_size)
    checkpoints = Checkpoints(cache.root / "checkpoints")
    with guarded(work, remove_if_empty=True), cache.working(), Workers(jobs, scheduler) as workers:
        cohort = load_cohort(config, listed, cache, workers)
        _check_classes(cohort)
        planned = plan_jobs(
            [settings], cohort.rows, cohort.rows[:0], cohort.classes, study.seed, study.field_size
        )
        cache_saved(saved, planned, cache)
        run_jobs(planned, cache, checkpoints, workers, Stopwatch())
        state = checkpoints.read(planned[0])["state"]
        model = Model(
            settings, state, cohort.classes, study.field_size, _summary(config, cohort, list(saved.values()))
        )
        save_model(model, out)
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


def _summary(config: Config, cohort: Cohort, saved: list[SavedDictionary]) -> TrainingSummary:
    rows = cohort.rows
    hashes = {sha256[:SHORT_HASH] for sha256 in rows["sha256"]}
    hashes.update(*(dictionary.model.training.image_hashes for dictionary in saved))
    return TrainingSummary(
        title=config.title,
        arm=config.arms[0].name,
        seed=config.study.seed,
        patients=rows["group"].nunique(),
        counts={
            source: part["label"].value_counts().sort_index().to_dict()
            for source, part in rows.groupby("source")
        },
        left_out=len(cohort.excluded),
        image_hashes=sorted(hashes),
        synthetic=cohort.synthetic,
        model_labelled=cohort.model_labelled,
        notes=[*config.study.notes, *cohort.notes],
    )
