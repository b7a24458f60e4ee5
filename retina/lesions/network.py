"""The network that tells how likely each kind of lesion is. experiments/networks/outlines.py trains it.

Its coarse levels survey the whole picture. Its finest level would cost more than they do, so it is a file
of its own, and runs only on the tiles in which the survey expects a lesion.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from retina.imaging.field import Field
from retina.imaging.network import run_batch, run_network
from retina.lesions.planes import Backdrop, blank_planes, fill_planes, find_backdrop
from retina.lesions.view import View

SURVEY, DETAIL = (Path(__file__).with_name(f"{name}.onnx") for name in ("survey", "detail"))
OUTPUTS = ("exudate", "druse", "haemorrhage", "microaneurysm")
_TILE = 16  # pixels, which is also the stride of the coarsest level
_MARGIN = _TILE // 2  # of unlit pixels around the picture, for the outermost tiles to look into
_BATCH = 96  # tiles: so many stay in the processor's cache from layer to layer
_DOUBT = 1.5  # the survey may guess a probability so many times too low


class Scores(NamedTuple):
    pixels: np.ndarray  # (n, 2) columns and rows of the view
    chances: np.ndarray  # (n, outputs)


def score_pixels(field: Field, view: View, least: ArrayLike) -> Scores:
    """The pixels of the retina at which some kind's probability passes `least`: one number, or one a kind."""
    least = np.reshape(least, (-1, 1))
    left, top, width, height = cv2.boundingRect(view.mask)
    planes = _folded_planes(view, backdrop_of(field, view), np.s_[top : top + height, left : left + width])
    survey = run_network(SURVEY, planes)
    tiles = _likely_tiles(survey["guesses"], least / _DOUBT)
    if not len(tiles):
        return Scores(np.empty((0, 2), int), np.empty((0, len(OUTPUTS)), np.float32))

    batches = np.split(tiles, range(_BATCH, len(tiles), _BATCH))
    odds = np.concatenate([_detail(planes, survey["features"], batch) for batch in batches])
    passes = (odds > _log_odds(least)).any(axis=2)
    tile, part, cell = np.unravel_index(np.flatnonzero(passes), passes.shape)
    rows = top + _TILE * tiles[tile, 0] + 2 * (cell // (_TILE // 2)) + part // 2
    columns = left + _TILE * tiles[tile, 1] + 2 * (cell % (_TILE // 2)) + part % 2
    is_lit = np.pad(view.mask, (0, _TILE))[rows, columns].view(bool)
    chances = (1 + np.tanh(odds[tile, part, :, cell][is_lit] / 2)) / 2
    return Scores(np.column_stack([columns[is_lit], rows[is_lit]]), chances)


def backdrop_of(field: Field, view: View) -> Backdrop:
    disc = field.anatomy.disc if field.anatomy else None
    return find_backdrop(view.rgb, view.mask, None if disc is None else field.from_original(disc))


def _folded_planes(view: View, backdrop: Backdrop, lit: tuple[slice, slice]) -> np.ndarray:
    """With a margin, and with each odd row and the even row below it in planes of their own.

    Convolutions are quicker over eight planes than over four of twice the size.
    """
    rgb, mask = view.rgb[lit], view.mask[lit]
    rows, columns = (side + -side % _TILE + 2 * _MARGIN for side in mask.shape)
    planes = blank_planes(2, rows // 2 + 1, columns)
    # The backdrop changes too slowly to differ between two rows.
    size, first = (view.mask.shape[1], len(view.mask) // 2 + 1), lit[0].start // 2
    maps = [cv2.resize(coarse, size)[first:, lit[1]] for coarse in cv2.split(backdrop.maps)]
    for is_odd in (0, 1):
        count, top = len(mask[is_odd::2]), _MARGIN // 2 + is_odd
        inside = planes[1 - is_odd, :, top : top + count, _MARGIN : _MARGIN + mask.shape[1]]
        ground = [plane[:count] for plane in maps]
        fill_planes(inside, rgb[is_odd::2], mask[is_odd::2], ground, backdrop.contrast)
    return planes.reshape(-1, *planes.shape[2:])


def _detail(planes: np.ndarray, features: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Log odds by tile, by each of a cell's 2 x 2 pixels, by output and by cell."""
    # Each tile with as much around it as the finest level's layers reach.
    inputs = {
        "planes": _windows(planes[:, 2:, 3:], (13, 26), tiles * (_TILE // 2, _TILE)),
        "features": _windows(features[:, 1:, 1:], (6, 6), tiles * (_TILE // 4)),
    }
    return run_batch(DETAIL, inputs)["scores"].reshape(len(tiles), 4, len(OUTPUTS), -1)


def _likely_tiles(guesses: np.ndarray, least: np.ndarray) -> np.ndarray:
    """(n, 2) rows and columns, counted in tiles. `guesses` are log odds, at quarter size."""
    margin, side = _MARGIN // 4, _TILE // 4
    inside = guesses[:, margin:-margin, margin:-margin]
    likely = np.logical_or.reduce(inside > _log_odds(least)[..., None])
    return np.argwhere(likely.reshape(len(likely) // side, side, -1, side).any(axis=1).any(axis=2))


def _windows(planes: np.ndarray, shape: tuple[int, int], corners: np.ndarray) -> np.ndarray:
    return sliding_window_view(planes, (len(planes), *shape))[0][tuple(corners.T)]


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances), dtype=np.float32)
