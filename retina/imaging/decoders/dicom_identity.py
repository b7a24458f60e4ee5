"""Whose a DICOM file is. It is read only when the user asks, and must leave only as a pseudonym."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import pydicom

_TAGS = ["PatientID", "IssuerOfPatientID", "PatientBirthDate", "StudyDate"]
# What an export writes for everybody once it has been anonymised.
_NOBODY = re.compile(r"0*|anon\w*|unknown|none|n/?a|removed|de-?identified|patient|test", re.IGNORECASE)


class Identity(NamedTuple):
    patient: str
    """The id with its issuer and the date of birth, since two hospitals may give two people one number."""
    date: str
    """Of the examination, as ISO; blank if unknown."""


def read_identity(file: Path) -> Identity | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=_TAGS)
            patient, issuer, born, date = (str(header.get(tag) or "").strip() for tag in _TAGS)
    except Exception:  # not DICOM, or damaged: screening the file says which
        return None
    if _NOBODY.fullmatch(patient):
        return None
    day = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", date)
    return Identity(" / ".join(filter(None, (patient, issuer, born))), "-".join(day.groups()) if day else "")
