"""How many millimetres of retina a field's square spans."""

from dataclasses import dataclass

import numpy as np

from retina.imaging.anatomy.reading import USUAL_SPAN
from retina.imaging.field import Field

DISC_TO_FOVEA_MM = 4.7  # in adults, with an SD of 7%
_MOST_DISAGREEMENT = 1.45  # the factor by which a stated scale may differ from the eye's own
_MOST_DISAGREEMENT_WITH_FIELD = 2.0  # where no landmark is found, and a 45-degree field is the only ruler


@dataclass(frozen=True, eq=False)
class Scale:
    millimetres: np.ndarray  # the square's (width, height)
    source: str


def find_scale(field: Field, microns_per_pixel: float | None = None) -> Scale | None:
    """The user's scale, else the file's, else the eye's own.

    A stated scale must suit the eye: DICOM files often hold a printer's or the sensor's spacing, and the
    user's one number may not hold for every picture in a folder.
    """
    span = span_of(field)
    own = np.full(2, DISC_TO_FOVEA_MM / (span or USUAL_SPAN))
    tolerance = _MOST_DISAGREEMENT if span else _MOST_DISAGREEMENT_WITH_FIELD
    stated = {"given": microns_per_pixel and (microns_per_pixel / 1000,) * 2, "dicom": field.spacing}
    for source, spacing in stated.items():
        if spacing:
            millimetres = np.multiply(spacing, field.box[2:])
            if np.all((own / tolerance < millimetres) & (millimetres < own * tolerance)):
                return Scale(millimetres, source)
    if field.anatomy is None or span is None:
        return None
    sees_both = field.anatomy.fovea and field.anatomy.disc
    return Scale(own, "disc to fovea" if sees_both else "disc to fovea, estimated")


def span_of(field: Field) -> float | None:
    """The distance from disc to fovea as a share of the square, in which a stretched field is round again."""
    anatomy = field.anatomy
    if anatomy is None or not anatomy.span:
        return None
    if anatomy.fovea is None or anatomy.disc is None:
        return anatomy.span / float(np.mean(field.box[2:]))
    return float(np.hypot(*(field.from_original(anatomy.disc) - field.from_original(anatomy.fovea))))
