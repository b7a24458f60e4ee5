"""Grading in a real browser."""
# ruff: noqa: F811 - fixtures are imported

import shutil
import threading

import cv2
import numpy as np
import pytest
from werkzeug.serving import make_server

from benchmarks.large_screening import enlarge
from retina.review.desk import Desk
from retina.review.server import make_app
from tests.review.grader import Grader, table
from tests.screening.browser import browser, page, playwright  # noqa: F401

expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture
def serve(clinic):
    """On a server that, unlike the real one, can be stopped from another thread."""
    server = make_server("127.0.0.1", 0, None, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def link(desk=None, blind=False):
        server.app = make_app(desk or Desk(clinic.out, "AB", blind=blind), "token", server.port)
        return f"http://127.0.0.1:{server.port}/?token=token"

    yield link
    server.shutdown()


@pytest.fixture
def patients(clinic):
    clinic.add("1/OD.jpg", dot=True), clinic.add("1/OS.jpg"), clinic.add("2/OD.jpg")
    clinic.add("2/OS.png", cv2.imencode(".png", np.zeros((600, 600, 3), np.uint8))[1].tobytes())
    clinic.screen(pattern="{patient}/{eye}*")


def wait_for(page, name):
    expect(page.locator("#whose h3")).to_have_text(name)
    page.wait_for_selector("#choices [aria-disabled=false]")


def names(page):
    return page.locator("#worklist td.name bdi").all_text_contents()


@pytest.mark.parametrize("width, height", [(1280, 720), (640, 360), (390, 800)])
def test_grading_by_key_with_a_note_undo_and_a_reload(clinic, patients, serve, page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(serve())
    page.click("#start")
    wait_for(page, "1/OD.jpg")
    for selector in ("#frame > img", "#choices"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("n2 faint spots\n2")
    wait_for(page, "1/OS.jpg")
    assert table(clinic.out, "path", "label", "note") == [("1/OD.jpg", "exudates", "2 faint spots")]
    page.get_by_role("button", name="cannot grade").click()
    wait_for(page, "2/OD.jpg")
    page.keyboard.press("u")
    wait_for(page, "1/OS.jpg")
    assert table(clinic.out) == [("1/OD.jpg", "exudates")]
    page.reload()
    expect(page.locator("#position")).to_have_text("2 of 4")
    page.keyboard.press("Escape")
    expect(page.locator("#worklist tr:focus-within")).to_contain_text("1/OS.jpg")
    expect(page.locator("#worklist tr:focus-within")).to_be_in_viewport()
    expect(page.locator("#worklist th").first).to_be_in_viewport()


def test_a_key_never_grades_a_photograph_that_has_not_been_seen(clinic, patients, serve, page):
    held, slow = [], Grader(clinic.out).content("1/OS.jpg")
    page.route(f"**/originals/{slow}*", lambda route: held.append(route))
    page.goto(serve())
    page.click("#start")
    wait_for(page, "1/OD.jpg")
    page.keyboard.type("21")
    expect(page.locator("#large")).to_contain_text("Loading")
    page.keyboard.press("3")
    expect(page.locator("#said")).to_contain_text("Not graded: 1/OS.jpg")
    page.keyboard.press("ArrowRight")
    page.keyboard.down("1")
    wait_for(page, "2/OD.jpg")
    held[0].continue_()  # too late: it must not take the stage
    page.keyboard.down("1")  # held down, so a repeat
    page.wait_for_timeout(300)
    assert page.evaluate("onStage.row.path") == "2/OD.jpg"
    assert table(clinic.out)[0] == ("1/OD.jpg", "exudates") and "1/OS.jpg" not in dict(table(clinic.out))


def test_a_grade_that_was_not_saved_is_said_so_and_the_page_stays(clinic, patients, serve, page):
    page.route("**/news*", lambda route: route.abort())
    page.goto(serve())
    page.click("#start")
    wait_for(page, "1/OD.jpg")
    Grader(clinic.out).grade("1/OD.jpg", "drusen")
    page.keyboard.press("1")
    expect(page.locator("#said")).to_contain_text("Not saved: 1/OD.jpg. In another tab")
    page.route("**/grades/*", lambda route: route.abort())
    wait_for(page, "1/OD.jpg")
    page.keyboard.press("1")
    expect(page.locator("#said")).to_contain_text("is not running")
    assert table(clinic.out) == [("1/OD.jpg", "drusen")] and page.inner_text("#position") == "1 of 4"


def test_the_ring_stays_on_the_lesion_through_zoom_pan_and_the_red_free_view(patients, serve, page):
    page.goto(serve())
    page.click("#start")
    wait_for(page, "1/OD.jpg")

    def look():
        return cv2.imdecode(np.frombuffer(page.locator("#large").screenshot(), np.uint8), cv2.IMREAD_COLOR)

    def lesion():
        marked, _, plain, _ = look(), page.keyboard.press("e"), look(), page.keyboard.press("e")
        ring, white = (
            np.argwhere(cv2.absdiff(marked, plain).max(axis=2) > 30),
            np.argwhere(plain.min(axis=2) > 220),
        )
        assert np.allclose(ring.mean(axis=0), white.mean(axis=0), atol=6)
        return white.mean(axis=0)[::-1], len(white)

    centre, area = lesion()
    page.mouse.dblclick(*centre)
    page.mouse.down(), page.mouse.move(*(centre + 50)), page.mouse.up()
    moved, enlarged = lesion()
    assert np.allclose(moved, centre + 50, atol=4) and enlarged == pytest.approx(9 * area, rel=0.3)
    page.keyboard.type("erg")
    assert np.ptp(look(), axis=2).max() <= 2
    expect(page.locator("#frame > svg circle").first).to_be_visible()


def test_the_queues_and_the_fellow_eye(clinic, patients, serve, page):
    Grader(clinic.out).grade("2/OD.jpg", "normal"), Grader(clinic.out, "<i>CD").grade("2/OD.jpg", "both")
    page.goto(serve())
    for queue, expected in [
        ("referred", ["1/OD.jpg"]),
        ("disputed", ["2/OD.jpg"]),
        ("ungradable", ["2/OS.png"]),
        ("ungraded", ["1/OD.jpg", "1/OS.jpg", "2/OS.png"]),
    ]:
        page.select_option("#queue", queue)
        assert names(page) == expected
    page.goto("about:blank"), page.go_back()
    assert len(names(page)) == 3
    page.click(".open >> nth=2")
    wait_for(page, "2/OS.png")
    assert "Model: ungradable" in page.inner_text("#facts")
    page.keyboard.press("f")
    wait_for(page, "2/OD.jpg")
    assert "<i>CD: both" in page.inner_text("#grades")
    page.keyboard.press("4")
    wait_for(page, "2/OS.png")
    assert table(clinic.out) == [("2/OD.jpg", "both")] * 2
    Grader(clinic.out, "EF").grade("2/OS.png", "cannot grade")
    expect(page.locator("#grades")).to_have_text("EF: cannot grade")


def test_a_blind_grader_sees_the_answer_after_grading(clinic, patients, serve, page):
    page.goto(serve(blind=True))
    page.select_option("#queue", "sample")
    assert len(names(page)) == 4 and not page.locator("img").count()
    page.locator("tr", has_text="1/OD.jpg").locator(".open").click()
    wait_for(page, "1/OD.jpg")
    assert "hidden" in page.inner_text("#facts") and not page.locator("#frame .picture").count()
    page.keyboard.press("1")
    wait_for(page, "1/OS.jpg")
    assert not page.locator("#same-patient img").count()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#facts")).to_contain_text("Model: exudates")
    expect(page.locator("#frame .picture circle")).to_have_count(1)


def test_the_page_asks_where_the_originals_went(clinic, patients, serve, page):
    moved = shutil.move(clinic.photos, clinic.root / "archive" / "2024")
    page.goto(serve())
    page.click("#start")
    page.fill("#large input", str(moved))
    page.keyboard.press("Enter")
    wait_for(page, "1/OD.jpg")


def test_a_list_of_25_000_is_shown_a_page_at_a_time_and_prints_whole(clinic, serve, page):
    clinic.add("a.jpg"), clinic.screen()
    enlarge(clinic.out, rows=25_000, files=0)
    page.goto(serve(blind=True))
    assert len(names(page)) == 50 and page.inner_text("#worklist .shown") == "1 to 50 of 25,000"
    page.select_option("#queue", "sample")
    assert page.inner_text("#worklist .shown") == "1 to 50 of 50"
    page.fill("#worklist .search", "249")
    page.get_by_text("hidden by the filters").click()
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(names(page)) == sum("249" in str(number) for number in range(25_000))
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_undoing_a_slip_keeps_the_note_for_the_grade_that_was_meant(clinic, patients, serve, page):
    page.goto(serve())
    page.click("#start")
    wait_for(page, "1/OD.jpg")
    page.keyboard.type("nfaint\n1")
    wait_for(page, "1/OS.jpg")
    page.keyboard.press("u")
    wait_for(page, "1/OD.jpg")
    page.keyboard.press("2")
    wait_for(page, "1/OS.jpg")
    assert table(clinic.out, "label", "note") == [("exudates", "faint")]


def test_a_new_screening_is_announced_and_leaves_the_grader_in_their_queue(clinic, patients, serve, page):
    grader = Grader(clinic.out)
    page.goto(serve(desk=grader.desk))
    page.select_option("#queue", "referred")
    page.click("#start")
    clinic.add("3/OD.jpg", dot=True), clinic.screen(pattern="{patient}/{eye}*"), grader.catch_up()
    expect(page.get_by_text("have been screened again")).to_be_visible()
    assert names(page) == ["1/OD.jpg", "3/OD.jpg"]
