"""The guard on every output folder: it serves one run at a time, and nothing foreign in it is touched."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from retina.errors import RetinaError

LOCK_NAME = ".retina-lock"
_NOBODYS = {LOCK_NAME, ".DS_Store", "Thumbs.db", "desktop.ini"}  # the last three are left by file browsers


class Busy(RetinaError):
    """Another run has the folder."""


def names_in(folder: Path) -> set[str]:
    """What somebody has put in the folder."""
    return {child.name for child in folder.iterdir()} - _NOBODYS if folder.is_dir() else set()


def refuse_foreign(folder: Path, marker: str, kind: str) -> None:
    """Refuse a folder that is neither empty nor marked as `kind` by holding `marker`."""
    if (names := names_in(folder)) and marker not in names:
        raise RetinaError(
            f"{folder} already holds something other than {kind}, such as {min(names)}. "
            "Choose a new folder for the results."
        )


@contextmanager
def guarded(
    folder: Path,
    check: Callable[[], object] = lambda: None,
    *,
    remove_if_empty: bool = False,
    wait_seconds: float = 0,
) -> Iterator[None]:
    """Make the folder if need be, and keep other runs out. The lock ends with the process, however that ends.

    `check` raises if this run may not use the folder. It is called before the folder is touched, and again
    under the lock, since another run may have finished in between.
    """
    if folder.exists() and not folder.is_dir():
        raise RetinaError(f"{folder} is a file. Choose a new folder for the results.")
    check()
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK_NAME).acquire(timeout=wait_seconds)
    except Timeout:
        raise Busy(
            f"Another run is writing to {folder}. Wait for it, or choose another output folder."
        ) from None
    try:
        with held:
            check()
            yield
    finally:
        if (is_new or remove_if_empty) and not names_in(folder):
            with suppress(OSError):
                (folder / LOCK_NAME).unlink(missing_ok=True)
                folder.rmdir()
