"""The ETDRS grid: circles 1, 3 and 6 mm across about the fovea, the two rings cut along the diagonals."""

from dataclasses import dataclass

import numpy as np

from retina.imaging.field import Field
from retina.lesions.columns import QUADRANTS, SUBFIELDS
from retina.lesions.scale import Scale

RADII_MM = (0.5, 1.5, 3.0)
OUTSIDE = len(SUBFIELDS)
_LEAST_IN_VIEW = 0.9  # of a region, for it to be measured
_DARKEST = 16  # grey levels in the brightest colour, below which nothing could be seen
_STEPS = np.arange(-2.95, 3, 0.1)
_SAMPLES_MM = np.stack(np.meshgrid(_STEPS, _STEPS), axis=2).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Grid:
    """Upright in the picture, as graders lay it. Places are (n, 2) fractions of the field's square."""

    field: Field
    fovea: np.ndarray
    millimetres: np.ndarray  # the square's (width, height)
    nasal: int | None  # 1 if the nose is to the right, -1 if to the left
    is_upright: bool

    def distances(self, places: np.ndarray) -> np.ndarray:
        x, y = self._from_fovea(places)
        return np.sqrt(x * x + y * y)

    def subfields(self, places: np.ndarray) -> np.ndarray:
        """Indices into SUBFIELDS, or OUTSIDE."""
        x, y = self._from_fovea(places)
        squares = x * x + y * y
        superior, nasal, inferior, temporal = range(len(QUADRANTS))
        quadrant = np.where(
            np.abs(y) > np.abs(x),
            np.where(y < 0, superior, inferior),
            np.where(x * (self.nasal or 1) > 0, nasal, temporal),
        )
        past_centre, past_inner, past_outer = (squares > radius**2 for radius in RADII_MM)
        return np.where(past_outer, OUTSIDE, past_centre * (1 + quadrant) + past_inner * len(QUADRANTS))

    def can_name(self, subfield: str) -> bool:
        if subfield.endswith(("nasal", "temporal")):
            return self.is_upright and self.nasal is not None
        return self.is_upright or subfield == "central"

    def measurable_subfields(self) -> list[str]:
        places = self.fovea + _SAMPLES_MM / self.millimetres
        subfields = self.subfields(places)
        shares = np.bincount(subfields, self._are_seen(places)) / np.bincount(subfields)
        in_view = (name for name, share in zip(SUBFIELDS, shares, strict=False) if share >= _LEAST_IN_VIEW)
        return [name for name in in_view if self.can_name(name)]

    def shows_circle(self, radius_mm: float) -> bool:
        places = self.fovea + _SAMPLES_MM / self.millimetres
        return bool(self._are_seen(places[self.distances(places) <= radius_mm]).mean() >= _LEAST_IN_VIEW)

    def lines(self) -> list[np.ndarray]:
        """The circles and the spokes, each as places along it."""
        circle = np.exp(2j * np.pi * np.linspace(0, 1, 61))
        lines = [radius * circle for radius in RADII_MM]
        lines += [np.array([RADII_MM[0], RADII_MM[-1]]) * 1j ** (turn + 0.5) for turn in range(4)]
        return [self.fovea + np.column_stack([line.real, line.imag]) / self.millimetres for line in lines]

    def _from_fovea(self, places: np.ndarray) -> list[np.ndarray]:
        """Millimetres across, and down."""
        return [(places[:, axis] - self.fovea[axis]) * self.millimetres[axis] for axis in (0, 1)]

    def _are_seen(self, places: np.ndarray) -> np.ndarray:
        size = len(self.field.mask)
        x, y = np.clip(places * size, 0, size - 1).astype(int).T
        is_inside = ((places >= 0) & (places < 1)).all(axis=1)
        return is_inside & (self.field.pixels[y, x].max(axis=1) >= _DARKEST)


def lay_grid(field: Field, scale: Scale | None) -> Grid | None:
    anatomy = field.anatomy
    if scale is None or anatomy is None or anatomy.fovea is None:
        return None
    nasal, is_upright = {"right": 1, "left": -1}.get(anatomy.side or ""), True
    if anatomy.disc is not None:
        across, down = np.subtract(anatomy.disc, anatomy.fovea)
        nasal, is_upright = (1 if across > 0 else -1), bool(abs(across) > abs(down))
    return Grid(field, field.from_original(anatomy.fovea), scale.millimetres, nasal, is_upright)
