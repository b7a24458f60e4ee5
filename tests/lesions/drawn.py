"""Eyes of known geometry, with outlines put in by hand."""

import numpy as np

from retina.imaging.anatomy.landmarks import Anatomy
from retina.imaging.field import Field
from retina.lesions.columns import KINDS
from retina.lesions.measure import Measured
from retina.lesions.outlines import Outline
from retina.lesions.scale import find_scale

# The square is 1200 pixels of the original and 800 of the view, and a pixel of the original is 10 µm.
SIDE, FOVEA = 800, (700.0, 500.0)


def field(disc=(1170.0, 500.0), fovea=FOVEA, span=470.0, lit=np.s_[:], **others):
    mask = np.zeros((512, 512), bool)
    mask[lit] = True
    pixels = np.full((512, 512, 3), 120, np.uint8) * mask[..., None]
    anatomy = Anatomy(fovea, disc, None, span)
    return Field(pixels, mask, (100, -100, 1200, 1200), (1400, 1000), anatomy=anatomy, **others)


def spot(kind, right_mm, down_mm, diameter_mm):
    y, x = (np.indices((SIDE, SIDE)) + 0.5 - SIDE / 2) * 0.015
    inside = np.hypot(x - right_mm, y - down_mm) <= diameter_mm / 2
    return Outline(kind, np.argwhere(inside)[:, ::-1], 0.9)


def measured(*outlines, eye=None, resolution=SIDE):
    eye = eye or field()
    rgb = np.full((SIDE, SIDE, 3), 100, np.uint8)
    for outline in outlines:
        rgb[outline.pixels[:, 1], outline.pixels[:, 0]] = 130
    return Measured(eye, KINDS, outlines, (SIDE, SIDE), resolution, find_scale(eye)).with_druse_width(rgb)
