"""One eye's outlines, and the measurements that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from retina.imaging.field import Field
from retina.imaging.load import Source, load_field
from retina.lesions.columns import DRUSE, EXUDATE, KINDS, SUBFIELDS, Kind, Lesion, amount_columns
from retina.lesions.drusen import size_class, widest_druse
from retina.lesions.grid import OUTSIDE, Grid, lay_grid
from retina.lesions.network import score_pixels
from retina.lesions.outlines import BRIGHT, Outline, find_outlines, kinds_named, least_chances
from retina.lesions.scale import DISC_TO_FOVEA_MM, Scale, find_scale, span_of
from retina.lesions.view import draw_view
from retina.model.classes import normal_class

Cells = dict[str, float | str | None]

DISC_DIAMETER = 0.41  # of the distance from disc to fovea, in IDRiD's published outlines
_PIT_MM, _REFLEX_MM2 = 0.3, 0.016  # how far from the fovea its reflex is seen, and the most that it covers


@dataclass(frozen=True, eq=False)
class Measured:
    field: Field
    kinds: Sequence[Kind]  # those whose amount is known, if only to be none
    outlines: Sequence[Outline]
    size: tuple[int, int]  # the (columns, rows) of the view that they were drawn on
    resolution: float  # as in View
    scale: Scale | None
    druse_width: float = 0.0  # of the widest, in the view's pixels

    @cached_property
    def grid(self) -> Grid | None:
        return lay_grid(self.field, self.scale)

    @cached_property
    def codes(self) -> np.ndarray:
        """The view as uint8, with each lesion's code."""
        codes = np.zeros(self.size[::-1], np.uint8)
        codes[self.pixels[:, 1], self.pixels[:, 0]] = self._pixel_codes
        return codes

    def lesions(self) -> list[Lesion]:
        if not self.outlines:
            return []
        unknown = [None] * len(self.outlines)
        areas, diameters, distances, subfields = unknown, unknown, unknown, list[str | None](unknown)
        if self.scale:
            exact = self._counts * self._pixel_mm2
            areas, diameters = exact.round(5).tolist(), (2000 * np.sqrt(exact / np.pi)).round(1).tolist()
        if self.grid:
            distances = np.minimum.reduceat(self._distances, self._starts).round(3).tolist()
            names = [*(name if self.grid.can_name(name) else None for name in SUBFIELDS), "outside"]
            subfields = [names[index] for index in self.grid.subfields(self._centres)]
        centres = self.field.to_original(self._centres).round(1).tolist()
        rows = zip(self.outlines, centres, areas, diameters, distances, subfields, strict=True)
        return [
            Lesion(outline.kind.name, x, y, area, diameter, distance, subfield, round(outline.confidence, 3))
            for outline, (x, y), area, diameter, distance, subfield in rows
        ]

    def cells(self) -> Cells:
        """By the names in MEASUREMENTS. What cannot be told is None or absent, never zero."""
        cells = self._amounts() | self._oedema() | self._largest_druse()
        if self.scale:
            square_mm2 = float(self.scale.millimetres.prod())
            cells["retina_mm2"] = round(
                square_mm2 * np.count_nonzero(self.field.mask) / self.field.mask.size, 1
            )
            cells["microns_per_pixel"] = round(
                1000 * float(square_mm2 / np.prod(self.field.box[2:])) ** 0.5, 3
            )
            cells["scale_from"] = self.scale.source
        return cells

    def with_druse_width(self, rgb: np.ndarray) -> "Measured":
        """Read from the view's picture.

        AREDS grades within the grid, and a small spot in the foveal pit is mostly its reflex. So drusen
        beyond the one or in the other count only if there are no others.
        """
        is_sized = self._codes == DRUSE.code
        if self.grid and is_sized.any():
            in_pit = self.grid.distances(self._centres) < _PIT_MM
            is_reflex = in_pit & (self._counts * self._pixel_mm2 < _REFLEX_MM2)
            for preferred in (self.grid.subfields(self._centres) != OUTSIDE, ~is_reflex):
                if (is_sized & preferred).any():
                    is_sized &= preferred
        return replace(self, druse_width=widest_druse(list(compress(self.outlines, is_sized)), rgb))

    def _amounts(self) -> Cells:
        cells: Cells = {}
        in_view = self.grid.measurable_subfields() if self.grid else []
        # A lesion is counted where its centre lies, and its area is shared out.
        counts, sizes = self._tally(self._codes, self._centres), self._tally(self._pixel_codes, self._places)
        for kind in self.kinds:
            number, pixels = counts[kind.code], sizes[kind.code]
            cells.update(zip(amount_columns(kind), (sum(number), self._area(sum(pixels))), strict=True))
            for subfield, count, area in zip(SUBFIELDS, number, map(self._area, pixels), strict=False):
                if subfield in in_view:
                    cells.update(zip(amount_columns(kind, subfield), (count, area), strict=True))
        return cells

    def _tally(self, codes: np.ndarray, places: np.ndarray) -> list[list[int]]:
        """How many places each code has in each subfield, and outside the grid."""
        shape = (len(KINDS) + 1, OUTSIDE + 1)
        slots = codes * shape[1] + (self.grid.subfields(places) if self.grid else OUTSIDE)
        return np.bincount(slots, minlength=np.prod(shape)).reshape(shape).tolist()

    def _oedema(self) -> Cells:
        """As in IDRiD: 2 for an exudate within a disc diameter of the fovea, 1 for any other, else 0."""
        if self.grid is None:
            return {}
        span = span_of(self.field)
        reach = DISC_DIAMETER * (span * float(self.grid.millimetres.mean()) if span else DISC_TO_FOVEA_MM)
        distances = self._distances[self._pixel_codes == EXUDATE.code]
        nearest = round(float(distances.min()), 3) if len(distances) else None
        grade = None
        if nearest is not None and nearest <= reach:
            grade = 2
        elif self.grid.shows_circle(reach):
            grade = 0 if nearest is None else 1
        return {"nearest_exudate_mm": nearest, "oedema_grade": grade}

    def _largest_druse(self) -> Cells:
        if DRUSE.code not in self._codes:
            return {"largest_druse_class": "none"}
        if self.scale is None:
            return {}
        microns = round(1000 * self.druse_width * self._pixel_mm2**0.5)
        found = size_class(microns, 1000 * float(self.scale.millimetres.max()) / self.resolution)
        return {"largest_druse_um": microns, "largest_druse_class": found} if found else {}

    def _area(self, pixels: int) -> float | None:
        return round(pixels * self._pixel_mm2, 5) if self.scale or not pixels else None

    @cached_property
    def _pixel_mm2(self) -> float:
        return float((self.scale.millimetres / self.size).prod()) if self.scale else 0.0

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.array([len(outline.pixels) for outline in self.outlines], int)

    @cached_property
    def _starts(self) -> np.ndarray:
        return self._counts.cumsum() - self._counts

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.array([outline.kind.code for outline in self.outlines], np.uint8)

    @cached_property
    def pixels(self) -> np.ndarray:
        """Of one outline after another. Stored by column, on which numpy is several times faster."""
        pixels = [np.empty((0, 2), int), *(outline.pixels for outline in self.outlines)]
        return np.asfortranarray(np.concatenate(pixels))

    @cached_property
    def _pixel_codes(self) -> np.ndarray:
        return self._codes.repeat(self._counts)

    @cached_property
    def _places(self) -> np.ndarray:
        return (self.pixels + 0.5) / self.size

    @cached_property
    def _centres(self) -> np.ndarray:
        return np.add.reduceat(self._places, self._starts) / self._counts[:, None]

    @cached_property
    def _distances(self) -> np.ndarray:
        assert self.grid is not None
        return self.grid.distances(self._places)


def measure_eye(
    source: Source,
    field: Field,
    label: str,
    classes: Sequence[str],
    both_lesions: bool = False,
    microns_per_pixel: float | None = None,
) -> Measured:
    """Outline a photograph, given its field and its final label.

    An eye called normal is not searched. Haemorrhages and microaneurysms are unknown unless they are plain.
    """
    if field.scaling != "anatomy":  # the edge is no ruler, and a clipped field may have been stretched
        field = load_field(source, scaling="anatomy")
    scale = find_scale(field, microns_per_pixel)
    if label == normal_class(classes):
        return Measured(field, BRIGHT, [], (1, 1), field.diameter, scale)
    view, named = draw_view(field, source), kinds_named(label, classes)
    outlines = find_outlines(score_pixels(field, view, least_chances(named)), named, both_lesions)
    size = (view.mask.shape[1], len(view.mask))
    kinds = BRIGHT if all(outline.kind in BRIGHT for outline in outlines) else KINDS
    return Measured(field, kinds, outlines, size, view.resolution, scale).with_druse_width(view.rgb)
