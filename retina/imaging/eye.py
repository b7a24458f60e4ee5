"""A file or an array to a graded eye: the one route by which every job reads images.

Numerical libraries are imported only where an image is read. The parent process of a screening needs just
the names here, and would take twice as long over one image if it loaded them too.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retina.imaging.content import content_id
from retina.imaging.errors import ImageError, NotAnImage, Ungradable, plain_memory_errors

if TYPE_CHECKING:
    import numpy as np

    from retina.imaging.field import Field
    from retina.imaging.quality import Quality

OK, UNGRADABLE, SKIPPED, ERROR = "ok", "ungradable", "skipped", "error"
# For one file. A worker's first also waits for compilation, on what may be a busy laptop.
TIMEOUT_SECONDS = 300


class Framing(NamedTuple):
    """How a field is cut out. A model needs the framing that it was trained with."""

    size: int = 512
    scaling: str = "anatomy"


USUAL_FRAMING = Framing()


class Eye(NamedTuple):
    status: str
    reason: str = ""
    """Why it is not `OK`, with the remedy."""
    sha256: str = ""
    """Blank for an array, and for a file that was not read."""
    field: Field | None = None
    """An ungradable picture has one too, unless it is blank."""
    quality: Quality | None = None
    """Given with the field."""
    image: bytes | np.ndarray | None = None
    """What the field was cut from, so that a second look cannot meet another file."""


def read_eye(source: Path | bytes | np.ndarray, framing: Framing = USUAL_FRAMING) -> Eye:
    """Read an image, cut out its field and judge it. Whatever is wrong with the image is told, not raised."""
    from retina.imaging.load import load_field, read_image_bytes
    from retina.imaging.quality import judge

    sha256 = ""
    try:
        image = read_image_bytes(source) if isinstance(source, Path) else source
        sha256 = content_id(image) if isinstance(image, bytes) else ""
        field = load_field(image, *framing)
        with plain_memory_errors():
            quality = judge(field)
    except Exception as error:
        return failed(error)._replace(sha256=sha256)
    return Eye(UNGRADABLE if quality.reason else OK, quality.reason or "", sha256, field, quality, image)


def failed(error: Exception) -> Eye:
    """What to tell of an error met on one image. A broken installation is raised: no file is to blame."""
    if isinstance(error, ImportError):
        raise error
    if isinstance(error, ImageError):
        return Eye({NotAnImage: SKIPPED, Ungradable: UNGRADABLE}.get(type(error), ERROR), error.reason)
    if isinstance(error, MemoryError):
        return Eye(
            ERROR, "The computer ran out of memory. Close other programs, or lower --jobs, and run again."
        )
    return crashed(type(error).__name__)  # its message could quote a file name or a header


def crashed(cause: str) -> Eye:
    return Eye(
        ERROR,
        f"The program failed on this file ({cause}), perhaps for lack of memory. "
        "Run again; if it fails again, export it as JPEG or PNG.",
    )
