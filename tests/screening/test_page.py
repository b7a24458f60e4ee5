"""The page in a real browser."""
# ruff: noqa: F811 - fixtures are imported

import re

import cv2
import numpy as np
import pytest

from retina._io import spreadsheet
from retina.screening.report import write_report
from tests.screening.browser import browser, page, playwright  # noqa: F401

HOSTILE = "<!--<script><img src=x onerror=alert(1)>&amp;.jpg"


def names(page, section="#worklist"):
    return page.locator(f"{section} td bdi").all_text_contents()


def page_of(clinic, changes):
    """The page of a table in which one screened eye stands again for each of `changes`."""
    clinic.add("a.jpg")
    clinic.screen()
    [row] = spreadsheet.read_rows(clinic.out / "results.csv")
    rows = ((row | change).values() for change in changes)
    spreadsheet.write_rows(clinic.out / "results.csv", list(row), rows)
    return write_report(clinic.out).as_uri()


@pytest.fixture
def long_list(clinic):
    """120 eyes in two folders. Every third has two flags, which make the viewer's side panel scroll."""
    flags = ["close call; poor picture", "", "close call"]
    rows = [{"path": f"{'ab'[n // 100]}/{n}.jpg", "review": flags[n % 3]} for n in range(120)]
    return page_of(clinic, [*rows, {"path": "b/dark.jpg", "status": "ungradable", "reason": "Too dark."}])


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
    assert "1 of 1" in page.inner_text("#viewer") and "spots:3" not in page.inner_text("#viewer")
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
    paths = [HOSTILE, "</script>", *(f"{number}.jpg" for number in range(49_998))]
    page.goto(page_of(clinic, ({"path": path} for path in paths)))

    assert names(page)[:2] == paths[:2]
    assert page.locator("img").count() == 50
    page.click("#worklist .next")
    assert page.inner_text("#worklist .shown") == "51 to 100 of 50,000"
    page.fill("#worklist .search", "49997")
    assert names(page) == ["49997.jpg"]
    page.select_option("#label", label="drusen")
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
    assert "not measured" in page.inner_text("#amounts")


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
    page.select_option("#patient", "")
    assert len(names(page)) == 5


@pytest.mark.parametrize("width, height", [(1280, 720), (640, 360), (390, 800)])
def test_the_viewer_opens_on_the_photograph_and_keeps_the_place(long_list, page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(long_list)
    page.click(".open >> nth=47")
    playwright.expect(page.locator("#large")).to_be_in_viewport(ratio=0.9)
    for _ in range(7):
        page.evaluate("document.activeElement.blur()")
        page.keyboard.press("ArrowRight")
    page.reload()
    assert page.inner_text("#position") == "55 of 120" and "a/54.jpg" in page.inner_text("#whose")
    page.keyboard.press("Escape")
    playwright.expect(page.locator("#worklist tr:focus-within")).to_contain_text("a/54.jpg")
    playwright.expect(page.locator("#worklist tr:focus-within")).to_be_in_viewport()
    playwright.expect(page.locator("#worklist th").first).to_be_in_viewport()


def test_filters_by_folder_and_flag_still_apply_after_going_back(long_list, page):
    page.goto(long_list)
    page.select_option("#folder", "b/")
    page.select_option("#flag", "poor picture")
    page.goto("about:blank")
    page.go_back()
    assert page.input_value("#flag") == "poor picture"
    assert names(page) == [f"b/{number}.jpg" for number in range(102, 120, 3)]


def test_a_search_leads_to_files_that_are_filtered_out_or_unscored(long_list, page):
    page.goto(long_list)
    page.select_option("#folder", "a/")
    page.fill("#worklist .search", "119")
    page.get_by_text("1 hidden by the filters").click()
    assert names(page) == ["b/119.jpg"]
    page.fill("#worklist .search", "dark")
    assert page.inner_text("#worklist .elsewhere") == "1 among the files not scored"


def test_a_print_has_every_row_and_fits_the_paper(long_list, page):
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.goto(long_list)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(names(page)) == 120
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert len(names(page)) == 50


def test_a_shared_spot_shows_the_stronger_lesion_and_a_label_without_marks_is_explained(clinic, page):
    page.goto(page_of(clinic, [{"label": "drusen"}]))
    page.click(".open")
    assert "Nothing is marked as drusen" in page.inner_text("#viewer")
    shared = {"probabilities": [0, 0.3, 0.7], "marks": [[2, 0.5, 0.5], [1, 0.5, 0.5]], "thumbnail": "x"}
    drawn = "row => [...picture(row).querySelectorAll('circle')].map(ring => ring.r.baseVal.value)"
    below, above = page.evaluate(drawn, shared)
    assert below > above == pytest.approx(0.028)


@pytest.mark.parametrize("pseudonymise", [False, True])
def test_the_page_names_its_day_and_unless_names_are_hidden_its_folder(clinic, page, pseudonymise):
    clinic.add("a.jpg")
    clinic.screen(pseudonymise=pseudonymise)
    page.goto((clinic.out / "report.html").as_uri())
    assert re.search(r"n \d{4}-\d\d-\d\d: 1 of 1", page.inner_text(".lede"))
    assert ("photos" in page.inner_text(".lede")) != pseudonymise


def test_the_folders_of_a_sheet_typed_on_windows_can_be_chosen(clinic, page):
    page.goto(page_of(clinic, [{"path": "a\\1.jpg"}, {"path": "b\\1.jpg", "patient": "patient-0f"}]))
    page.select_option("#folder", "b\\")
    assert names(page) == ["b\\1.jpg"] and page.inner_text("#worklist .name .note").startswith("patient-0f")
