"""What screening found in one file, and when a person should look at it."""

from collections.abc import Sequence
from typing import NamedTuple

from retina.imaging.eye import ERROR, SKIPPED, UNGRADABLE

SCORED = "scored"
STATUSES = (SCORED, UNGRADABLE, SKIPPED, ERROR)

CLOSE_CALL = "close call"
BOTH_LESIONS = "signs of both lesions"
ABNORMAL_MACULA = "abnormal macula"
POOR_PICTURE = "poor picture"
OTHER_SIDE = "looks like the other eye"
NO_PATIENT = "no patient"
FILED_TWICE = "also filed elsewhere"
FLAG_MEANINGS = {
    CLOSE_CALL: "The label's probability is under 70%.",
    BOTH_LESIONS: "Some spots look like exudates and others like drusen. The label names the stronger.",
    ABNORMAL_MACULA: "The macula also shows a large change, such as a scar or a haemorrhage.",
    POOR_PICTURE: "The picture is too poor to show that an eye is normal, but a lesion is plain in it.",
    OTHER_SIDE: "The optic disc is not where the recorded side would have it: misfiled, or mirrored?",
    NO_PATIENT: "The file is not in the sheet, or does not fit the pattern, so it counts for nobody.",
    FILED_TWICE: "The very same photograph is filed under another patient, visit or eye. Correct the filing.",
}

SURE_PROBABILITY = 0.7
"""A label less probable than this is a close call."""
REAL_PROBABILITY = 0.2
"""The evidence for a lesion at least this probable is worth showing."""


class Mark(NamedTuple):
    """A spot of evidence, placed both in the original's pixels and as fractions of the thumbnail."""

    label: str
    x: float
    y: float
    strength: float
    atoms: str
    thumbnail_x: float
    thumbnail_y: float


class Outcome(NamedTuple):
    """All that follows from a file's content. Positions are (x, y) in the original's pixels."""

    status: str
    reason: str = ""
    label: str = ""
    probabilities: Sequence[float] = ()
    other_finding: float | None = None
    flags: Sequence[str] = ()
    tagged_side: str | None = None
    seen_side: str | None = None
    fovea: Sequence[float] | None = None
    disc: Sequence[float] | None = None
    box: Sequence[float] | None = None
    """The thumbnail's square: left, top, width, height."""
    evidence: Sequence[Mark] = ()

    def side(self, listed: str = "") -> str | None:
        """The user's sheet overrides the file's tag, and either overrides the picture."""
        return listed or self.tagged_side or self.seen_side

    def review_flags(self, listed_side: str = "") -> list[str]:
        sides = set(filter(None, [listed_side, self.tagged_side, self.seen_side]))
        return [*self.flags, OTHER_SIDE] if len(sides) > 1 else list(self.flags)
