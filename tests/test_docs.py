"""The manual's links lead somewhere, and its page of methods is true and complete."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

import pytest

from retina import core
from retina.study.config.arms import DEFAULT_METHOD, method_keys

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[!.]*/README.md"), *ROOT.glob("docs/*/*.md")])
METHODS = (ROOT / "docs" / "reference" / "methods.md").read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert all(page.relative_to(ROOT).as_posix() in readme for page in ROOT.glob("docs/*/*.md"))


def test_the_methods_exist_and_include_all_of_the_core():
    names = set(re.findall(r"`((?:core|sklearn)\.[\w.]+)`", METHODS))
    assert all(callable(resolve_name(re.sub("^core", "retina.core", name))) for name in names)
    assert {f"core.{name}" for name in core.__all__} <= names


@pytest.mark.parametrize("key", ["reduction", "vocabulary", "coder", "pooling", "classifier"])
def test_the_choices_are_those_of_the_config(key):
    section = METHODS.split(f"## `{key}`")[1].split("\n## ")[0]
    listed = re.findall(r"`(.*?)`", "".join(re.findall(r"(?m)^- (.*?):", section)))
    assert set(listed) == set(get_args(method_keys(DEFAULT_METHOD)[key].annotation)) - {"auto"}


def test_the_methods_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", METHODS, re.DOTALL)[1], names)
    assert names["codes"].shape == (1000, 100)
