"""Patterns such as {patient}/{visit}/{eye}*, which read a photograph's owner from its path."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from retina.data.locate import IMAGE_SUFFIXES
from retina.data.roster.spelling import SIDE_WORD, side_of, sides_in
from retina.data.roster.visits import reads_as_visit
from retina.errors import RetinaError

ROLES = ("patient", "visit", "eye")
_EXAMPLE = 'An example is "{patient}/{visit}/{eye}*".'
_MOST_PIECES = 40
_PIECE = re.compile(r"\{[^{}]*\}|(?<![^/])\*\*+/|\*+|\?|[^{}*?]+|[{}]")
_WORD_EDGE = r"(?:(?<![^\W_])|(?![^\W_]))"
_ANY_EXTENSION = r"\.[^./]*\Z"
_IMAGE_EXTENSION_OR_NONE = rf"(?:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})?\Z"


class _Step(NamedTuple):
    """A `fixed` step is what its regex matches. The others stretch to any place where theirs matches."""

    kind: Literal["fixed", "within a name", "across folders"]
    regex: re.Pattern[str]
    field: str = ""
    separator: str = ""  # the text between the patient and this field, if nothing else is


@dataclass(frozen=True)
class Pattern:
    fields: tuple[str, ...]
    steps: tuple[_Step, ...]

    @property
    def own_columns(self) -> list[str]:
        return [field for field in self.fields if field not in ROLES]

    def read(self, relative_posix_path: str) -> dict[str, str] | None:
        """Each placeholder's text, with the eye as left or right. None unless the path clearly fits."""
        path = unicodedata.normalize("NFC", relative_posix_path)
        # Where a path can be split in several ways, P_01 is a likelier patient than P.
        for likely_only in (True, False):
            if found := _Search(self.steps, path, likely_only).run():
                break
        else:
            return None
        if self._patient_could_be_longer(found):
            return None
        others = sides_in(path) - {found["eye"]} if "eye" in found else set()
        if others and _Search(self.steps, path, likely_only, eye=others.pop()).run():
            return None
        return {field: found[field] for field in self.fields}

    def _patient_could_be_longer(self, found: dict[str, str]) -> bool:
        """To read 01_002_a as patient 01 and visit 002_a might make one person of a whole clinic."""
        return any(
            step.separator in found[step.field]
            and not (step.field == "visit" and reads_as_visit(found["visit"]))
            for step in self.steps
            if step.separator
        )


class _Search:
    """Shortest pieces first. No step is tried twice at one place, so no pattern can take exponential time."""

    def __init__(self, steps: tuple[_Step, ...], path: str, likely_only: bool, eye: str = "") -> None:
        self._steps, self._path, self._likely_only, self._eye = steps, path, likely_only, eye
        self._tried: set[tuple[int, int]] = set()

    def run(self, at: int = 0, start: int = 0, found: dict[str, str] | None = None) -> dict[str, str] | None:
        if at == len(self._steps):
            return found
        self._tried.add((at, start))
        step, found = self._steps[at], found or {}
        for end in self._ends(step, start):
            if (at + 1, end) in self._tried:
                continue
            more = self._with_field(found, step.field, self._path[start:end]) if step.field else found
            if more is not None and (result := self.run(at + 1, end, more)):
                return result
        return None

    def _ends(self, step: _Step, start: int) -> Iterator[int]:
        if step.kind == "fixed":
            if match := step.regex.match(self._path, start):
                yield match.end()
            return
        slash = self._path.find("/", start) if step.kind == "within a name" else -1
        for match in step.regex.finditer(self._path, start):
            if 0 <= slash < match.start():
                return
            yield match.start()

    def _with_field(self, found: dict[str, str], field: str, text: str) -> dict[str, str] | None:
        value = side_of(text) if field == "eye" else text.strip()
        if field in found:
            fits = value.casefold() == found[field].casefold()
        elif field == "eye":
            fits = self._eye in ("", value)
        elif field == "patient" and self._likely_only:
            fits = any(map(str.isdigit, value))
        elif field == "visit" and self._likely_only:
            fits = reads_as_visit(value)
        else:
            fits = True
        return {field: value} | found if value and fits else None


def compile_pattern(text: str) -> Pattern:
    """`*` is any text within a name, `**` any folders and `?` one character. The extension is optional."""
    pieces = _pieces(text)
    any_extension = len(pieces) > 1 and pieces[-1] == "*" and pieces[-2].endswith(".")
    if any_extension:
        pieces = [piece for piece in [*pieces[:-2], pieces[-2].removesuffix(".")] if piece]

    # Built from the end, since a step that stretches ends only where the next one can start.
    following = _ANY_EXTENSION if any_extension else _IMAGE_EXTENSION_OR_NONE
    steps = [_Step("fixed", re.compile(following, re.I))]
    for at, piece in reversed(list(enumerate(pieces))):
        field = piece[1:-1] if piece.startswith("{") else ""
        if not _stretches(piece):
            following = SIDE_WORD if field else "[^/]" if piece == "?" else re.escape(piece)
            steps.append(_Step("fixed", re.compile(following, re.I), field))
            continue
        # Beside a wildcard, a placeholder takes whole words: {patient}* reads 123 from 123_a, and not 1.
        edge = _WORD_EDGE if steps[-1].kind != "fixed" else ""
        edge = "(?<![^/])" if piece == "**/" else edge
        regex = re.compile(f"{edge}(?={following})", re.I)
        after_patient = field and at >= 2 and pieces[at - 2] == "{patient}" and "/" not in pieces[at - 1]
        kind: Literal["within a name", "across folders"] = (
            "across folders" if piece.startswith("**") else "within a name"
        )
        steps.append(_Step(kind, regex, field, pieces[at - 1] if after_patient else ""))
        following = ""
    steps.reverse()
    return Pattern(tuple(dict.fromkeys(step.field for step in steps if step.field)), tuple(steps))


def _stretches(piece: str) -> bool:
    return piece.startswith(("*", "{")) and piece != "{eye}"


def _pieces(text: str) -> list[str]:
    """Placeholders, wildcards and the text between them, each in one spelling."""

    def refusal(cause: str) -> RetinaError:
        return RetinaError(f'The pattern "{text}" {cause}. {_EXAMPLE}')

    plain = unicodedata.normalize("NFC", text).strip().strip("\"'").replace("\\", "/").removeprefix("./")
    if re.match(r"/|~/|[A-Za-z]:/|\.\./", plain):
        raise refusal("starts outside the folder that is screened. Give only the part inside that folder")
    plain = re.sub("/+", "/", plain) + ("**" if plain.endswith("/") else "")
    pieces: list[str] = []
    spelling = {role: role for role in ROLES}
    for piece in _PIECE.findall(plain):
        if piece in ("{", "}"):
            raise refusal(f"has a {piece} without its partner. Put each placeholder between {{ and }}")
        if piece.startswith("{"):
            name = piece[1:-1].strip()
            if not re.fullmatch(r"\w[\w -]*", name):
                raise refusal(f"has {piece}, which is not a name. Use letters and digits between the braces")
            piece = "{" + spelling.setdefault(name.casefold(), name) + "}"
            if pieces and pieces[-1].startswith("{") and _stretches(pieces[-1]) and _stretches(piece):
                raise refusal(
                    f"does not say where {pieces[-1]} ends. Type what stands between it and {piece}"
                )
        pieces.append(re.sub(r"\*{3,}", "**", piece))
    if not any(piece.startswith("{") for piece in pieces):
        raise refusal(
            "has no placeholder. Use {patient}, {visit} or {eye}, with quotation marks around it all"
        )
    if len(pieces) > _MOST_PIECES:
        raise refusal(f"has more than {_MOST_PIECES} parts. Put * for those that do not matter")
    return pieces
