"""The schema of every descriptor. It imports nothing heavy, so that a config is checked at once."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Side = Annotated[int, Field(description="Side of a patch, in pixels of the scaled field.")]
Stride = Annotated[
    int,
    Field(
        ge=1,
        le=64,
        description="Pixels between the patches of the grid. Other scales use stride x scale, rounded up.",
    ),
]
Scales = Annotated[
    tuple[Annotated[float, Field(ge=0.125, le=1)], ...],
    Field(
        min_length=1,
        max_length=4,
        description="Sizes at which the field is described: 1 is full size, 0.5 is half. "
        "Each scale has its own vocabulary.",
    ),
    BeforeValidator(_as_list),
]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    folder: ClassVar[str] = ""
    """Where the descriptor's module is, within this package."""


class PatchSettings(Settings):
    """What descriptors of square patches have in common."""

    folder = ".patches"

    patch_size: Side = Field(default=16, ge=8, le=64)
    stride: Stride = 8
    scales: Scales = (1.0,)
    sampling: Annotated[Literal["grid", "harris", "sift"], BeforeValidator(_lower_case)] = Field(
        default="grid",
        description="Where patches are taken: on a dense grid, at Harris corners or at SIFT keypoints.",
    )
    keypoints: int = Field(
        default=500,
        ge=16,
        le=20_000,
        description="The most patches taken at each scale when sampling is `harris` or `sift`.",
    )


class RawSettings(PatchSettings):
    """Colour patches as photographed, less the mean of each channel."""

    descriptor: Literal["raw"] = "raw"
    patch_size: Side = Field(default=8, ge=3, le=16)
    stride: Stride = 6


class FlattenedSettings(PatchSettings):
    """Colour patches of local contrast, with the lighting and the camera's tint removed."""

    descriptor: Literal["flattened"] = "flattened"
    patch_size: Side = Field(default=8, ge=3, le=16)
    stride: Stride = 3
    scales: Scales = (1.0, 0.5)


class SiftSettings(PatchSettings):
    """Upright SIFT of the green channel: 4 x 4 cells of 8 gradient directions."""

    descriptor: Literal["sift"] = "sift"
    patch_size: Side = Field(default=16, ge=8, le=64, multiple_of=4)


class HogSettings(PatchSettings):
    """Histograms of oriented gradients of the green channel: 2 x 2 cells of 9 orientations."""

    descriptor: Literal["hog"] = "hog"
    patch_size: Side = Field(default=16, ge=4, le=64, multiple_of=2)


class LbpSettings(PatchSettings):
    """Histogram of the 59 uniform local binary patterns of the green channel."""

    descriptor: Literal["lbp"] = "lbp"


Spots = Annotated[int, Field(ge=8, le=1000, description="How many of the strongest spots are described.")]


class SpotSettings(Settings):
    """What bright and dark spots have in common. A model stored without a key relies on its default."""

    folder = ".spots"

    spots: Spots
    landmarks: bool = Field(
        default=False,
        description="Place each spot by the fovea and optic disc that were found, not by a rough guess.",
    )
    fine: bool = Field(
        default=False,
        description="Measure each spot's core unsmoothed, and use a large file's finer pixels.",
    )


class BrightSpotsSettings(SpotSettings):
    """The strongest bright blobs, where exudates and drusen are, each described with its surroundings."""

    descriptor: Literal["bright_spots"] = "bright_spots"
    spots: Spots = 160


class DarkSpotsSettings(SpotSettings):
    """The strongest dark blobs, such as microaneurysms and haemorrhages, described like bright ones."""

    descriptor: Literal["dark_spots"] = "dark_spots"
    spots: Spots = 48


class BlindSettings(Settings):
    """One vector an image that cannot show a lesion: 4 x 4 thumbnail, field shape and image size."""

    descriptor: Literal["blind"] = "blind"


AnySettings = (
    RawSettings
    | FlattenedSettings
    | SiftSettings
    | HogSettings
    | LbpSettings
    | BrightSpotsSettings
    | DarkSpotsSettings
    | BlindSettings
)
DescriptorSettings = Annotated[AnySettings, Field(discriminator="descriptor")]

DESCRIPTORS: dict[str, type[AnySettings]] = {
    model.model_fields["descriptor"].default: model for model in get_args(AnySettings)
}
