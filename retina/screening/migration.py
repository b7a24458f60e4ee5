"""Bringing a screening folder of format 1, and its key, up to date."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from retina._io.spreadsheet import read_rows
from retina.imaging.content import content_id
from retina.screening.folder import EVIDENCE, RESULTS, WORKBOOK, Folder
from retina.screening.inputs import Entry
from retina.screening.pseudonyms.keys import Key

old_id = xxhash.xxh3_128_hexdigest


def migrate(folder: Folder, entries: Sequence[Entry], paths: Sequence[Path], key: Key | None) -> bool:
    """Format 1 named content by another hash, and its key held none.

    Returns whether the folder is of that format and knows any of these files or paths.
    """
    journal = folder.journal
    if journal.note("format") != 1:
        return False
    sizes, known = journal.file_sizes(), dict(journal.statuses())
    by_old_digest, by_name = {}, {}
    for entry in entries:
        if not entry.outcome and entry.size in sizes:
            with suppress(OSError):  # screening the file will report this
                content = Path(entry.file).read_bytes()
                if (old := old_id(content)) in known:
                    by_old_digest[old] = by_name[entry.name] = content_id(content)
    for name in (WORKBOOK, EVIDENCE):  # tables that nobody has edited need not be set aside
        if (table := folder.path / name).is_file() and old_id(table.read_bytes()) == journal.note(name):
            folder.wrote(name)
    if key and (folder.path / RESULTS).exists():
        thumbnails = {row.get("path"): row.get("thumbnail", "") for row in read_rows(folder.path / RESULTS)}
        with key.editing(journal) as rows:
            for row in rows:
                if row.get("content") or row["pseudonym"] not in thumbnails:
                    continue
                # A thumbnail is named by the content that was scored. An ungradable picture has none.
                old = "".join(Path(thumbnails[row["pseudonym"]].removesuffix(".jpg")).parts[1:])
                row["content"] = by_old_digest.get(old, old) if old else by_name.get(row["path"], "")
    sources = {old_id(os.fsencode(path.resolve())) for path in paths}
    return bool(by_old_digest or sources.intersection(journal.note("sources") or ()))
