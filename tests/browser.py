"""Fixtures and checks for the console's tests, which run headless Chromium.

Set SCREENSHOTS to a directory to save a screenshot of each checked page at both widths.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import SANITIZED

HTML_PAYLOAD = "<img src=x onerror=alert(1)>"
WIDTHS = {"phone": 360, "desktop": 1200}
expect.set_options(timeout=600_000 if SANITIZED else 60_000)

# Also finds what a scrolling or clipping parent hides. Only a confusion matrix may scroll.
FIND_CLIPPED_ELEMENTS = """() => [...document.querySelectorAll("a, button, input, select, p, td")]
    .filter((element) => !element.closest("svg, .matrix"))
    .filter((element) => element.getBoundingClientRect().right > innerWidth)
    .map((element) => element.outerHTML.slice(0, 100))"""


@pytest.fixture(scope="module")
def chromium():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    assert path, "the console's tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_console(chromium):
    """Returns a function that opens a server's console in a new tab.

    A script error, a CSP violation, an alert() or a request to another origin fails the test.
    """
    errors = []

    def handle_dialog(dialog):
        if dialog.type != "confirm":
            errors.append(dialog.message)
        dialog.accept()

    def open_page(server, fragment="", allowed_origins=()):
        origins = (server.url, *allowed_origins)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("dialog", handle_dialog)
        page.on("request", lambda r: r.url.startswith(origins) or errors.append(r.url))
        page.on("console", lambda m: "Security Policy" in m.text and errors.append(m.text))
        page.goto(f"{server.url}/#/{fragment}")
        return page

    with chromium.new_context(viewport={"width": WIDTHS["desktop"], "height": 800}) as context:
        context.set_default_timeout(600_000 if SANITIZED else 60_000)
        yield open_page
    assert errors == []


def check_layout(page, name):
    """Asserts that there is no error banner, and that nothing is cut off at either width."""
    expect(page.get_by_role("alert")).to_have_count(0)
    for device, width in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(FIND_CLIPPED_ELEMENTS) == []
        if directory := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(400)
            page.screenshot(path=f"{directory}/{name}-{device}.png", full_page=True)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def drag_over(page, locator, start, end):
    """`start` and `end` are (x, y) in fractions of the element."""
    locator.scroll_into_view_if_needed()
    bounds = locator.bounding_box()
    for action, (x, y) in ((page.mouse.down, start), (page.mouse.up, end)):
        page.mouse.move(bounds["x"] + x * bounds["width"], bounds["y"] + y * bounds["height"])
        action()
