"""Which files were screened before, whatever they were called then."""

import os
from collections.abc import Sequence
from pathlib import Path

from retina._parallel.progress import Progress
from retina.imaging.content import content_id, file_content_id
from retina.screening.folder import Folder
from retina.screening.inputs import Entry

# Some file systems keep time in steps of two seconds, within which a file can change and not show it.
_SETTLED_NANOSECONDS = 3 * 10**9


def recognise(entries: Sequence[Entry], folder: Folder) -> None:
    """Give their digest to the entries whose content is finished. An untouched file is not read again."""
    sizes, remembered = folder.journal.file_sizes(), folder.journal.stamps()
    candidates = [entry for entry in entries if not entry.outcome and entry.size in sizes]
    with Progress("Looking for changes", len(candidates)) as progress:
        for entry in candidates:
            digest = remembered.get(_stamp(entry)) or file_content_id(Path(entry.file))
            entry.digest = digest if folder.has(digest) else None
            progress.advance()


def remember(entries: Sequence[Entry], folder: Folder, listed_at: int) -> None:
    """`listed_at` is the time, in nanoseconds, before the files were listed."""
    settled = listed_at - _SETTLED_NANOSECONDS
    folder.journal.set_stamps(
        {
            _stamp(entry): entry.digest
            for entry in entries
            if entry.digest and max(entry.modified, entry.changed) < settled
        }
    )


def _stamp(entry: Entry) -> str:
    """Any change to a file changes this. Its times also keep its name from being guessed."""
    facts = f"{entry.size} {entry.modified} {entry.changed} {entry.inode} "
    return content_id(facts.encode() + os.fsencode(entry.file))[:32]
