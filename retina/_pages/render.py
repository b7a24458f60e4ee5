"""Pages that work offline: one HTML file with its style and pictures inside."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import retina
from retina._io.files import replacing

_SHARED_TEMPLATES = Path(__file__).with_name("templates")


def write_page(path: Path, template: Path, **context: Any) -> None:
    """Write piece by piece, so that a page fed by generators is never whole in memory."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as page:
        page.writelines(page_pieces(template, [], context))


def page_pieces(template: Path, folders: Sequence[Path], context: Mapping[str, Any]) -> Iterator[str]:
    """The template may extend or include those beside it, those in `folders`, and the shared ones."""
    templates = Environment(
        loader=FileSystemLoader([template.parent, *folders, _SHARED_TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["version"] = retina.__version__
    return templates.get_template(template.name).generate(context)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"
