"""Whether an eye can be judged from a field, and whether its macula is plainly abnormal.

The thresholds were chosen on the training images of ODIR, IDRiD, DRIMDB and the Mexican set, and tried on
VietAI. `python -m benchmarks.accuracy.refusals` measures what they refuse.
"""

from dataclasses import dataclass

import numpy as np

from retina.imaging import reasons
from retina.imaging.anatomy.reading import USUAL_SPAN
from retina.imaging.field import Field
from retina.imaging.limits import MIN_DIAMETER
from retina.imaging.macula.maps import macula_maps, share_in_view
from retina.imaging.macula.network import Macula, read_macula
from retina.imaging.measures import Cells, Measures, measure, summarise
from retina.imaging.outline import LEAST_ROUNDNESS

_VESSELS_SHOW = 0.62  # the share of dark detail; noise and dust give a half or less
_LEAST_COLOUR = 1.3  # grey levels
_HIDDEN, _ABNORMAL = 0.4, 0.6  # the network's probabilities from which each holds
_LESIONS_SHOW, _LESIONS_SHOW_CLEARLY = 0.15, 0.6
_LOOK_LIKE_LESIONS = {reasons.TOO_BRIGHT, reasons.MACULA_UNDER_GLARE, reasons.MACULA_IN_NOISE}
# A radius round the fovea, in spans from it to the disc, and how much of that must be in the picture.
_CENTRE, _CENTRE_IN_VIEW = 0.3, 0.8
_POLE, _POLE_IN_VIEW = 1.0, 0.4
_HIDDEN_BY = {
    "shadow": reasons.MACULA_IN_SHADOW,
    "glare": reasons.MACULA_UNDER_GLARE,
    "smear": reasons.MACULA_SMEARED,
    "noise": reasons.MACULA_IN_NOISE,
}
# Of several faults, the one that explains the others is told: glare and noise drown detail, for instance,
# and no fovea is found in a blur.
_PRECEDENCE = (
    reasons.TOO_DARK,
    reasons.TOO_BRIGHT,
    reasons.MACULA_IN_SHADOW,
    reasons.MACULA_UNDER_GLARE,
    reasons.MACULA_IN_NOISE,
    reasons.BLURRED,
    reasons.MACULA_SMEARED,
    reasons.NOT_A_FUNDUS,
    reasons.MACULA_OUT_OF_FRAME,
    reasons.PARTLY_HIDDEN,
)


@dataclass(frozen=True)
class Quality:
    reason: str | None
    """Why the picture cannot show that the eye is normal, with the remedy. None if it can."""
    lesions_may_show: bool = False
    """Whether a lesion that a model finds can be believed: always without a `reason`, and with one only
    if exudates or drusen show through the fault."""
    other_finding: float = 0.0
    """The probability of a plainly abnormal macula. 0 where the macula is not seen."""

    @property
    def is_abnormal(self) -> bool:
        return self.other_finding >= _ABNORMAL


def judge(field: Field) -> Quality:
    """Judge the picture as a whole, and then its macula."""
    cells = summarise(field.pixels, field.mask)
    measures, anatomy = measure(cells), field.anatomy
    if measures is None or anatomy is None:
        return Quality(reasons.NOT_A_FUNDUS)
    if reason := _wrong_kind(field, anatomy.view, measures):
        return Quality(reason)

    # Without a fovea, the middle of the picture may still show lesions.
    fovea = np.full(2, 0.5) if anatomy.fovea is None else field.from_original(anatomy.fovea)
    span = (anatomy.span or USUAL_SPAN * field.diameter) / np.array(field.box[2:])
    macula = read_macula(macula_maps(cells, fovea, span))
    hidden = _HIDDEN_BY[macula.cause] if macula.hidden >= _HIDDEN else None
    unseen = reasons.MACULA_OUT_OF_FRAME if anatomy.fovea is None else _cut_off(cells, fovea, span)
    strange = None if _has_fundus_texture(measures) else reasons.NOT_A_FUNDUS
    faults = {fault for fault in (poor_as_a_whole(measures), hidden, strange, unseen) if fault}
    reason = min(faults, key=_PRECEDENCE.index, default=None)
    lesions_may_show = reason is None or _lesions_show(macula, faults, measures)
    return Quality(reason, lesions_may_show, 0.0 if hidden or unseen else macula.abnormal)


def ungradable_reason(field: Field) -> str | None:
    """Why the picture cannot show that the eye is normal, with the remedy, or None if it can."""
    return judge(field).reason


def _wrong_kind(field: Field, view: str, measures: Measures) -> str | None:
    """Why nothing that a model says about the picture could be believed."""
    if view == "widefield":
        return reasons.WIDEFIELD
    if field.diameter < MIN_DIAMETER:
        return reasons.TOO_SMALL
    if view == "fundus" and measures.colourfulness < _LEAST_COLOUR:
        # A dark, dazzled or fogged eye has hardly any colour of its own either.
        return poor_as_a_whole(measures) or reasons.MONOCHROME
    if view != "fundus" or not _has_fundus_colours(measures):
        return reasons.TOO_DARK if _is_dark(measures) else reasons.NOT_A_FUNDUS
    if field.scaling == "edge" and field.roundness < LEAST_ROUNDNESS:
        return reasons.TOO_DARK if _is_dark(measures) else reasons.NO_ROUND_EDGE
    return None


def poor_as_a_whole(measures: Measures) -> str | None:
    """What is wrong with the exposure or the focus of the whole picture, if anything."""
    if _is_dark(measures):
        return reasons.TOO_DARK
    if _is_bright(measures):
        return reasons.TOO_BRIGHT
    return reasons.BLURRED if _is_blurred(measures) else None


def _cut_off(cells: Cells, fovea: np.ndarray, span: np.ndarray) -> str | None:
    if share_in_view(cells, fovea, span, _CENTRE) < _CENTRE_IN_VIEW:
        return reasons.MACULA_OUT_OF_FRAME
    return reasons.PARTLY_HIDDEN if share_in_view(cells, fovea, span, _POLE) < _POLE_IN_VIEW else None


def _lesions_show(macula: Macula, faults: set[str], measures: Measures) -> bool:
    # Where not even vessels show, pale spots may be on the lens; without a fovea too, on anything at all.
    no_vessels = measures.dark_lines < _VESSELS_SHOW
    if reasons.NOT_A_FUNDUS in faults or (no_vessels and reasons.MACULA_OUT_OF_FRAME in faults):
        return False
    may_mislead = no_vessels or faults & _LOOK_LIKE_LESIONS
    return macula.lesions >= (_LESIONS_SHOW_CLEARLY if may_mislead else _LESIONS_SHOW)


def _is_dark(measures: Measures) -> bool:
    """Lesions show in green. A picture with none at all is false colour, which the later rules name."""
    others = max(measures.red, measures.blue)
    return (measures.green < 12 and others < 160) or (measures.green < 16 and others < 80)


def _is_bright(measures: Measures) -> bool:
    """A lesion needs room above its ground. Red alone saturates in many good photographs."""
    return measures.highlights > 240 or (measures.red > 253 and measures.green > 205)


def _has_fundus_colours(measures: Measures) -> bool:
    """Wide enough for greenish and purplish cameras."""
    red, green, blue = measures.red, measures.green, measures.blue
    return red > 0.65 * green and blue < 1.15 * red and green > 0.1 * red and measures.colourfulness < 60


def _has_fundus_texture(measures: Measures) -> bool:
    """A retina is smooth ground crossed by dark vessels. Wide exudates can outweigh the vessels, though."""
    is_busy = measures.clutter > 5 and measures.green > 30  # in darker eyes, grain counts as clutter
    is_pattern = measures.dark_lines < _VESSELS_SHOW and (
        measures.patchiness < 1.7 or measures.colourfulness > 30
    )
    return not (is_busy or is_pattern)


def _is_blurred(measures: Measures) -> bool:
    # Where detail is faint, the edges of JPEG blocks add false sharpness, so more is asked.
    out_of_focus = measures.sharpness < (0.4 if measures.contrast > 0.9 else 0.45)
    # Rounding to whole grey levels and compression alone leave about a third of a level.
    hazy = measures.contrast < 0.39 or measures.contrast_in_levels < 0.38
    # Grain and dust stay sharp when the eye behind them shows no vessel, but they are spread evenly.
    least_patchiness = 2.8 if measures.dark_lines < _VESSELS_SHOW else 2.2
    no_vessels = measures.contrast_in_levels < 0.85 and measures.patchiness < least_patchiness
    return out_of_focus or hazy or no_vessels or measures.signal_to_noise < 1.4
