"""What the landmark network's numbers mean."""

from dataclasses import dataclass, replace

import numpy as np

VIEWS = ("fundus", "widefield", "other")
CELLS = 32  # along each side of the network's maps
USUAL_SPAN = 0.385  # the disc-to-fovea distance as a share of a 45-degree field
_SPAN_ERROR = 0.25  # of the logarithm of the span that is judged from the whole
_SURE = 0.7
_CENTRES = np.indices((CELLS, CELLS), np.float32)[::-1] + 0.5


@dataclass(frozen=True)
class Reading:
    """Positions and lengths are fractions of the sketch's side. Pairs are the fovea, then the disc."""

    points: np.ndarray  # (2, 2), each (x, y)
    sharpness: np.ndarray  # (2,), the probability of lying near that point, if in the picture at all
    presence: np.ndarray  # (2,), the probability of being in the picture
    span: float  # judged from the look of the whole, without the points
    right_eye: float  # a probability
    views: np.ndarray  # the probability of each of VIEWS

    def mirrored(self) -> "Reading":
        x, y = self.points.T
        return replace(self, points=np.column_stack([1 - x, y]), right_eye=1 - self.right_eye)


def read_outputs(maps: np.ndarray, summary: np.ndarray) -> Reading:
    """`maps` holds, for each landmark and cell, a score and the (x, y) way to the landmark in cells.

    `summary` holds the two presences, the side and the three views as logits, then the log of the span.
    """
    chances = 1 / (1 + np.exp(-summary[:3].clip(-30, 30)))
    views = np.exp(summary[3:6] - summary[3:6].max())
    span = USUAL_SPAN * float(np.exp(summary[6]))

    fovea_maps, disc_maps = maps.reshape(2, 3, CELLS, CELLS)
    disc, disc_sharpness = _peak(disc_maps[0], disc_maps[1:])
    score = fovea_maps[0]
    if disc_sharpness * chances[1] > _SURE:
        # Where the macula has no look of its own, its distance from the disc still rules places out.
        distance = np.hypot(*(_CENTRES / CELLS - disc[:, None, None]))
        score = score - 0.5 * (np.log(distance / span + 0.01) / _SPAN_ERROR) ** 2
    fovea, fovea_sharpness = _peak(score, fovea_maps[1:])
    points, sharpness = np.array([fovea, disc]), np.array([fovea_sharpness, disc_sharpness])
    return Reading(points, sharpness, chances[:2], span, float(chances[2]), views / views.sum())


def _peak(score: np.ndarray, way: np.ndarray) -> tuple[np.ndarray, float]:
    """Where the cells around the best one point, and their share of the probability."""
    weight = np.exp(score - score.max())
    row, column = divmod(int(score.argmax()), CELLS)
    near = np.s_[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3]
    votes = (_CENTRES + way)[:, *near]
    point = (votes * weight[near]).sum(axis=(1, 2)) / weight[near].sum()
    return point / CELLS, float(weight[near].sum() / weight.sum())
