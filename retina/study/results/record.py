"""What a study says about itself: everything that its report needs beside the predictions."""

import platform
from importlib import metadata
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

import retina
from retina.evaluation.referrals import Referrals

FORMAT_VERSION = 2
SCREENING_LABEL = "screening_label"
"""A column of an evaluation's predictions. Unlike `predicted`, it may say `other`."""
WRITTEN_LABEL = "Label as written"  # a column of a study's rows that is never saved
FOUND_GRADABLE = "Found gradable"  # by our own quality rules; a manifest's `gradable` is a grader's
MASKS_NOTE = "Not compared with the outlines"
_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "scikit-image",
    "opencv-python-headless",
    "onnxruntime",
    "pandas",
    "matplotlib",
)


def installed_versions(*extra_libraries: str) -> dict[str, str]:
    wanted = (*_LIBRARIES, *extra_libraries)
    found = {name: d.version for name in wanted for d in metadata.distributions(name=name)}
    return {"retina": retina.__version__, "Python": platform.python_version(), **found}


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Arm(_Part):
    name: str
    """As in the `arm` column of the predictions."""
    family: str = ""
    """The arm's name in the config, which all arms of one sweep share. Empty means `name`."""
    swept: dict[str, Any] = {}
    """This arm's value of each swept setting."""
    role: Literal["method", "blind", "nested"] = "method"
    """`blind` cannot see a lesion; `nested` picks its family's winner inside each training fold."""
    dictionary_size: int | None = None
    description: str = ""
    """Whole sentences for the methods paragraph."""
    settings: dict[str, Any] = {}
    chosen: list[dict[str, Any]] = []
    """What tuning chose in each fold, such as `{"repeat": 0, "fold": 1, "C": 0.1}`."""

    @property
    def config_name(self) -> str:
        return self.family or self.name


class Protocol(_Part):
    kind: Literal["cross-validation", "fixed-folds", "leave-one-source-out", "external"]
    folds: int = 1
    repeats: int = 1


class Exclusion(_Part):
    """A row of the manifest that has no prediction."""

    path: str
    """Blank for a row that the config did not select."""
    label: str
    stage: str
    """A few words to count by in the flow of images, such as `ungradable`."""
    reason: str = ""


class Analysis(_Part):
    """The statistical choices that a user can make."""

    resamples: int = Field(default=2000, ge=200, le=20_000, description="Bootstrap resamples of patients.")
    specificity: float = Field(
        default=0.95, gt=0, lt=1, description="The specificity at which to report sensitivity."
    )
    subgroups: list[str] | None = Field(
        default=None,
        description="Manifest columns to report subgroups by. By default: source, eye, sex and age.",
    )
    reference: str | None = Field(
        default=None,
        description="The arm to compare every other with. By default, arms are compared in pairs.",
    )
    published: bool = Field(
        default=False, description="Print the figures of Sidibé et al. (2015) as context."
    )


class Record(_Part):
    format_version: int = FORMAT_VERSION
    title: str
    classes: list[str]
    """One for each `p_<class>` column, in the order of the tables."""
    protocol: Protocol
    arms: list[Arm]
    seed: int = 0
    analysis: Analysis = Analysis()
    config: dict[str, Any] = {}
    """The resolved config. It holds no absolute path, so results can be shared."""
    versions: dict[str, str] = Field(default_factory=installed_versions)
    excluded: list[Exclusion] = []
    training_only: dict[str, int] = {}
    """By class: images that were neither left out nor tested. Release 0.1.0 did not count them."""
    synthetic: bool = False
    model_labelled: list[str] = []
    """Classes in which a model made some of the labels."""
    called_other: dict[str, int] | None = None
    """In an evaluation, by true class: eyes with no lesion found but a plainly abnormal macula."""
    referrals: dict[str, Referrals] = {}
    """In an evaluation: what each choice of `--sensitivity` gives, for `images` and for `patients`."""
    cautions: list[str] = []
    """Why the figures may be too high. Unlike notes, these go with every table."""
    notes: list[str] = []
    """Sentences for the report, such as the credit for public data. An evaluation's first one says what the
    model was trained on."""
    seconds: dict[str, float] = {}
    """Time spent in each stage."""
