"""Bright spots: the candidates for exudates and drusen."""

from retina.features.descriptors import Descriptors
from retina.features.settings import BrightSpotsSettings
from retina.features.spots.describe import describe_spots, draw
from retina.imaging.field import Field

__all__ = ["describe", "draw"]


def describe(field: Field, settings: BrightSpotsSettings) -> list[Descriptors]:
    return [describe_spots(field, settings, dark=False)]
