"""Dark spots: microaneurysms, haemorrhages and pigment, which tell a diabetic eye from an ageing one."""

from retina.features.descriptors import Descriptors
from retina.features.settings import DarkSpotsSettings
from retina.features.spots.describe import describe_spots, draw
from retina.imaging.field import Field

__all__ = ["describe", "draw"]


def describe(field: Field, settings: DarkSpotsSettings) -> list[Descriptors]:
    return [describe_spots(field, settings, dark=True)]
