"""What is known of each image before any study: whether it can be used, and which others are copies of it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retina._parallel.progress import Progress
from retina._parallel.workers import Crashed, Workers
from retina.data.check.copies import Signature, similar_pairs, vessel_signature
from retina.data.groups import connected, same_value_pairs
from retina.imaging.eye import OK, TIMEOUT_SECONDS, UNGRADABLE, Eye, crashed, read_eye


class Fingerprint(NamedTuple):
    """What is kept of an `Eye` once its pixels are let go."""

    sha256: str
    status: str
    reason: str = ""
    size: Sequence[int] | None = None  # width, height
    signature: Signature | None = None
    side: str | None = None  # as the picture shows it

    @classmethod
    def of(cls, eye: Eye) -> "Fingerprint":
        if (field := eye.field) is None:
            return cls(eye.sha256, eye.status, eye.reason)
        signature = vessel_signature(field.pixels, field.mask)
        side = field.anatomy.side if field.anatomy else None
        return cls(eye.sha256, eye.status, eye.reason, field.original_size, signature, side)

    @property
    def was_read(self) -> bool:
        return self.status in (OK, UNGRADABLE)


def fingerprint(file: Path | str) -> Fingerprint:
    return Fingerprint.of(read_eye(Path(file)))


def fingerprint_files(
    files: Iterable[str], workers: Workers, examine: Callable[[str], Fingerprint] = fingerprint
) -> dict[str, Fingerprint]:
    """By file. Blank names are passed over."""
    distinct, found = [file for file in dict.fromkeys(files) if file], {}
    with Progress("Reading images", len(distinct)) as progress:
        for file, outcome in workers.map(examine, distinct, timeout=TIMEOUT_SECONDS):
            found[file] = Fingerprint.of(crashed(outcome.reason)) if isinstance(outcome, Crashed) else outcome
            progress.advance()
    return found


def copy_groups(fingerprints: Sequence[Fingerprint]) -> NDArray[np.intp]:
    """A number for each image, shared by the copies of one photograph, exact or not."""
    # One image stands for each content, in the order of the hashes, so the order of the rows plays no part.
    by_content = {each.sha256: (row, each.signature) for row, each in enumerate(fingerprints)}
    distinct = [(row, rings) for _, (row, rings) in sorted(by_content.items()) if rings is not None]
    near = similar_pairs([rings for _, rings in distinct])
    pairs = [(distinct[first][0], distinct[second][0]) for first, second in near]
    return connected(len(fingerprints), pairs + same_value_pairs(each.sha256 for each in fingerprints))
