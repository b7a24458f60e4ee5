"""The review's page: the screening's own list and viewer, with grading added."""

from pathlib import Path

from retina._pages.render import page_pieces
from retina.lesions.grid import RADII_MM
from retina.review.desk import Desk
from retina.screening.grades.verdicts import choices
from retina.screening.report import TEMPLATES, page_context, script_safe

LONGEST_NOTE = 1000


def review_page(desk: Desk) -> str:
    with desk.lock:
        screening, news = desk.screening, desk.news(since=0)
        place = {each.name: number for number, group in enumerate(desk.table.order, 1) for each in group}
        first_with = desk.table.first_with
    rows = []
    for each in screening.listing.photographs:
        first = first_with[each.content].name if each.content else each.name
        row = [each.name, each.eye, each.patient, each.visit, first if first != each.name else "", None]
        finding = None if desk.blind else screening.findings[each.name]  # the news has those that are graded
        rows.append([*row, [each.content, place[each.name], screening.grids[each.name], finding]])
    context = page_context(screening.record)
    grades = choices(screening.record.classes)
    return "".join(
        page_pieces(
            Path(__file__).parent / "templates" / "review.html",
            [TEMPLATES],
            context
            | {
                "grader": desk.grader,
                "blind": desk.blind,
                "choices": grades,
                "longest_note": LONGEST_NOTE,
                "photographs": len(rows),
                "scored": map(script_safe, rows),
                "unscored": [script_safe(row) for row in screening.unscored],
                "review": script_safe({"blind": desk.blind, "gridRadii": RADII_MM, "news": news}),
            },
        )
    )
