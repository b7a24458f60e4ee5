"""Lesions added to a training eye: real ones cut from marked eyes, and synthetic drusen and scars.

Each is a stain, the log of the factor on each pixel's colour, so vessels and lighting show through it.
Lengths are fractions of the field's side.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from retina.data.synthetic.damage import clouds
from retina.data.synthetic.scars import scar
from retina.imaging.anatomy.reading import USUAL_SPAN
from retina.imaging.field import Field
from retina.model.method import State

_GRAFTS_PER_EYE = 16
_GRAFT_REACH = (0.015, 0.2)  # from one fleck to a whole cluster
_FAINTEST_GRAFT = 0.12  # in log green; masks also cover lesions that this resolution cannot show
_SHARPEST_DRUSE = 0.0018
_MIDDLE = np.full(2, 0.5)
_CLEAR_OF_DISC, _CLEAR_OF_RIM = 0.12, 0.34  # the latter from the middle: the narrowest simulated field
_BLACK = 8  # grey levels added before taking logarithms, so that a dark channel's noise stays small


def cut_grafts(field: Field, lesions: np.ndarray, rng: np.random.Generator) -> list[State]:
    """Random groups of the marked lesions, each as a `stain` and the `width` that it covers."""
    picture = _finest(field)
    side = len(picture)
    marked, lit = (
        cv2.resize(mask.astype(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
        for mask in (lesions, field.mask)
    )
    marked = cv2.dilate(marked, np.ones((3, 3), np.uint8))
    count, numbers, statistics, centres = cv2.connectedComponentsWithStats(marked)
    if count < 2:
        return []
    log = np.log(picture.astype(np.float32) + _BLACK)
    stain = log - _filled_in(log, (lit > 0) & (marked == 0))

    grafts, sizes = [], np.sqrt(statistics[1:, cv2.CC_STAT_AREA])
    for first in rng.choice(np.arange(1, count), _GRAFTS_PER_EYE, p=sizes / sizes.sum()):
        near = np.linalg.norm(centres - centres[first], axis=1) < _log_uniform(*_GRAFT_REACH, rng) * side
        near[0] = False  # the background
        chosen = near[numbers].view(np.uint8)
        left, top, width, height = cv2.boundingRect(chosen)
        window = np.s_[max(top - 3, 0) : top + height + 3, max(left - 3, 0) : left + width + 3]
        weight = cv2.GaussianBlur(chosen[window].astype(np.float32), (0, 0), 0.8)
        part = stain[window] * weight[..., None]
        if np.abs(part[..., 1]).max() >= _FAINTEST_GRAFT:
            grafts.append({"stain": part.astype(np.float16), "width": part.shape[1] / side})
    return grafts


def with_graft(field: Field, graft: State, rng: np.random.Generator) -> Field:
    """Turned, resized and placed at random around the macula."""
    stain = _turned(graft, _log_uniform(0.85, 1.6, rng) * len(_finest(field)), rng)
    return _stained(field, stain * rng.uniform(1, 1.7), _place(field, 0.11, rng))


def with_plaque(field: Field, grafts: Sequence[State], rng: np.random.Generator) -> Field:
    """Grafts heaped along an arc until they run together, as exudates do around a leaking lesion."""
    side = len(_finest(field))
    layer: np.ndarray = np.zeros((side, side, 3), np.float32)
    radius, start, sweep = rng.uniform(0.02, 0.15), rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 4)
    for angle in start + rng.uniform(0, sweep, rng.integers(4, 14)):
        stain = _turned(grafts[int(rng.integers(len(grafts)))], _log_uniform(1, 1.8, rng) * side, rng)
        covered, stain = _overlap(layer, stain, 0.5 + radius * np.array([np.cos(angle), np.sin(angle)]))
        covered += stain
    ceiling = rng.uniform(0.45, 0.9)  # A thick plaque is no brighter than lipid itself.
    layer *= (ceiling / np.hypot(layer[..., 1], 0.7 * ceiling))[..., None]
    layer = cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.0005, 0.0025) * side)
    return _stained(field, layer, _place(field, 0.04, rng))


def with_drusen(field: Field, rng: np.random.Generator) -> Field:
    """From small hard drusen to large soft ones that run together, at the macula or all round it."""
    radius = _log_uniform(0.003, 0.024, rng)
    spread = _log_uniform(0.04, 0.18, rng) + radius
    covered = _log_uniform(0.02, 0.5, rng)
    count = int(np.clip(covered * (2 * spread / radius) ** 2, 10, 400))
    places = rng.normal(_place(field, 0.02, rng), spread, (count, 2))

    side = len(_finest(field))
    layer: np.ndarray = np.zeros((side, side), np.float32)
    for place, strength in zip(places, np.sort(rng.uniform(0.3, 1, count)), strict=True):
        axes = 2 * radius * side * rng.lognormal(0, 0.3) * rng.uniform(0.8, 1.2, 2)
        cv2.ellipse(layer, ((place * side).tolist(), axes.tolist(), rng.uniform(0, 180)), (strength,), -1)
    layer *= 1 + 0.25 * clouds(layer.shape, int(1 / radius), rng)
    softness = max(rng.uniform(0.15, 0.55) * radius, _SHARPEST_DRUSE)
    layer = cv2.GaussianBlur(layer, (0, 0), softness * side)
    colour = _log_uniform(0.17, 0.7, rng) * np.array([rng.uniform(0.3, 0.9), 1, rng.uniform(-0.2, 0.8)])
    return _stained(field, cv2.merge([layer * gain for gain in colour.tolist()]), _MIDDLE)


def with_scar(field: Field, rng: np.random.Generator) -> Field:
    """A large pale, bloody or pigmented lesion at the macula."""
    picture = _finest(field)
    fovea = complex(*_fovea(field) * len(picture))
    return _showing(field, scar(picture, fovea, USUAL_SPAN * len(picture), rng))


def _turned(graft: State, side: float, rng: np.random.Generator) -> np.ndarray:
    """The graft's stain at a random angle, as large as it is in a field of `side` pixels."""
    stain = graft["stain"].astype(np.float32)
    height, width = stain.shape[:2]
    zoom = graft["width"] * side / width
    if zoom < 1:
        stain = cv2.GaussianBlur(stain, (0, 0), 0.42 * np.sqrt(zoom**-2 - 1) + 0.01)  # against aliasing
    reach = int(zoom * np.hypot(width, height)) + 1
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), zoom)
    turn[:, 2] += (reach - width) / 2, (reach - height) / 2
    return cv2.warpAffine(stain, turn, (reach, reach))


def _finest(field: Field) -> np.ndarray:
    """The square picture with the most pixels."""
    if field.detail is None:
        return field.pixels
    side = max(field.detail.shape[:2])
    return field.detail if min(field.detail.shape[:2]) == side else cv2.resize(field.detail, (side, side))


def _filled_in(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The local mean of the known pixels, reaching further where none is near."""
    weight = np.dstack([known.astype(np.float32)] * 3)
    sums, weights = np.zeros_like(image), np.full_like(image, 1e-9)
    for reach, trust in ((0.015, 1), (0.06, 1e-2), (0.25, 1e-4)):
        box = (2 * round(reach * len(image) / 2) + 1,) * 2
        sums += trust * cv2.blur(image * weight, box)
        weights += trust * cv2.blur(weight, box)
    return sums / weights


def _fovea(field: Field) -> np.ndarray:
    """The middle stands in where none was found."""
    if field.anatomy is None or field.anatomy.fovea is None:
        return _MIDDLE
    return field.from_original(field.anatomy.fovea)


def _place(field: Field, spread: float, rng: np.random.Generator) -> np.ndarray:
    """About `spread` from the fovea, and clear of the optic disc and the rim."""
    disc = field.anatomy.disc if field.anatomy else None
    for place in rng.normal(_fovea(field), spread, (20, 2)):
        column, row = np.clip(place * len(field.mask), 0, len(field.mask) - 1).astype(int)
        off_disc = disc is None or np.linalg.norm(place - field.from_original(disc)) > _CLEAR_OF_DISC
        if off_disc and field.mask[row, column] and np.linalg.norm(place - _MIDDLE) < _CLEAR_OF_RIM:
            return place
    return _MIDDLE


def _stained(field: Field, stain: np.ndarray, centre: np.ndarray) -> Field:
    """`stain` is square, and has the resolution of the field's finest picture."""
    picture = _finest(field).copy()
    part, stain = _overlap(picture, stain, centre)
    part[:] = np.clip((part.astype(np.float32) + _BLACK) * np.exp(stain) - _BLACK + 0.5, 0, 255)
    return _showing(field, picture)


def _overlap(picture: np.ndarray, stain: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Views of the parts of each that coincide when the stain's middle is at `centre`."""
    corner = np.rint(centre * len(picture) - len(stain) / 2).astype(int)
    (left, top), (right, bottom) = np.maximum(corner, 0), np.minimum(corner + len(stain), len(picture))
    inside = stain[top - corner[1] : bottom - corner[1], left - corner[0] : right - corner[0]]
    return picture[top:bottom, left:right], inside


def _showing(field: Field, picture: np.ndarray) -> Field:
    """The field with a changed copy of its finest picture."""
    pixels = cv2.resize(picture, field.mask.shape, interpolation=cv2.INTER_AREA)
    detail = None if field.detail is None else picture
    return replace(field, pixels=cv2.copyTo(pixels, field.mask.view(np.uint8)), detail=detail)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
