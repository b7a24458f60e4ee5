"""Pages that work offline: one HTML file with its style and pictures inside."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import retina
from retina.files import replacing

_templates = Environment(
    loader=PackageLoader("retina.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["version"] = retina.__version__


def render(template: str, **context: Any) -> str:
    return _templates.get_template(template).render(context)


def write_page(path: Path, template: str, **context: Any) -> None:
    """Write piece by piece, so that a page fed by generators is never whole in memory."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as page:
        page.writelines(_templates.get_template(template).generate(context))


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"
