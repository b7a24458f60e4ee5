"""Random names in place of file names, and the key file that links the two."""

import secrets
from pathlib import Path

from retina._io import spreadsheet
from retina.errors import RetinaError
from retina.screening.inputs import Entry, printable
from retina.screening.journal import Journal

_COLUMNS = ["pseudonym", "path", "file"]


def key_location(out: Path, key: Path | None) -> Path:
    """Beside the output folder and never in it, so that sharing the folder does not share the names."""
    out = out.resolve()
    key = key or out.with_name(f"{out.name}-key.csv")
    if key.resolve().is_relative_to(out):
        raise RetinaError(f"The key {key} would travel with the results in {out}. Put it somewhere else.")
    return key


def pseudonymise(entries: list[Entry], key: Path, journal: Journal) -> None:
    """Rename and reorder `entries`. A key only ever grows, so tables that were shared can still be traced."""
    rows = _read(key)
    witness = journal.note("a pseudonym")
    if witness and not any(row["pseudonym"] == witness for row in rows):
        raise RetinaError(
            f"The key to these results is not at {key}. Put it back, give its place with --key, "
            "or choose another output folder."
        )
    # Cameras reuse file names, so a short name means the same file only when a screening is resumed.
    known = {row["path" if witness else "file"]: row["pseudonym"] for row in rows}
    for entry in entries:
        file = printable(entry.file)
        pseudonym = known.pop(entry.name if witness else file, None)
        if pseudonym is None:
            pseudonym = f"image-{secrets.token_hex(8)}"
            rows.append({"pseudonym": pseudonym, "path": entry.name, "file": file})
        entry.name = pseudonym
    entries.sort(key=lambda entry: entry.name)  # the order of the rows would give the names' order away
    key.parent.mkdir(parents=True, exist_ok=True)
    if len(rows) > len(_read(key)):
        header = list(rows[0])  # with any columns that the user added
        spreadsheet.write_rows(key, header, ([row.get(name) for name in header] for row in rows), bom=True)
        key.chmod(0o600)
    journal.set_note("a pseudonym", witness or entries[0].name)


def _read(key: Path) -> list[dict[str, str]]:
    if not key.exists():
        return []
    try:
        rows = [row for row in spreadsheet.read_rows(key) if any(row.values())]
    except UnicodeDecodeError:
        rows = []
    if not rows or not all(name in row for row in rows for name in _COLUMNS):
        raise RetinaError(
            f"{key} is not a key as retina wrote it, and will not be overwritten. "
            "Restore the original, or name another file with --key."
        )
    return rows
