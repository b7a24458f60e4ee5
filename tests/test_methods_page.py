"""docs/methods.md names real calls and config keys, and leaves no method out."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, get_args, get_origin

import pytest

from retina import core
from retina.model.methods import METHODS
from retina.study.config.arms import DEFAULT_METHOD, arm_keys, method_keys

PAGE = (Path(__file__).parents[1] / "docs" / "methods.md").read_text(encoding="utf-8")
CALLS = re.findall(r"`((?:core|sklearn)\.[\w.]+)(?:\((.*?)\))?`", PAGE)
CHOICES = set(re.findall(r'`(\w+) = "(.*?)"`', PAGE))


def test_calls_exist_and_take_the_named_parameters():
    for name, parameters in CALLS:
        function = resolve_name(re.sub("^core", "retina.core", name))
        assert set(re.findall(r"\w+", parameters)) <= set(inspect.signature(function).parameters), name


def test_every_public_name_of_the_core_is_listed():
    assert {f"core.{name}" for name in core.__all__} <= {name for name, _ in CALLS}


def test_config_keys_exist():
    last_cells = "".join(re.findall(r"([^|]*)\|$", PAGE, re.MULTILINE))
    keys = set(re.findall(r"`(\w+)[` ]", last_cells))
    assert keys and keys <= arm_keys()
    assert {value for key, value in CHOICES if key == "method"} <= set(METHODS)


@pytest.mark.parametrize("key", ["reduction", "vocabulary", "coder", "pooling", "classifier"])
def test_choices_are_those_of_the_config(key):
    choices = method_keys(DEFAULT_METHOD)[key].annotation
    assert get_origin(choices) is Literal
    assert {value for name, value in CHOICES if name == key} == set(get_args(choices)) - {"auto"}


def test_the_opening_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert names["codes"].shape == (1000, 100)
