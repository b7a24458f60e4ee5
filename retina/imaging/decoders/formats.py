"""What a file is, from its first bytes. Its name only decides what to say when it is not an image."""

import re
from pathlib import PurePath

from retina.imaging import reasons
from retina.imaging.errors import NotAnImage, Unreadable

HEAD_BYTES = 1024

# DICOM comes first, because its preamble may imitate a TIFF. Formats are named as Pillow's plug-ins are.
_SIGNATURES = {
    "Dicom": rb".{128}DICM|[\x02\x08]\x00.\x00.*1\.2\.840\.10008\.",
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG",
    "Tiff": rb"II[*+]\x00|MM\x00[*+]",
    "Bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00",
    "Ppm": rb"P[2356]\s+(#[^\n]*\n\s*)*\d+\s+\d+\s",
    "WebP": rb"RIFF.{4}WEBP",
}
_OTHER_PICTURES = rb"GIF8[79]a|.{4}ftyp(hei|mif1|avif|crx)|.{4}jP  |\xff\x4f\xff\x51|\xff\x0a|.{4}JXL |8BPS"
_PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".pnm", ".webp"),
    *(".dcm", ".dicom", ".gif", ".heic", ".jp2"),
}
_ARCHIVE_SUFFIXES = {".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"}
_OCT_SUFFIXES = {".e2e", ".fda", ".fds", ".oct", ".vol"}


def identify(head: bytes, name: str = "") -> str:
    """The format of the file that starts with `head`. Raises NotAnImage or Unreadable if it has none."""
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    suffix = PurePath(name).suffix.lower()
    if name.startswith("._") or head.startswith(b"\x00\x05\x16\x07"):
        raise NotAnImage(reasons.MAC_COMPANION)
    if head.startswith(b"%PDF"):
        raise NotAnImage(reasons.PDF)
    if re.match(_OTHER_PICTURES, head, re.DOTALL):
        raise Unreadable(reasons.UNSUPPORTED)
    # DICOM exports often have no suffix, or a numeric one, so such a file left blank is a failed export.
    may_be_dicom = not suffix.strip(".0123456789") and not name.startswith(".")
    if suffix in _PICTURE_SUFFIXES or (may_be_dicom and not any(head)):
        raise Unreadable(reasons.MISNAMED if head else reasons.EMPTY)
    if suffix in _OCT_SUFFIXES:
        raise NotAnImage(reasons.OCT)
    raise NotAnImage(reasons.ARCHIVE if suffix in _ARCHIVE_SUFFIXES else reasons.OTHER_FILE)
