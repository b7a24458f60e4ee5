"""A real browser, as fixtures to import. A page may reach its own files or server, and nothing else."""

import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")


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
    page = browser.new_page()
    problems, own = [], ("file:", "blob:", "data:", "about:", "http://127.0.0.1:")
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert not problems
