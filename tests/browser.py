"""Open a page in real Chromium, found on PATH. Tests skip where there is none."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

PHONE = (375, 740)
DESKTOP = (1280, 900)
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def open_page(path, size=DESKTOP, color_scheme="light"):
    """Yield a Playwright page showing the file. Fails on a script error, dialog or request."""
    playwright = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    chromium = next(found, None) or pytest.skip("no chromium on PATH")
    address = Path(path).resolve().as_uri()
    problems = []

    def note_request(request):
        if request.url.partition("#")[0] != address and not request.url.startswith("data:"):
            problems.append(f"request for {request.url}")

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(
            viewport={"width": size[0], "height": size[1]}, color_scheme=color_scheme, offline=True
        )
        page.on("request", note_request)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        try:
            page.goto(address)
            yield page
        finally:
            browser.close()
    assert not problems, problems


def overflows(page):
    """Whether the page as a whole scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
