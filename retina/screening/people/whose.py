"""Whose a photograph is, and the options that say how to find out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from retina.errors import RetinaError

# How two eyes' measurements make a person's: the worse of the two.
MEASURED = {
    "exudate_mm2": max,
    "drusen_mm2": max,
    "oedema_grade": max,
    "nearest_exudate_mm": min,
    "largest_druse_um": max,
}


class Whose(NamedTuple):
    """Blank where unknown."""

    patient: str = ""
    visit: str = ""
    eye: str = ""
    findings: str = ""
    """The user's own grade: class names joined by semicolons."""
    own: Mapping[str, str] = {}
    """The user's other columns, by heading."""


NOBODY = Whose()


class Photograph(NamedTuple):
    """What the tables of people need of one row of results."""

    name: str
    whose: Whose
    side: str | None
    label: str
    """Blank unless it was scored."""
    probabilities: Sequence[float]
    refer: str
    flags: Sequence[str]
    measurements: Mapping[str, Any]
    content: str = ""
    grade: str = ""
    """What the graders in `retina review` came to."""
    is_misfiled: bool = False
    """It may be another patient's, or from another visit."""


@dataclass(frozen=True)
class PeopleOptions:
    sheet: Path | None = None
    data: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    pattern: str | None = None
    dicom_ids: bool = False
    by: Sequence[str] = ()
    """Headings to estimate prevalence by."""
    disagreement: str = "majority"

    @property
    def are_given(self) -> bool:
        return bool(self.sheet or self.pattern is not None or self.dicom_ids)

    def check(self, paths: Sequence[Path]) -> None:
        if not paths and not self.sheet:
            raise RetinaError(
                "No paths were given. Give the photographs' folder, or a sheet of them with --list."
            )
        if self.sheet and self.pattern is not None and (self.data or not paths):
            raise RetinaError("With --pattern, give the photographs' folder as PATH, and leave out --data.")
        if not self.sheet and (self.data or self.columns or self.labels):
            raise RetinaError(
                "--data, --column and --label describe a sheet. Add --list SHEET, or leave them out."
            )
        if self.by and not self.are_given:
            raise RetinaError("--by divides patients by a column of theirs. Add --list or --pattern.")


NO_PEOPLE = PeopleOptions()
