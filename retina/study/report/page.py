"""A results folder to its page, tables, figures and methods text."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from retina._io import spreadsheet
from retina._io.files import write_text
from retina._pages.render import data_uri, write_page
from retina.data.listing import counted
from retina.evaluation.metrics import OVERALL
from retina.study.report import drawing, outlines
from retina.study.report.figures import study_figures
from retina.study.report.methods_text import methods_paragraphs, protocol_name
from retina.study.report.table import Table, markdown_text
from retina.study.report.tables import study_tables
from retina.study.report.view import StudyView
from retina.study.results.pictures import mosaic_file, photograph_file
from retina.study.results.store import Results, read_results
from retina.study.results.summary import data_caveats, fraction, percent

_LATEX_PREAMBLE = "% Needs \\usepackage{booktabs,graphicx}.\n\n"


def write_report(folder: Path, *, gallery: bool = True) -> Path:
    """Draw everything from what the folder holds, and return the page. `gallery` shows photographs in it."""
    results = read_results(folder)
    view = StudyView(results)
    sections = study_tables(view)
    methods = methods_paragraphs(view)
    if results.outlines is not None:
        table = outlines.outline_table(results.outlines)
        sections["outlines"] = [replace(table, notes=table.notes + view.caveats)]
        methods = [*methods, outlines.METHOD]
    _write_tables(folder / "tables", view, [table for tables in sections.values() for table in tables])
    write_text(folder / "methods.md", "\n\n".join(["# Methods", *map(markdown_text, methods)]) + "\n")
    page = folder / "report.html"
    write_page(
        page,
        Path(__file__).parent / "templates" / "study.html",
        view=view,
        record=view.record,
        protocol=protocol_name(view),
        data_caveats=data_caveats(view.record),
        best={name: view.metric(view.best.name, OVERALL, name) for name in ("balanced_accuracy", "mean_auc")},
        tables=sections,
        figures=_write_figures(folder / "figures", view, results),
        atoms=_atoms(results),
        errors=_errors(results) if gallery else [],
        methods=methods,
        config=json.dumps(view.record.config, indent=2, ensure_ascii=False),
        percent=percent,
        fraction=fraction,
        counted=counted,
    )
    return page


def _write_tables(folder: Path, view: StudyView, tables: list[Table]) -> None:
    folder.mkdir(exist_ok=True)
    title = f"# {markdown_text(view.record.title)}\n"
    write_text(folder / "tables.md", "\n".join([title, *(table.markdown() for table in tables)]))
    write_text(folder / "tables.tex", _LATEX_PREAMBLE + "\n".join(table.latex() for table in tables))
    metrics = view.statistics.metrics
    numbers = [
        list(metrics.columns),
        *metrics.astype(object).where(metrics.notna(), "undefined").to_numpy().tolist(),
    ]
    sheets = {table.name: table.sheet() for table in tables}
    sheets["metrics"] = [*numbers, [], *([caveat] for caveat in view.caveats)]
    spreadsheet.write_sheets(folder / "tables.xlsx", sheets)


def _write_figures(folder: Path, view: StudyView, results: Results) -> dict[str, dict[str, Any]]:
    folder.mkdir(exist_ok=True)
    with drawing.house_style():
        return {
            drawn.name: {
                "source": data_uri(drawing.save(drawn, folder, view.caveats), "image/svg+xml"),
                "caption": drawn.caption,
                "inches": drawn.figure.get_figwidth(),
            }
            for drawn in _figures(view, results)
        }


def _figures(view: StudyView, results: Results) -> Iterator[drawing.Drawing]:
    yield from study_figures(view)
    if results.overlaps is not None and results.outlines is not None:
        yield outlines.bland_altman(results.overlaps, results.outlines)


def _atoms(results: Results) -> list[dict[str, Any]]:
    return [
        {
            **saved.model_dump(),
            "source": data_uri(mosaic_file(results.folder, index).read_bytes(), "image/png"),
        }
        for index, saved in enumerate(results.contents.atoms)
    ]


def _errors(results: Results) -> list[dict[str, Any]]:
    """A folder that was shared has no photographs, and its page then has no gallery."""
    return [
        {**saved.model_dump(), "source": data_uri(file.read_bytes(), "image/jpeg")}
        for index, saved in enumerate(results.contents.errors)
        if (file := photograph_file(results.folder, index)).is_file()
    ]
