"""A results folder to its page, Word file, tables, figures and methods text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from retina._io import spreadsheet
from retina._io.files import write_text
from retina._pages.render import data_uri, write_page
from retina.study.report import outlines, pictures
from retina.study.report.figures import drawing
from retina.study.report.figures.study import study_figures
from retina.study.report.methods_text import methods_sections, scope
from retina.study.report.tables.checklist import checklist
from retina.study.report.tables.latex import latex_tables
from retina.study.report.tables.study import study_tables
from retina.study.report.tables.table import Table, markdown_text
from retina.study.report.terms import terms_in
from retina.study.report.view import StudyView
from retina.study.report.word import write_word
from retina.study.results.numbers import UNDEFINED, percent
from retina.study.results.store import Results, read_results
from retina.study.results.summary import data_caveats


def write_report(folder: Path, *, gallery: bool = True) -> Path:
    """Draw everything from what the folder holds, and return the page. `gallery` shows photographs in it."""
    results = read_results(folder)
    view = StudyView(results)
    sections, methods = study_tables(view), methods_sections(view)
    if results.outlines is not None:
        table = outlines.outline_table(results.outlines)
        sections["outlines"] = [replace(table, notes=table.notes + view.caveats)]
        methods["Models"].append(outlines.METHOD)
    tables = [table for some in sections.values() for table in some]
    figures = _write_figures(folder / "figures", view, results)
    markdown = [_write_methods(folder, methods), _write_tables(folder / "tables", view, tables)]
    terms = terms_in(
        " ".join([*view.paragraphs, *markdown, *(figure.caption for figure in figures.values())])
    )
    tripod = checklist(view)

    warnings = [view.warning] if view.warning else []
    write_word(
        folder / "report.docx",
        title=view.record.title,
        opening=[*view.paragraphs, *warnings, *data_caveats(view.record)],
        methods=methods,
        tables=tables,
        figures=figures.values(),
        terms=dict(sorted((view.terms | terms).items(), key=lambda entry: entry[0].casefold())),
        checklist=tripod,
    )
    page = folder / "report.html"
    write_page(
        page,
        Path(__file__).parent / "templates" / "study.html",
        view=view,
        record=view.record,
        scope=scope(view),
        data_caveats=data_caveats(view.record),
        tables=sections,
        figures=figures,
        atoms=pictures.mosaics(view, results),
        errors=pictures.mistakes(results) if gallery else [],
        methods=methods,
        terms=terms,
        checklist=tripod,
        config=json.dumps(view.record.config, indent=2, ensure_ascii=False),
        percent=percent,
        data_uri=data_uri,
    )
    return page


def _write_methods(folder: Path, methods: Mapping[str, Sequence[str]]) -> str:
    parts = ["# Methods"]
    for heading, paragraphs in methods.items():
        parts += [f"## {heading}", *map(markdown_text, paragraphs)]
    text = "\n\n".join(parts) + "\n"
    write_text(folder / "methods.md", text)
    return text


def _write_tables(folder: Path, view: StudyView, tables: list[Table]) -> str:
    """Returns the Markdown."""
    folder.mkdir(exist_ok=True)
    markdown = "\n".join([f"# {markdown_text(view.record.title)}\n", *(table.markdown() for table in tables)])
    write_text(folder / "tables.md", markdown)
    write_text(folder / "tables.tex", latex_tables(tables))
    metrics = view.metrics.assign(method=[view.names[arm] for arm in view.metrics["arm"]])
    numbers = [[UNDEFINED if cell is None else cell for cell in row] for row in spreadsheet.rows_of(metrics)]
    sheets: dict[str, list] = {table.sheet_name or table.title: table.sheet() for table in tables}
    sheets["metrics"] = [list(metrics.columns), *numbers, [], *([caveat] for caveat in view.caveats)]
    spreadsheet.write_sheets(folder / "tables.xlsx", sheets)
    return markdown


def _write_figures(folder: Path, view: StudyView, results: Results) -> dict[str, drawing.SavedFigure]:
    folder.mkdir(exist_ok=True)
    with drawing.house_style():
        return {drawn.name: drawing.save(drawn, folder, view.caveats) for drawn in _figures(view, results)}


def _figures(view: StudyView, results: Results) -> Iterator[drawing.Drawing]:
    yield from study_figures(view)
    if results.overlaps is not None and results.outlines is not None:
        yield outlines.bland_altman(results.overlaps, results.outlines)
