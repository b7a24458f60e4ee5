"""Which column of a user's sheet is which."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from retina.data.graders.headings import grade_headings_score
from retina.data.table import tidy
from retina.errors import RetinaError

# Headings that are understood without being named in the config, as `_letters` spells them, likeliest first.
# The list for patients is generous, because missing that column would put fellow eyes in different folds.
_IMAGE = "(image|img|photo|picture)"
_NUMBER = "(id|identifier|no|nr|num|number|code)"
_USUAL_HEADINGS = {
    "path": (rf"{_IMAGE}?(file)?path", rf"{_IMAGE}?file(name)?", rf"{_IMAGE}(name)?", rf"{_IMAGE}id"),
    "label": (r"labels|class(name|label)?|diagnosis",),
    "patient": (
        rf"(patient|pat|pt){_NUMBER}?|idpatient|patients|pid",
        rf"(subject|subj|participant|person){_NUMBER}?",
        rf"mrn|hospital(no|number)|case{_NUMBER}",
    ),
    "eye": ("laterality",),
}
_RESERVED = ("file", "mask_file", "group", "sha256", "mask_sha256")  # filled in by the reader or a study
_FOR_A_ROLE = 3  # more than any headings of grades score
_OR_NAME_IT = "or name it under `columns` in the config (without a config, with --column)"


@dataclass(frozen=True)
class Roles:
    """The columns that one kind of sheet is searched for."""

    essential: tuple[str, ...]
    optional: tuple[str, ...]


MANIFEST_ROLES = Roles(("path",), ("label", "patient", "eye", "source", "mask", "fold"))


def column_name(heading: str) -> str:
    """A heading in lower case, with single spaces."""
    return " ".join(tidy(heading).lower().split())


def kept_as(heading: str) -> str:
    """The name under which a manifest's frame keeps the user's column of this heading."""
    name = column_name(heading)
    return f"{name} 2" if name in _RESERVED else name


def value_key(value: str) -> str:
    """What two spellings of one value share. Programs write the grade 1 as 1.0 in a column with gaps."""
    plain = column_name(unicodedata.normalize("NFKC", value))
    return re.sub(r"^(\d+)[.,]0+$", r"\1", plain).removesuffix(".")


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold()) or heading


def columns_for(header: list[str], role: str, columns: Mapping[str, str]) -> list[int]:
    """The positions of the headings that fit a role best."""
    headings = [_letters(heading) for heading in header]
    if role in columns:
        return [at for at, name in enumerate(headings) if name == _letters(columns[role])]
    taken = set(map(_letters, columns.values()))
    for pattern in (role, *_USUAL_HEADINGS.get(role, ())):
        if found := [
            at for at, name in enumerate(headings) if name not in taken and re.fullmatch(pattern, name)
        ]:
            return found
    return []


def header_score(row: list[str], columns: Mapping[str, str]) -> int:
    """How well this row would do as the header: best with a path and a label, next with a path and grades."""
    has_path, has_label = (bool(columns_for(row, role, columns)) for role in ("path", "label"))
    if has_path and not has_label:
        return _FOR_A_ROLE + grade_headings_score(row)
    return _FOR_A_ROLE * (has_path + has_label)


def name_columns(path: Path, header: list[str], columns: Mapping[str, str], wanted: Roles) -> list[str]:
    """A distinct name for each column: its role where it has one, otherwise its own heading."""
    roles: dict[int, str] = {}
    for role in dict.fromkeys([*columns, *wanted.essential, *wanted.optional]):
        found = columns_for(header, role, columns)
        if len(found) > 1 and role != "eye":
            raise RetinaError(
                f"{path}: more than one column could be the {role}: {quoted([header[at] for at in found])}. "
                f"Head exactly one of them '{role}', {_OR_NAME_IT}."
            )
        if not found and (role in wanted.essential or role in columns):
            raise RetinaError(no_column(path, header, role, columns.get(role, role)))
        if found and roles.setdefault(found[0], role) != role:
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


def no_column(path: Path, header: list[str], role: str, heading: str) -> str:
    return (
        f"{path}: there is no column '{heading}'; the header has {quoted(header)}. "
        f"Head the right column '{role}', {_OR_NAME_IT}."
    )


def quoted(headings: list[str]) -> str:
    return ", ".join(f"'{heading[:40]}'" for heading in headings[:30] if heading)
