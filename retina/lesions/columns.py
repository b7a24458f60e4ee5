"""The kinds of lesion and the names of what is measured. It is quick to import: no arrays are needed."""

from typing import NamedTuple


class Kind(NamedTuple):
    code: int
    """Its value in a mask."""
    name: str
    prefix: str
    """Of its columns."""
    plural: str
    colour: str
    """None is red or yellow, so that an outline is never mistaken for a lesion."""


EXUDATE = Kind(1, "exudate", "exudate", "exudates", "#7dff6b")
DRUSE = Kind(2, "druse", "drusen", "drusen", "#35e0ff")
HAEMORRHAGE = Kind(3, "haemorrhage", "haemorrhage", "haemorrhages", "#4466ff")
MICROANEURYSM = Kind(4, "microaneurysm", "microaneurysm", "microaneurysms", "#ff80ff")
KINDS = (EXUDATE, DRUSE, HAEMORRHAGE, MICROANEURYSM)

QUADRANTS = ("superior", "nasal", "inferior", "temporal")
SUBFIELDS = ("central", *(f"{ring}_{quadrant}" for ring in ("inner", "outer") for quadrant in QUADRANTS))

DRUSEN_CAVEAT = "Drusen outlines have not been compared with graders' outlines."


class Lesion(NamedTuple):
    """A row of lesions.csv. The centre is in the original's pixels."""

    kind: str
    x: float
    y: float
    area_mm2: float | None
    diameter_um: float | None
    """Of a circle with the same area."""
    fovea_distance_mm: float | None
    """To the lesion's nearest point."""
    subfield: str | None
    confidence: float


def amount_columns(kind: Kind, subfield: str | None = None) -> tuple[str, str]:
    """The columns of the count and of the area."""
    stem = f"{kind.prefix}_{subfield}" if subfield else kind.prefix
    return f"{stem}_count", f"{stem}_mm2"


TEXT_MEASUREMENTS = ["largest_druse_class", "scale_from", "mask"]
MEASUREMENTS = [
    *(column for kind in KINDS for column in amount_columns(kind)),
    "nearest_exudate_mm",
    "oedema_grade",
    "largest_druse_um",
    "largest_druse_class",
    "retina_mm2",
    "microns_per_pixel",
    "scale_from",
    "mask",
    *(column for kind in KINDS for subfield in SUBFIELDS for column in amount_columns(kind, subfield)),
]
