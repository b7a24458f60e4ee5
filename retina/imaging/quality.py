"""Whether an eye can be judged from a field.

The thresholds were chosen on ODIR and IDRiD, to refuse what IDRiD's exudates do not survive while keeping
97% of each set. `python -m benchmarks.refusals` measures both.
"""

import numpy as np

from retina.imaging import reasons
from retina.imaging.field import Field
from retina.imaging.limits import MIN_DIAMETER
from retina.imaging.measures import Measures, measure

_LEAST_ROUNDNESS = 0.24  # a clipped field shows half of its edge, and half of that if it is also tilted
_LEAST_AREA = 0.48  # of the square; a whole field covers 0.76


def ungradable_reason(field: Field) -> str | None:
    """Why the field must not be scored, with the remedy, or None if it may be."""
    measures = measure(field)
    if measures is None:
        return reasons.NOT_A_FUNDUS
    if _is_dark(measures):
        return reasons.TOO_DARK
    if field.roundness < _LEAST_ROUNDNESS:
        return reasons.NOT_A_FUNDUS
    if np.count_nonzero(field.mask) < _LEAST_AREA * field.mask.size:
        return reasons.PARTLY_HIDDEN
    if field.diameter < MIN_DIAMETER:
        return reasons.TOO_SMALL
    if _is_bright(measures):
        return reasons.TOO_BRIGHT
    if measures.colourfulness < 1.3:
        # A fogged eye has hardly any colour of its own either.
        return reasons.BLURRED if _is_blurred(measures) else reasons.MONOCHROME
    if not _has_fundus_colours(measures):
        return reasons.NOT_A_FUNDUS
    if _is_blurred(measures):
        return reasons.BLURRED
    return None if _has_fundus_texture(measures) else reasons.NOT_A_FUNDUS


def _is_dark(measures: Measures) -> bool:
    """Lesions show in green. A picture with none at all is false colour, which the later rules name."""
    return (measures.green < 16 or measures.shadows < 9) and max(measures.red, measures.blue) < 160


def _is_bright(measures: Measures) -> bool:
    """A lesion needs room above its ground. Red alone saturates in many good photographs."""
    return measures.highlights > 240 or (measures.red > 253 and measures.green > 205)


def _has_fundus_colours(measures: Measures) -> bool:
    """Wide enough for greenish and purplish cameras."""
    red, green, blue = measures.red, measures.green, measures.blue
    return red > 0.65 * green and blue < 1.15 * red and green >= 16 and measures.colourfulness < 60


def _has_fundus_texture(measures: Measures) -> bool:
    """A retina is smooth ground crossed by dark vessels. Wide exudates can outweigh the vessels, though."""
    is_busy = measures.clutter > 3.7 and measures.green > 30  # in darker eyes, grain counts as clutter
    is_pattern = measures.dark_lines < 0.62 and (measures.patchiness < 2 or measures.colourfulness > 30)
    return not (is_busy or is_pattern or measures.dark_lines < 0.12)


def _is_blurred(measures: Measures) -> bool:
    # Where detail is faint, the edges of JPEG blocks add false sharpness, so more is asked.
    out_of_focus = measures.sharpness < (0.4 if measures.contrast > 0.9 else 0.45)
    # Rounding to whole grey levels and compression alone leave about a third of a level.
    hazy = measures.contrast < 0.39 or measures.contrast_in_levels < 0.38
    return out_of_focus or hazy or measures.signal_to_noise < 1.4
