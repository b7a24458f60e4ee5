"""What a worker does with one file.

Numerical libraries are imported inside functions: the parent process needs the types here and none of those
libraries, and would take twice as long to screen one image if it loaded them too.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retina.imaging import reasons
from retina.imaging.errors import ImageError, NotAnImage, Ungradable
from retina.screening.folder import digest_of
from retina.screening.outcome import ERROR, SCORED, SKIPPED, UNGRADABLE, Mark, Outcome

if TYPE_CHECKING:
    from retina.imaging.field import Field
    from retina.model.assessment import Assessment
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


class Answer(NamedTuple):
    outcome: Outcome
    digest: str | None = None
    """Given if the outcome is worth keeping. Errors are not, because their cause may pass."""
    thumbnail: bytes = b""


class ModelFacts(NamedTuple):
    classes: list[str]
    digest: str
    synthetic: bool
    """It was trained on synthetic images."""


@dataclass(frozen=True)
class Screener:
    """Carries the model as its file's bytes, since a cluster's workers may not have the file."""

    model_content: bytes
    model_name: str
    thumbnails: bool

    def model(self) -> Model:
        return _read_once(self.model_content, self.model_name)

    def warm_up(self, _task: int) -> ModelFacts:
        model = self.model()
        return ModelFacts(list(model.classes), model.digest, model.training.synthetic)

    def __call__(self, request: Request) -> Answer | None:
        """None if the request has a stamp and this machine cannot read that file."""
        from retina.imaging.load import read_image_bytes

        model, file = self.model(), Path(request.file)
        if request.stamp and request.stamp != _stamp(file):
            return None
        try:
            return self.screen(request.content or read_image_bytes(file), model)
        except ImageError as error:
            return None if request.stamp and error.reason == reasons.NO_ACCESS else Answer(refused(error))
        except MemoryError:
            return Answer(
                Outcome(ERROR, "The computer ran out of memory. Close other programs and run again.")
            )
        except ImportError:  # a broken installation, which is no fault of this file
            raise
        except (
            Exception
        ) as error:  # its message could quote a file name or a header, so only its kind is told
            return Answer(crashed(type(error).__name__))

    def screen(self, content: bytes, model: Model) -> Answer:
        from retina.imaging.load import load_field
        from retina.imaging.quality import ungradable_reason

        field = load_field(content, model.field_size)
        if reason := ungradable_reason(field):
            # No thumbnail: what was refused may be a scanned letter or a screenshot of a patient's record.
            return Answer(Outcome(UNGRADABLE, reason, laterality=field.laterality or ""), digest_of(content))
        outcome = _scored(model.assess(field), field)
        return Answer(outcome, digest_of(content), _thumbnail(field) if self.thumbnails else b"")


def refused(error: ImageError) -> Outcome:
    return Outcome({NotAnImage: SKIPPED, Ungradable: UNGRADABLE}.get(type(error), ERROR), error.reason)


def crashed(cause: str) -> Outcome:
    return Outcome(ERROR, f"The program failed on this file ({cause}). Export it again, as JPEG or PNG.")


@lru_cache(maxsize=1)
def _read_once(content: bytes, name: str) -> Model:
    from retina.model.store import read_model

    return read_model(content, name)


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _scored(assessment: Assessment, field: Field) -> Outcome:
    probabilities = [round(value, 6) for value in assessment.probabilities.tolist()]
    if not all(map(math.isfinite, probabilities)):  # the arg-max of NaNs is the first class, maybe normal
        raise FloatingPointError
    rank: Counter[str] = Counter()
    spots = []
    for spot in assessment.evidence:
        rank[spot.label] += 1
        if rank[spot.label] <= _MARKS_PER_CLASS:
            spots.append(spot)
    places = field.from_original([(spot.x, spot.y) for spot in spots]).round(4).tolist() if spots else []
    evidence = [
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
    label, unfamiliar = str(assessment.label), bool(assessment.unfamiliar)
    return Outcome(SCORED, "", label, probabilities, unfamiliar, field.laterality or "", evidence)


def _thumbnail(field: Field) -> bytes:
    import cv2
    import simplejpeg

    pixels = field.pixels
    if len(pixels) > _THUMBNAIL_SIDE:
        pixels = cv2.resize(pixels, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    jpeg: bytes = simplejpeg.encode_jpeg(pixels, _THUMBNAIL_QUALITY, colorsubsampling="420", fastdct=True)
    return jpeg
