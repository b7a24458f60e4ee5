"""The page in a real browser."""

import shutil

import cv2
import numpy as np
import pytest

from retina._io import spreadsheet
from retina.screening.report import write_report

playwright = pytest.importorskip("playwright.sync_api")

HOSTILE = "<!--<script><img src=x onerror=alert(1)>&amp;.jpg"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        try:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        except playwright.Error:
            pytest.skip("Chromium is not installed")
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page = browser.new_page(offline=True)
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("requestfailed", lambda request: request.url.startswith("file:") or problems.append(request.url))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert not problems


def names(page, section="#worklist"):
    return page.locator(f"{section} bdi").all_text_contents()


def test_the_worklist_sorts_filters_and_rings_the_lesion_without_hiding_it(clinic, page):
    clinic.add("a.jpg"), clinic.add("b.jpg", dot=True), clinic.add("empty.jpg", b"")
    clinic.screen()
    page.goto((clinic.out / "report.html").as_uri())
    assert "research use only" in page.inner_text("main")
    assert "no exudates or drusen were found" in page.inner_text("main")
    assert names(page) == ["b.jpg", "a.jpg"]
    assert names(page, "#unscored") == ["empty.jpg"] and "is empty" in page.inner_text("#unscored")
    page.click("#worklist [data-sort=path]")
    assert names(page) == ["a.jpg", "b.jpg"]
    page.select_option("#label", label="exudates")
    assert names(page) == ["b.jpg"]

    page.click(".open")
    assert "spots:3 spots:7" in page.inner_text("#viewer")
    page.wait_for_function("document.querySelector('#large img').naturalWidth > 0")

    def look():
        return cv2.imdecode(np.frombuffer(page.locator("#large").screenshot(), np.uint8), cv2.IMREAD_COLOR)

    marked = look()
    page.keyboard.press("e")
    plain = look()
    ring = np.argwhere(cv2.absdiff(marked, plain).max(axis=2) > 30)
    lesion = np.argwhere(plain[5:-5, 5:-5].min(axis=2) > 220) + 5
    assert np.allclose(ring.mean(axis=0), lesion.mean(axis=0), atol=3)
    assert np.linalg.norm(ring[:, None] - lesion, axis=2).min() > 5


def test_fifty_thousand_rows_are_shown_a_page_at_a_time_and_names_stay_text(clinic, page):
    clinic.add("a.jpg")
    clinic.screen()
    [row] = spreadsheet.read_rows(clinic.out / "results.csv")
    paths = [HOSTILE, "</script>", *(f"{number}.jpg" for number in range(49_998))]
    rows = ((row | {"path": path}).values() for path in paths)
    spreadsheet.write_rows(clinic.out / "results.csv", list(row), rows)
    page.goto(write_report(clinic.out).as_uri())

    assert names(page)[:2] == paths[:2]
    assert page.locator("img").count() == 50
    page.click("#worklist .next")
    assert page.inner_text("#worklist .shown") == "51 to 100 of 50,000"
    page.fill("#worklist .search", "49997")
    assert names(page) == ["49997.jpg"]
    page.check("#flagged")
    assert names(page) == []


def test_a_measured_screening_shows_outlines_and_sorts_by_area(clinic, page):
    clinic.add("a.jpg"), clinic.add("b.jpg", dot=True)
    area = clinic.screen(measure=True).exudate_mm2["b.jpg"]
    page.goto((clinic.out / "report.html").as_uri())
    assert "have not been compared with graders" in page.inner_text("#worklist")
    page.click("[data-sort=exudate_mm2]"), page.click("[data-sort=exudate_mm2]")
    assert names(page) == ["a.jpg", "b.jpg"]
    page.locator(".open").last.click()
    assert area > 0 and f"{area:.3f}" in page.inner_text("#amounts")
    page.wait_for_function("document.querySelector('#large .outlines').naturalWidth > 0")
    page.keyboard.press("e")
    assert not page.is_visible("#large .outlines")
    page.keyboard.press("ArrowLeft")
    assert "not looked for" in page.inner_text("#amounts")


def test_the_page_lists_patients_and_leads_to_their_photographs(clinic, page):
    for name in ["1/OD.jpg", "1/OS.jpg", "10/OD.jpg", "<i>/OD.jpg"]:
        clinic.add(name)
    clinic.add("10/OS.jpg", dot=True)
    clinic.screen(pattern="{patient}/{eye}*")
    page.goto((clinic.out / "report.html").as_uri())
    assert names(page, "#people")[0] == "10" and not page.is_visible("#worklist")
    assert "--sensitivity has no effect" in page.inner_text("#referral")
    page.select_option("#patient-refer", "retake")
    assert names(page, "#people") == ["<i>"] and "missing" in page.inner_text("#people tbody")
    page.select_option("#patient-refer", "yes")
    page.click("#people .open >> nth=1")
    assert "10/OS.jpg" in page.inner_text("#viewer")
    page.keyboard.press("Escape")
    page.click("#people .link")
    assert names(page) == ["10/OS.jpg", "10/OD.jpg"]
    page.click("#only button")
    assert len(names(page)) == 5
