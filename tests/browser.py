"""Headless Chromium for tests. Import the fixtures `browser` and `page`, or use `chromium()` directly."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """The system's browser; the test is skipped where there is none."""
    if not (executable := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab with storage of its own. An uncaught error in its scripts fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1440, "height": 860}) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error.stack))
        yield tab
    assert not errors
