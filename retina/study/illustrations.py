"""Pictures for a study's report, drawn from the fits that its checkpoints keep."""

from typing import Any

from retina.model.cache import Cache, Image
from retina.model.method import Predictor
from retina.model.methods import method_for
from retina.study.fitting import Checkpoints
from retina.study.jobs import Job
from retina.study.results.pictures import AtomPicture, ErrorPicture
from retina.study.results.predictions import error_picture


def draw_atoms(checkpoints: Checkpoints, task: tuple[str, Job]) -> AtomPicture | None:
    arm, job = task
    predictor = _predictor(checkpoints, job)
    tiles = predictor.atom_pictures() if predictor else None
    return None if tiles is None else AtomPicture(arm, f"Atoms of {arm} in the first fold", tiles)


def draw_error(cache: Cache, checkpoints: Checkpoints, task: tuple[int, Any, Job, Image]) -> ErrorPicture:
    _, row, job, image = task
    predictor, field = _predictor(checkpoints, job), cache.field(image)
    return error_picture(row, field, predictor.assess(field).evidence if predictor else ())


def _predictor(checkpoints: Checkpoints, job: Job) -> Predictor | None:
    state = checkpoints.read(job)["state"]
    return None if state is None else method_for(job.settings).restore(state, job.classes)
