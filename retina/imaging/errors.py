"""The three ways in which a file fails to yield a field. None of them may ever read as a normal eye."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from retina.errors import RetinaError

_OUT_OF_MEMORY = re.compile(
    r"(insufficient|out of|not enough|cannot allocate) memory|memory allocation|bad.alloc|failed to allocate"
    r"|MEM_ERROR|OUT_OF_MEMORY|failed to map segment",
    re.IGNORECASE,
)


class ImageError(RetinaError):
    """A file that gave no field.

    `reason` holds the cause and the remedy. It never holds the file's name or anything from its header,
    so it is safe in a pseudonymised table.
    """

    def __init__(self, reason: str, file: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.file = file

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}" if self.file else self.reason


class NotAnImage(ImageError):
    """The file is something other than a photograph, and nothing is wrong with it."""


class Unreadable(ImageError):
    """The file should hold a photograph but is damaged, unsupported or over a limit."""


class Ungradable(ImageError):
    """The picture was read, but no eye can be judged from it."""


@contextmanager
def plain_memory_errors() -> Iterator[None]:
    """Raise MemoryError where OpenCV, a codec or the system reports a lack of memory in its own way."""
    try:
        yield
    except (ImageError, MemoryError):
        raise
    except Exception as error:
        if _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError from None
        raise
