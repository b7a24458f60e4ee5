"""Reading a report back."""

import docx
from bs4 import BeautifulSoup

from retina.study.report.view import StudyView
from retina.study.results.store import read_results, write_results

ODD_CLASSES = ("<b>$x^$ & 5%", "=1+1", "NA")
ODD_ARM = "_a|b </script>"


def read(folder, name="report.html"):
    return (folder / name).read_text("utf-8")


def view_of(folder, *study):
    if study:
        write_results(folder, *study)
    return StudyView(read_results(folder))


def text_of(page, selector):
    found = BeautifulSoup(page, "html.parser").select(selector)
    return " ".join(" ".join(element.get_text() for element in found).split())


def rows_of(page, name):
    rows = BeautifulSoup(page, "html.parser").select(f"#table-{name} tr")
    return [[cell.get_text() for cell in row.select("th, td")] for row in rows]


def word_text(folder):
    """Its paragraphs, one a line, without the tables' cells."""
    return "\n".join(paragraph.text for paragraph in docx.Document(folder / "report.docx").paragraphs)
