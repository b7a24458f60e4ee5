"""The page in a real browser."""
# ruff: noqa: F811 - fixtures are imported

from retina.study.report.page import write_report
from tests.made_up_results import made_up_study
from tests.screening.browser import browser, page  # noqa: F401
from tests.study.report.reading import ODD_ARM, view_of

A4_LESS_MARGINS = round((210 - 30) / 25.4 * 96)


def test_the_page_prints_on_a4_with_every_column_of_every_table(page, swept, tmp_path, monkeypatch):
    monkeypatch.setattr("retina.study.report.page.study_figures", lambda view: [])
    classes = [f"proliferative_retinopathy_{grade}" for grade in range(7)]
    view_of(tmp_path, *made_up_study([(ODD_ARM * 4, 2), ("b" * 60, 1)], classes, counts=[10] * 7))
    page.set_viewport_size({"width": A4_LESS_MARGINS, "height": 1000})
    page.emulate_media(media="print")
    for file in (swept / "report.html", write_report(tmp_path)):
        page.goto(file.as_uri())
        lost = """cells => cells.filter(cell => !cell.checkVisibility()
            || cell.scrollWidth > cell.clientWidth + 1
            || cell.getBoundingClientRect().right > innerWidth + 1).map(cell => cell.textContent)"""
        assert page.locator("table[id] :is(th, td)").evaluate_all(lost) == []


def test_a_picture_enlarges_with_its_caption_and_closes_again(page, swept):
    page.goto((swept / "report.html").as_uri())
    for figure in (page.locator(".gallery figure").first, page.locator(".atoms figure").first):
        picture = figure.locator("img, svg")
        small = picture.bounding_box()["height"]
        figure.locator("label").click()
        assert picture.bounding_box()["height"] > 1.5 * small
        assert 0 < figure.locator("figcaption").bounding_box()["y"] < page.viewport_size["height"]
        page.mouse.click(5, 5)
        assert picture.bounding_box()["height"] == small
