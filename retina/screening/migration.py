"""Bringing a screening folder of format 1, and its key, up to date."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from retina._io.spreadsheet import read_rows
from retina.screening.folder import RESULTS, Folder, digest_of
from retina.screening.inputs import Entry
from retina.screening.pseudonyms import editing


def migrate(folder: Folder, entries: Sequence[Entry], key: Path | None) -> bool:
    """Format 1 named content by another hash, and its key held none. Returns whether any file was known."""
    journal = folder.journal
    if journal.note("format") != 1:
        return False
    sizes, known = journal.file_sizes(), dict(journal.statuses())
    by_old_digest, by_name = {}, {}
    for entry in entries:
        if not entry.outcome and entry.size in sizes:
            with suppress(OSError):  # screening the file will report this
                content = Path(entry.file).read_bytes()
                if (old := xxhash.xxh3_128_hexdigest(content)) in known:
                    by_old_digest[old] = by_name[entry.name] = digest_of(content)
    if key and (folder.path / RESULTS).exists():
        table = {row.get("path"): row.get("thumbnail", "") for row in read_rows(folder.path / RESULTS)}
        with editing(key) as rows:
            for row in rows:
                if row["content"] or row["pseudonym"] not in table:
                    continue
                # A thumbnail is named by the content that was scored. An ungradable picture has none.
                old = "".join(Path(table[row["pseudonym"]].removesuffix(".jpg")).parts[1:])
                row["content"] = by_old_digest.get(old, old) if old else by_name.get(row["path"], "")
    return bool(by_old_digest)
