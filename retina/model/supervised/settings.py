"""The settings of the supervised method."""

from typing import Annotated, Literal

from pydantic import Field

from retina.model.options import Count, Listed, Options, Word

DescriptorName = Annotated[Literal["bright_spots", "dark_spots"], Word]


class SupervisedSettings(Options):
    method: Literal["supervised"] = "supervised"
    descriptors: Annotated[tuple[DescriptorName, ...], Listed] = Field(
        ("bright_spots", "dark_spots"),
        min_length=1,
        max_length=2,
        description="The kinds of spot to combine, each with its own dictionaries.",
    )
    layer_atoms: Annotated[tuple[Annotated[Count, Field(ge=2, le=1024)], ...], Listed] = Field(
        (64, 32), min_length=1, max_length=3, description="Atoms of each stacked dictionary."
    )
    members: Count = Field(
        6,
        ge=2,
        le=20,
        description="Models whose scores are averaged. Each leaves out other patients, for the calibration.",
    )
    steps: Count = Field(1200, ge=1, le=100_000, description="Updates of each member, on 32 images each.")
    views: Count = Field(
        6, ge=0, le=32, description="Copies of each training image as other cameras might have taken it."
    )
