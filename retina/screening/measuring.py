"""What `--measure` adds to the screening of one eye."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

from retina.errors import RetinaError
from retina.imaging.errors import plain_memory_errors
from retina.imaging.eye import Eye
from retina.lesions.columns import Lesion
from retina.screening.outcome import BOTH_LESIONS, Outcome

if TYPE_CHECKING:
    from retina.lesions.measure import Measured

_MICRONS_PER_PIXEL = (0.5, 100)  # beyond any fundus camera's, so the unit must be another


class Measurement(NamedTuple):
    cells: dict[str, Any]
    """Of results.csv."""
    lesions: Sequence[Lesion]
    mask: bytes = b""
    """A PNG file, unless nothing was outlined."""
    overlay: bytes = b""
    """An SVG file to lay over the thumbnail."""


@dataclass(frozen=True)
class Measurer:
    microns_per_pixel: float | None = None

    @classmethod
    def if_asked(cls, measure: bool, microns_per_pixel: float | None) -> Measurer | None:
        if microns_per_pixel is None:
            return cls() if measure else None
        if not measure:
            raise RetinaError(
                "A scale is used only for measuring. Add --measure, or leave out --microns-per-pixel."
            )
        least, most = _MICRONS_PER_PIXEL
        scale = float(microns_per_pixel) if isinstance(microns_per_pixel, Real) else math.nan
        if not least <= scale <= most:
            raise RetinaError(
                f"{microns_per_pixel!r} is not a fundus camera's scale. Give --microns-per-pixel the width "
                "of one pixel on the retina in thousandths of a millimetre, usually between 2 and 25."
            )
        return cls(scale)

    def outline(self, eye: Eye, outcome: Outcome, classes: Sequence[str]) -> Measured:
        """For an eye that was scored."""
        from retina.lesions.measure import measure_eye

        assert eye.image is not None and eye.field is not None
        both_lesions = BOTH_LESIONS in outcome.flags
        with plain_memory_errors():
            return measure_eye(
                eye.image, eye.field, outcome.label, classes, both_lesions, self.microns_per_pixel
            )

    def measure(self, eye: Eye, outcome: Outcome, classes: Sequence[str], pictures: bool) -> Measurement:
        from retina.lesions.drawing import as_svg, layers
        from retina.lesions.masks import as_png

        measured = self.outline(eye, outcome, classes)
        measurement = Measurement(measured.cells(), measured.lesions())
        if not pictures or eye.field is None:
            return measurement
        with plain_memory_errors():
            mask = as_png(measured) if measured.outlines else b""
        return measurement._replace(mask=mask, overlay=as_svg(layers(measured), eye.field))
