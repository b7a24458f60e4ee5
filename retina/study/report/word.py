"""The report as a Word file, from which a manuscript can be started."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.sax.saxutils import escape

import docx
import numpy as np
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Length, Mm, Pt, RGBColor

from retina._io.files import replacing
from retina._io.spreadsheet import NOT_ALLOWED_IN_XML
from retina.study.report.figures.drawing import SavedFigure
from retina.study.report.tables.table import Table, split_at_bracket

_A4, _MARGIN = (Mm(210), Mm(297)), Mm(20)
_TEXT_WIDTH = Length(_A4[0] - 2 * _MARGIN)
_NOTE, _CELL = "Table Note", "Table Text"
_LINE = 112  # characters of a table across the page
_PADDING, _LONGEST_WORD = 2.5, 20  # in characters
_ROWS_KEPT_TOGETHER = 30
_RULE = '<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="{colour}"/>'


def write_word(
    path: Path,
    *,
    title: str,
    opening: Sequence[str],
    methods: Mapping[str, Sequence[str]],
    tables: Iterable[Table],
    figures: Iterable[SavedFigure],
    terms: Mapping[str, str],
    checklist: Table,
) -> None:
    document = _blank_document(_plain(title))

    def add(text: str, style: str | None = None, *, new_page: bool = False) -> None:
        document.add_paragraph(_plain(text), style).paragraph_format.page_break_before = new_page or None

    add(title, "Title")
    add("Result", "Heading 1")
    add(opening[0])
    for paragraph in opening[1:]:
        # Where a line may wrap, Word would part a hyphen from its number, which then reads as positive.
        add(re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", paragraph))
    add("Methods", "Heading 1")
    for heading, paragraphs in methods.items():
        add(heading, "Heading 2")
        for paragraph in paragraphs:
            add(paragraph)
    add("Tables", "Heading 1", new_page=True)
    for number, table in enumerate(tables, 1):
        add(f"Table {number}. {table.title}", "Caption")
        _add_table(document, table)
    add("Figures", "Heading 1", new_page=True)
    for number, figure in enumerate(figures, 1):
        add(f"Figure {number}. {figure.caption}", "Caption")
        picture = document.add_picture(str(figure.png), width=min(Inches(figure.inches), _TEXT_WIDTH))
        if picture.height > (tallest := _A4[1] - 4 * _MARGIN):
            picture.width, picture.height = Length(picture.width * tallest // picture.height), Length(tallest)
    add("Terms", "Heading 1")
    for term, meaning in terms.items():
        add(f"{term}: {meaning}")
    add(checklist.title, "Heading 1", new_page=True)
    _add_table(document, checklist)
    with replacing(path) as scratch:
        document.save(str(scratch))


def _blank_document(title: str) -> Document:
    document = docx.Document()
    about = document.core_properties
    about.title, about.author, about.comments = title[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    parts = document.part.package.rels
    for key in [key for key, part in parts.items() if part.reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
        del parts[key]  # The library's template comes with a picture of another document.
    page = document.sections[0]
    page.page_width, page.page_height = _A4
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    styles = document.styles
    for name in (_NOTE, _CELL):
        styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
    for name, size, before, after in (
        ("Normal", 11, 0, 6),
        ("Title", 18, 0, 10),
        ("Heading 1", 14, 14, 6),
        ("Heading 2", 12, 10, 4),
        ("Caption", 10, 14, 4),
        (_NOTE, 9, 4, 6),
        (_CELL, 9, 1.5, 1.5),
    ):
        style = styles[name]
        style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
    styles["Normal"].font.name = "Times New Roman"
    styles[_CELL].paragraph_format.line_spacing = 1
    styles["Caption"].paragraph_format.keep_with_next = True
    return document


def _add_table(document: Document, table: Table) -> None:
    """As XML, since python-docx takes seconds to fill a long table cell by cell."""
    widths, is_tight = _column_widths(table)
    first_quoted = len(table.rows) - table.quoted_rows
    heavy = {side: _RULE.format(side=side, eighths=8, colour="000000") for side in ("top", "bottom")}
    light = _RULE.format(side="top", eighths=2, colour="999999")
    has_rules = table.has_blocks or table.text_columns == len(table.header)
    keep = "<w:keepNext/>" if len(table.rows) <= _ROWS_KEPT_TOGETHER else ""

    def run(text: str, column: int) -> str:
        is_stacked = is_tight and column >= table.text_columns
        lines = split_at_bracket(text) if is_stacked else [text]
        return "<w:br/>".join(f'<w:t xml:space="preserve">{escape(_plain(line))}</w:t>' for line in lines)

    def row(cells: list[str], font: str, rule: str, repeats: str = "") -> str:
        written = (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/><w:tcBorders>{rule}</w:tcBorders></w:tcPr>'
            f'<w:p><w:pPr><w:pStyle w:val="{_CELL.replace(" ", "")}"/>{keep}'
            f'<w:jc w:val="{"left" if column < table.text_columns else "right"}"/></w:pPr>'
            f"<w:r><w:rPr>{font}</w:rPr>{run(text, column)}</w:r></w:p></w:tc>"
            for column, (text, width) in enumerate(zip(cells, widths, strict=True))
        )
        return f"<w:tr><w:trPr><w:cantSplit/>{repeats}</w:trPr>{''.join(written)}</w:tr>"

    rows = [row(table.header, "<w:b/>", heavy["bottom"], "<w:tblHeader/>")] + [
        row(
            cells,
            "<w:i/>" if index >= first_quoted else "",
            light if has_rules and index and cells[0] else "",
        )
        for index, cells in enumerate(table.rows)
    ]
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    element = parse_xml(
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f'<w:tblBorders>{heavy["top"]}{heavy["bottom"]}</w:tblBorders><w:tblLayout w:type="fixed"/>'
        '<w:tblCellMar><w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar>'
        f"</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )
    document.add_paragraph(_plain(" ".join(table.notes)), _NOTE)._p.addprevious(element)


def _column_widths(table: Table) -> tuple[list[int], bool]:
    """In twentieths of a point, and whether the figures fit only with their brackets on a second line."""
    names = table.text_columns
    least = _PADDING + np.array(table.narrowest)
    least[:names] = least[:names].clip(max=_LONGEST_WORD)
    wanted = np.maximum(least, [_PADDING + max(map(len, cells)) for cells in zip(*table.rows, strict=True)])
    # A name may take two lines before any figure does.
    is_tight = bool(np.maximum(least, wanted / 2)[:names].sum() + wanted[names:].sum() > _LINE)
    if is_tight:
        wanted[names:] = least[names:]
    else:
        least[names:] = wanted[names:]
    share = np.clip((_LINE - least.sum()) / max((wanted - least).sum(), 1), 0, 1)
    lengths = least + share * (wanted - least)
    return (_TEXT_WIDTH.twips * lengths / lengths.sum()).astype(int).tolist(), is_tight


def _plain(text: str) -> str:
    return NOT_ALLOWED_IN_XML.sub("\ufffd", re.sub(r"\s+", " ", text))
