"""Which column of a user's sheet is which."""

import re
from collections.abc import Mapping
from pathlib import Path

from retina.data.table import tidy
from retina.errors import RetinaError

# Headings that are understood without being named in the config, as `_letters` spells them.
# The list for patients is generous, because missing that column would put fellow eyes in different folds.
_USUAL_HEADINGS = {
    "path": r"(image|img|photo|picture)?(file)?(name|path)|(image|img|photo|picture)(file)?|file",
    "label": r"labels|class(name|label)?|diagnosis",
    "patient": r"(patient|pat|pt|subject|subj|participant|person)(id|identifier|no|nr|num|number|code)?"
    r"|id(patient|subject)|patients|caseid|mrn|pid",
    "eye": r"laterality",
}
_RESERVED = ("file", "mask_file")  # filled in by the reader


def column_name(heading: str) -> str:
    """The name that a heading has in a manifest's frame: lower case, single spaces."""
    return " ".join(tidy(heading).lower().split())


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold()) or heading


def _candidates(header: list[str], role: str, columns: Mapping[str, str]) -> list[int]:
    headings = [_letters(heading) for heading in header]
    for wanted in (columns.get(role), None if role in columns else role):
        if wanted and (exact := [at for at, name in enumerate(headings) if name == _letters(wanted)]):
            return exact
    if role in columns:
        return []
    taken = {"name", *map(_letters, columns.values())}  # a bare "name" is as likely a person's
    usual = _USUAL_HEADINGS.get(role, role)
    return [at for at, name in enumerate(headings) if name not in taken and re.fullmatch(usual, name)]


def header_score(row: list[str], columns: Mapping[str, str]) -> int:
    """How many of the two essential columns this row would name if it were the header."""
    return sum(bool(_candidates(row, role, columns)) for role in ("path", "label"))


def name_columns(path: Path, header: list[str], columns: Mapping[str, str], required: list[str]) -> list[str]:
    """A distinct name for each column: its role where it has one, otherwise its own heading."""
    roles: dict[int, str] = {}
    for role in dict.fromkeys([*columns, *_USUAL_HEADINGS, "source", "mask", "fold"]):
        found = _candidates(header, role, columns)
        if len(found) > 1 and role != "eye":
            raise RetinaError(
                f"{path}: more than one column could be the {role}: {_quoted([header[at] for at in found])}. "
                f"Head exactly one of them '{role}', or name it under `columns` in the config."
            )
        if not found and (role in required or role in columns):
            raise RetinaError(
                f"{path}: there is no column '{columns.get(role, role)}'; the header has {_quoted(header)}. "
                f"Head the right column '{role}', or name it under `columns` in the config."
            )
        if found and roles.setdefault(found[0], role) != role and role in columns:
            raise RetinaError(
                f"{path}: the column '{header[found[0]]}' is named as both {roles[found[0]]} and {role}. "
                "Give each a column of its own."
            )

    names = []
    uses = dict.fromkeys([*roles.values(), *_RESERVED], 1)
    for at, heading in enumerate(header):
        name = roles.get(at) or column_name(heading) or f"column {at + 1}"
        while at not in roles and name in uses:
            uses[name] += 1
            name = f"{name} {uses[name]}"
        uses.setdefault(name, 1)
        names.append(name)
    return names


def _quoted(headings: list[str]) -> str:
    return ", ".join(f"'{heading[:40]}'" for heading in headings[:30] if heading)
