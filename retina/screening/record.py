"""What a screening says about itself, in screening.json."""

import datetime
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retina import __version__
from retina.model.classes import normal_class, other_label
from retina.model.referral import ReferralRule
from retina.screening.folder import RECORD
from retina.screening.journal import FORMAT

PeopleCounts = dict[str, int]
"""`patients`, `visits`, `misfiled` photographs, and patients by their `refer` at their latest visit."""


@dataclass
class ScreeningRecord:
    """What screening.json holds."""

    model: str
    """The model's digest."""
    built_in: bool
    classes: list[str]
    pseudonymised: bool
    referral: ReferralRule
    synthetic_images: bool = False
    synthetic_model: bool = False
    statuses: dict[str, int] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    flagged: int = 0
    copies: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    referred: dict[str, int] = field(default_factory=dict)
    people: PeopleCounts = field(default_factory=dict)
    measured: bool = False
    microns_per_pixel: float | None = None
    scales: dict[str, int] = field(default_factory=dict)
    """How many measured eyes took their scale from each source."""
    folders: list[str] = field(default_factory=list)
    """The names of the first few folders screened, unless names are hidden."""
    date: str = field(default_factory=lambda: datetime.date.today().isoformat())
    version: str = __version__
    format: int = FORMAT


def read_summary(out: Path) -> ScreeningRecord:
    saved = json.loads((out / RECORD).read_text(encoding="utf-8"))
    return ScreeningRecord(**saved | {"referral": ReferralRule(**saved["referral"])})


def labels_of(classes: Sequence[str]) -> list[str]:
    """A model without a normal class always names one of its own."""
    return [*classes, other_label(classes)] if normal_class(classes) else list(classes)
