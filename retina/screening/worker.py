"""What a worker does with one file."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retina.imaging import reasons
from retina.imaging.eye import UNGRADABLE, Eye, failed, read_eye
from retina.model.file import ModelFile
from retina.model.referral import ReferralRule, referral_rule
from retina.screening.measuring import Measurement, Measurer
from retina.screening.outcome import (
    ABNORMAL_MACULA,
    BOTH_LESIONS,
    CLOSE_CALL,
    POOR_PICTURE,
    SCORED,
    SURE_PROBABILITY,
    Mark,
    Outcome,
)

if TYPE_CHECKING:
    import numpy as np

    from retina.imaging.field import Field
    from retina.model.assessment import Assessment
    from retina.model.held_out import HeldOut
    from retina.model.store import Model

_MARKS_PER_CLASS = 10
_THUMBNAIL_SIDE = 512  # any smaller and the lesions that the marks point at cannot be seen
_THUMBNAIL_QUALITY = 80


class Request(NamedTuple):
    row: int
    file: str
    stamp: tuple[int, int] | None = None
    """Size and time of change, to tell the file from another at the same path on another machine."""
    content: bytes | None = None
    """For a worker that cannot reach the file."""
    earlier: tuple[str, Outcome] | None = None
    """The digest and outcome of a file that only remains to be measured."""


class Answer(NamedTuple):
    outcome: Outcome
    digest: str = ""
    """Given if the outcome is worth keeping. Errors are not, because their cause may pass."""
    thumbnail: bytes = b""
    measurement: Measurement | None = None


class ModelFacts(NamedTuple):
    classes: list[str]
    digest: str
    synthetic: bool
    """It was trained on synthetic images."""
    referral: ReferralRule
    held_out: HeldOut | None


@dataclass(frozen=True)
class Screener:
    model_file: ModelFile
    thumbnails: bool
    measurer: Measurer | None = None

    def warm_up(self, sensitivity: float, with_held_out: bool, _task: int) -> ModelFacts:
        """The held-out scores are left out unless needed, since arrays would make the parent load numpy."""
        model = self.model_file.load()
        rule = referral_rule(model.held_out, model.classes, sensitivity)
        held_out = model.held_out if with_held_out else None
        return ModelFacts(list(model.classes), model.digest, model.is_synthetic, rule, held_out)

    def __call__(self, request: Request) -> Answer | None:
        """None if the request has a stamp and this machine cannot read that file."""
        file = Path(request.file)
        if request.stamp and request.stamp != _stamp(file):
            return None
        model = self.model_file.load()
        eye = read_eye(request.content or file, model.framing)
        if request.stamp and eye.reason == reasons.NO_ACCESS:
            return None
        if request.earlier and request.earlier[0] == eye.sha256 and eye.field:
            outcome = request.earlier[1]  # on another computer, a close call could fall the other way
        else:
            outcome = _outcome_of(eye, model)
        outcome, measurement = measure_one(eye, outcome, model, self.measurer, pictures=self.thumbnails)
        # What was refused gets no thumbnail: it may be a scanned letter or a screenshot of a record.
        thumbnail = (
            _thumbnail(eye.field) if eye.field and self.thumbnails and outcome.status == SCORED else b""
        )
        digest = eye.sha256 if outcome.status in (SCORED, UNGRADABLE) else ""
        return Answer(outcome, digest, thumbnail, measurement)


def screen_one(source: Path | bytes | np.ndarray, model: Model) -> tuple[Eye, Outcome]:
    eye = read_eye(source, model.framing)
    return eye, _outcome_of(eye, model)


def _outcome_of(eye: Eye, model: Model) -> Outcome:
    from retina.model.grading import grade

    if eye.field is None or eye.quality is None:
        return not_scored(eye)
    try:
        verdict, assessment = grade(eye.field, eye.quality, model)
    except Exception as error:
        return not_scored(failed(error))
    outcome = _with_anatomy(Outcome(UNGRADABLE, verdict.reason or ""), eye.field)
    if verdict.reason or assessment is None:
        return outcome
    raised = {
        CLOSE_CALL: verdict.label == assessment.label and assessment.probabilities.max() < SURE_PROBABILITY,
        BOTH_LESIONS: assessment.both_lesions and verdict.label == assessment.label,
        ABNORMAL_MACULA: verdict.abnormal_macula,
        POOR_PICTURE: verdict.poor_picture,
    }
    return outcome._replace(
        status=SCORED,
        label=str(verdict.label),
        probabilities=[round(value, 6) for value in assessment.probabilities.tolist()],
        other_finding=round(float(eye.quality.other_finding), 4),
        flags=[flag for flag, applies in raised.items() if applies],
        evidence=_marks(assessment, eye.field),
    )


def measure_one(
    eye: Eye, outcome: Outcome, model: Model, measurer: Measurer | None, pictures: bool = False
) -> tuple[Outcome, Measurement | None]:
    """The outcome becomes an error if measuring fails."""
    if measurer is None or outcome.status != SCORED:
        return outcome, None
    try:
        return outcome, measurer.measure(eye, outcome, model.classes, pictures)
    except Exception as error:
        return not_scored(failed(error)), None


def not_scored(eye: Eye) -> Outcome:
    return Outcome(eye.status, eye.reason)


def _with_anatomy(outcome: Outcome, field: Field) -> Outcome:
    box = [round(value, 2) for value in field.box]
    outcome, anatomy = outcome._replace(tagged_side=field.laterality, box=box), field.anatomy
    if anatomy is None or anatomy.view != "fundus":
        return outcome
    fovea, disc = (
        [round(value, 1) for value in point] if point else None for point in (anatomy.fovea, anatomy.disc)
    )
    return outcome._replace(seen_side=anatomy.side, fovea=fovea, disc=disc)


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _marks(assessment: Assessment, field: Field) -> list[Mark]:
    rank: Counter[str] = Counter()
    spots = []
    for spot in assessment.evidence:
        rank[spot.label] += 1
        if rank[spot.label] <= _MARKS_PER_CLASS:
            spots.append(spot)
    places = field.from_original([(spot.x, spot.y) for spot in spots]).round(4).tolist() if spots else []
    return [
        Mark(
            str(spot.label),
            round(float(spot.x), 1),
            round(float(spot.y), 1),
            round(float(spot.strength), 4),
            " ".join(spot.atoms),
            *place,
        )
        for spot, place in zip(spots, places, strict=True)
    ]


def _thumbnail(field: Field) -> bytes:
    import cv2
    import simplejpeg

    pixels = field.pixels
    if len(pixels) > _THUMBNAIL_SIDE:
        pixels = cv2.resize(pixels, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    jpeg: bytes = simplejpeg.encode_jpeg(pixels, _THUMBNAIL_QUALITY, colorsubsampling="420", fastdct=True)
    return jpeg
