"""From a config's flat arm tables to validated settings, with every sweep spelled out."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from retina.features.settings import DESCRIPTORS
from retina.model.dictionary.settings import DEFAULT_DESCRIPTOR, SetSettings
from retina.model.methods import DEFAULT_METHOD, METHODS, settings_class
from retina.study.config.text import ConfigError, as_typed, keyed, nearest, refuse_unknown, validated

MAX_ARMS = 200


@dataclass(frozen=True)
class ArmSpec:
    name: str
    family: str
    """The name in the config, which the arms of one sweep share."""
    swept: dict[str, Any]
    settings: Any


def flat_keys(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """A model's keys, with those of the models nested in it."""
    keys: dict[str, FieldInfo] = {}
    for name, field in model.model_fields.items():
        keys |= flat_keys(type(field.default)) if isinstance(field.default, BaseModel) else {name: field}
    return keys


@cache
def set_keys() -> dict[str, FieldInfo]:
    return {k: v for model in (*DESCRIPTORS.values(), SetSettings) for k, v in flat_keys(model).items()}


@cache
def method_keys(method: str) -> dict[str, FieldInfo]:
    keys = flat_keys(settings_class(method))
    return keys | set_keys() if "sets" in keys else keys


@cache
def arm_keys() -> frozenset[str]:
    return frozenset(key for method in METHODS for key in method_keys(method))


def expand_arms(arms: Any, defaults: Any, elsewhere: Mapping[str, str]) -> list[ArmSpec]:
    """An arm takes the defaults that its method has a use for. A list of values is a sweep."""
    defaults = keyed(defaults, "[defaults]")
    refuse_unknown(defaults, arm_keys(), "[defaults]", elsewhere)
    expanded: list[ArmSpec] = []
    for family, table in _named(arms):
        place = f"[arms.{family}]"
        own = keyed(table, place)
        refuse_unknown(own, arm_keys(), place, elsewhere)
        expanded += _sweep(family, own, defaults, place)
        if len(expanded) > MAX_ARMS:
            raise ConfigError(
                f"the sweeps make more than {MAX_ARMS} arms. Divide them among several studies."
            )
    names = [arm.name.casefold() for arm in expanded]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ConfigError(f"two arms are called '{twice[0]}'. Rename one.")
    return expanded


def _named(arms: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(arms, dict) or not all(isinstance(table, dict) for table in arms.values()):
        raise ConfigError("each arm needs a heading with its name, such as [arms.ksvd], above its settings.")
    for name, table in arms.items():
        if not (name.strip() and name.isprintable() and len(name) <= 60):
            raise ConfigError(f"{name[:80]!r} cannot name an arm. Use 1 to 60 ordinary characters.")
        yield name.strip(), table


def _sweep(family: str, own: dict[str, Any], defaults: dict[str, Any], place: str) -> list[ArmSpec]:
    flat, fields, n_sets = _flattened(family, own, defaults, place)
    axes = {key: value for key, value in flat.items() if _is_sweep(value, fields[key.rpartition(".")[2]])}
    if empty := [key for key, values in axes.items() if not values]:
        raise ConfigError(f"{place}: {empty[0]} is an empty list. Give it at least one value.")
    if math.prod(map(len, axes.values())) > MAX_ARMS:
        raise ConfigError(f"{place}: this sweep makes more than {MAX_ARMS} arms. Use fewer values.")
    distinct: dict[Any, dict[str, Any]] = {}
    for values in itertools.product(*axes.values()):
        swept = dict(zip(axes, values, strict=True))
        distinct.setdefault(_settings(flat | swept, n_sets, place), swept)

    varying = [key for key in axes if len({_shown(swept[key]) for swept in distinct.values()}) > 1]
    return [
        ArmSpec(
            " ".join([family, *(f"{key}={_shown(swept[key])}" for key in varying)]),
            family,
            {key: swept[key] for key in varying},
            settings,
        )
        for settings, swept in distinct.items()
    ]


def _flattened(
    family: str, own: dict[str, Any], defaults: dict[str, Any], place: str
) -> tuple[dict[str, Any], dict[str, FieldInfo], int]:
    """The arm's values, the keys of its methods, and how many sets it has. Set 2's `atoms` is `2.atoms`."""
    written = (defaults | own).get("method", DEFAULT_METHOD)
    names = written if isinstance(written, list) and written else [written]
    methods = [_choice("method", name, METHODS, place) for name in names]
    fields = {key: field for method in methods for key, field in method_keys(method).items()}
    if stray := [key for key in own if key not in fields]:
        raise ConfigError(f"{place}: the method '{methods[0]}' has no setting '{stray[0]}'. Remove it.")
    flat = {key: value for key, value in (defaults | own).items() if key in fields}

    sets = flat.pop("sets", [{}])
    if not isinstance(sets, list) or not sets:
        raise ConfigError(f"{place}: write each descriptor set under its own heading [[arms.{family}.sets]].")
    for number, table in enumerate(sets, 1):
        table = keyed(table, f"{place}, set {number}")
        refuse_unknown(table, set_keys(), f"{place}, set {number}", dict.fromkeys(fields, f"under {place}"))
        flat |= {f"{number}.{key}": value for key, value in table.items()}
    return flat, fields, len(sets)


def _is_sweep(value: Any, field: FieldInfo) -> bool:
    """A setting that is itself a list is swept by a list of lists."""
    if not isinstance(value, list):
        return False
    return get_origin(field.annotation) not in (tuple, list) or any(isinstance(item, list) for item in value)


def _shown(value: Any) -> str:
    return "+".join(map(_shown, value)) if isinstance(value, list) else str(value).lower()


def _choice(key: str, value: Any, choices: Mapping[str, Any], place: str) -> str:
    name = str(value).strip().lower().replace("-", "")
    if name not in choices:
        raise ConfigError(
            f"{place}: there is no {key} {value!r}. Did you mean '{nearest(name, choices)}'? "
            f"The choices are {', '.join(choices)}."
        )
    return name


def _settings(flat: dict[str, Any], n_sets: int, place: str) -> BaseModel:
    method = _choice("method", flat.get("method", DEFAULT_METHOD), METHODS, place)
    model = settings_class(method)
    values = _nested(model, flat | {"method": method})
    if "sets" in model.model_fields:
        values["sets"] = []
        for number in range(1, n_sets + 1):
            merged = flat | {
                key.partition(".")[2]: v for key, v in flat.items() if key.startswith(f"{number}.")
            }
            values["sets"].append(_set_values(merged, place))
    return validated(model, values, place)


def one_set(table: Any, place: str) -> SetSettings:
    """One descriptor set from its flat keys, with no sweep."""
    flat = keyed(as_typed(table), place)
    refuse_unknown(flat, set_keys(), place)
    return validated(SetSettings, _set_values(flat, place), place)


def _set_values(flat: dict[str, Any], place: str) -> dict[str, Any]:
    name = _choice("descriptor", flat.get("descriptor", DEFAULT_DESCRIPTOR), DESCRIPTORS, place)
    return _nested(SetSettings, flat) | {
        "descriptor": _nested(DESCRIPTORS[name], flat | {"descriptor": name})
    }


def _nested(model: type[BaseModel], flat: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            values[name] = _nested(type(field.default), flat)
        elif name in flat:
            values[name] = flat[name]
    return values
