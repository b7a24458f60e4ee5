"""Reading a config as people type it, and saying what is wrong in their terms."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from retina.data.table import decode
from retina.errors import RetinaError

MAX_BYTES = 200_000
Settings = TypeVar("Settings", bound=BaseModel)

_TOKEN = re.compile(
    "|".join(
        [
            r"#.*",
            r"""(?s:"{3}.*?"{3}|'{3}.*?'{3})""",
            r"'[^'\n]*'",
            # Valid TOML whose only escapes are those that no Windows path resembles.
            r'"(?:[^"\\\n]|\\\\|\\"(?! *(?:$|[#,\]}])))*"',
            '(?P<text>"[^"\n]*"|["\u201c\u201d\u201e][^"\u201c\u201d\u201e\n]*["\u201c\u201d]'
            "|['\u2018\u2019][^'\u2018\u2019\"\n]*['\u2018\u2019])",
            r"(?P<truth>\b(?i:true|false)\b(?! *[=.]))",
            r"(?P<space>[^\S\n])",
        ]
    ),
    re.MULTILINE,
)
_QUOTED = re.compile(r"'([^']+)'")
_LONGEST_LINE = 5000


class ConfigError(ValueError):
    """A fault in a config, worded without the file's name."""


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise RetinaError(f"{path}: there is no such config file. `retina init` writes one to start from.")
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise ConfigError(f'this is a manifest, not a config. Write a config for it: retina init "{path}"')
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(f"at over {MAX_BYTES // 1000} kB this is too large to be a config.")
    text = decode(path.read_bytes())
    if "\0" in text or text.startswith("{\\rtf"):
        raise ConfigError("this is not plain text. Save the config as a plain text file, in UTF-8.")
    lines = text.splitlines()
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise ConfigError(f"a line is over {_LONGEST_LINE:,} characters long. Check that this is the config.")
    try:
        return tomllib.loads(_TOKEN.sub(_as_meant, "\n".join(lines)))
    except (ValueError, RecursionError) as error:
        found = re.search(r"at line (\d+)", str(error))
        line = lines[int(found[1]) - 1] if found else "".join(lines[-1:])
        raise ConfigError(
            f"this is not valid TOML: {error}.\n  {line.strip()[:200]}\n"
            'Write each setting once, as key = value, with text in quotation marks (coder = "omp"), '
            "lists in brackets (atoms = [50, 100]) and decimals with a point (0.5)."
        ) from error


def _as_meant(token: re.Match[str]) -> str:
    """Undo what word processors, Windows paths and other languages' habits do to TOML."""
    if token["text"]:
        return '"' + token["text"][1:-1].replace("\\", "\\\\") + '"'
    if token["truth"]:
        return token[0].lower()
    return " " if token["space"] else token[0]


def as_typed(value: Any) -> Any:
    """Python's values as a TOML file would give them. A key whose value is None is left out."""
    if isinstance(value, Mapping):
        return {str(key): as_typed(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [as_typed(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value  # numpy's numbers and arrays


def keyed(table: Any, place: str) -> dict[str, Any]:
    """A table with its keys as we spell them: `Patch-Size` is `patch_size`."""
    if not isinstance(table, dict):
        raise ConfigError(f"{place} must be a table: a heading in brackets with settings under it.")
    result: dict[str, Any] = {}
    for key, value in table.items():
        name = re.sub(r"[\s-]+", "_", key.strip().lower())
        if name in result:
            raise ConfigError(f"{place} sets '{name}' twice. Keep one.")
        result[name] = value
    return result


def nearest(word: str, choices: Collection[str]) -> str:
    return difflib.get_close_matches(word[:100].lower(), choices, n=1, cutoff=0)[0]


def refuse_unknown(
    keys: Collection[str], valid: Collection[str], place: str, elsewhere: Mapping[str, str] | None = None
) -> None:
    """`elsewhere` says where keys that are valid in another table belong."""
    elsewhere = elsewhere or {}
    for key in keys:
        if key not in valid:
            meant = nearest(key, [*valid, *elsewhere])
            home = "" if meant in valid else f" '{meant}' belongs {elsewhere[meant]}."
            if meant == key:
                raise ConfigError(f"{place}:{home} Move it there.")
            raise ConfigError(f"{place}: there is no key '{key}'. Did you mean '{meant}'?{home}")


def validated(model: type[Settings], values: Mapping[str, Any], place: str) -> Settings:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise ConfigError(f"{place}: {_worded(error.errors()[0])}") from error


def _worded(fault: Any) -> str:
    if fault["type"] == "value_error":
        return f"{fault['ctx']['error']}."
    key = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), "it")
    if fault["type"] == "missing":
        return f"'{key}' is missing. Add it."
    message = fault["msg"].replace("Input should", "it should").replace("Tuple", "the list")
    text = f"{key} = {repr(fault['input'])[:80]} will not do: {message[0].lower()}{message[1:]}."
    if fault["type"] == "literal_error":
        text += f" Did you mean '{nearest(str(fault['input']), _QUOTED.findall(message))}'?"
    return text
