"""What is known of each image before any study: whether it can be used, and which others are copies of it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from retina._parallel.workers import Crashed, Workers
from retina.data.check.copies import Signature, similar_pairs, vessel_signature
from retina.data.groups import connected, same_value_pairs
from retina.imaging.errors import ImageError, Ungradable
from retina.imaging.field import Field
from retina.imaging.load import load_field, read_image_bytes
from retina.imaging.quality import ungradable_reason


@dataclass(frozen=True, eq=False)
class Fingerprint:
    sha256: str  # blank if the file was not read
    status: Literal["ok", "ungradable", "unreadable"]
    reason: str = ""
    size: tuple[int, int] | None = None  # width, height
    signature: Signature | None = None


def signature(field: Field) -> Signature:
    return vessel_signature(field.pixels, field.mask)


def examine(file: Path | str, size: int = 512) -> tuple[Fingerprint, Field | None]:
    """A file's fingerprint with its field, for callers that would otherwise decode it again."""
    sha256 = ""
    try:
        content = read_image_bytes(Path(file))
        sha256 = hashlib.sha256(content).hexdigest()
        field = load_field(content, size)
    except ImageError as error:
        return Fingerprint(
            sha256, "ungradable" if isinstance(error, Ungradable) else "unreadable", error.reason
        ), None
    if reason := ungradable_reason(field):
        return Fingerprint(sha256, "ungradable", reason, field.original_size, signature(field)), field
    return Fingerprint(sha256, "ok", "", field.original_size, signature(field)), field


def fingerprint(file: Path | str) -> Fingerprint:
    return examine(file)[0]


def unreadable_if_crashed(outcome: Fingerprint | Crashed) -> Fingerprint:
    return Fingerprint("", "unreadable", outcome.reason) if isinstance(outcome, Crashed) else outcome


def fingerprint_files(
    files: Sequence[Path | str], workers: Workers, advance: Callable[[int], object] | None = None
) -> list[Fingerprint]:
    """Fingerprints in the order of `files`. `advance` is told how many more are done."""
    listings = Counter(files)
    found = {}
    for file, outcome in workers.map(fingerprint, listings):
        found[file] = unreadable_if_crashed(outcome)
        if advance:
            advance(listings[file])
    return [found[file] for file in files]


def copy_groups(fingerprints: Sequence[Fingerprint]) -> NDArray[np.intp]:
    """A number for each image, shared by the copies of one photograph, exact or not."""
    # One image stands for each content, in the order of the hashes, so the order of the rows plays no part.
    by_content = {each.sha256: (row, each.signature) for row, each in enumerate(fingerprints)}
    distinct = [(row, rings) for _, (row, rings) in sorted(by_content.items()) if rings is not None]
    near = similar_pairs([rings for _, rings in distinct])
    pairs = [(distinct[first][0], distinct[second][0]) for first, second in near]
    return connected(len(fingerprints), pairs + same_value_pairs(each.sha256 for each in fingerprints))
