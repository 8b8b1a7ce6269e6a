import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.workers import PATIENCE

# The shell has the same engine, but builds no window around each page, which is most of what a test costs.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    """For one module at a time, since Playwright keeps an event loop running in this thread."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") == "1" else pytest.skip)("needs Chromium")
    expect.set_options(timeout=1000 * PATIENCE / 3)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """It says yes to each question. A script's error, or anything that the page's policy blocks, fails the test."""
    page, complaints = browser.new_page(), []
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and complaints.append(message.text))
    yield page
    page.close()
    assert complaints == []


@pytest.fixture
def admin(tab, serve, workspace):
    """A tab that is signed in, at the health page."""
    tab.goto(f"{serve.url}/sign-in?token={serve.token('admin', workspace)}")
    return tab
