"""The one id of an image's content, whatever its file is called: its SHA-256."""

import hashlib
from pathlib import Path


def content_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_content_id(file: Path) -> str:
    """Blank for anything that cannot be read, a pipe included."""
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""
