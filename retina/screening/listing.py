"""What a screening leaves for its review: which content each row is, and what its patients' tables need."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retina._io.files import write_text
from retina.screening.folder import LISTING
from retina.screening.people.whose import Photograph, Whose

if TYPE_CHECKING:
    from retina.model.held_out import HeldOut


class Listed(NamedTuple):
    """A row of the results that is a picture, scored or not."""

    name: str
    content: str
    size: int
    file: str
    """Blank where names are hidden."""
    label: str
    """The model's, or the status of a picture that has none."""
    patient: str = ""
    visit: str = ""
    eye: str = ""
    box: Sequence[float] | None = None


@dataclass
class Listing:
    hides_files: bool
    photographs: list[Listed] = field(default_factory=list)
    people: list[Photograph] = field(default_factory=list)
    """The photographs that have a patient."""
    by: Sequence[str] = ()
    held_out: HeldOut | None = None

    def write(self, out: Path) -> None:
        scores = self.held_out and {name: array.tolist() for name, array in vars(self.held_out).items()}
        write_text(out / LISTING, json.dumps(vars(self) | {"held_out": scores}, separators=(",", ":")))


def read_listing(out: Path) -> Listing:
    import numpy as np

    from retina.model.held_out import HeldOut

    saved = json.loads((out / LISTING).read_text(encoding="utf-8"))
    scores = saved["held_out"]
    return Listing(
        saved["hides_files"],
        [Listed(*cells) for cells in saved["photographs"]],
        [Photograph(name, Whose(*whose), *rest) for name, whose, *rest in saved["people"]],
        saved["by"],
        scores and HeldOut(**{name: np.array(values) for name, values in scores.items()}),
    )
