from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.programs import require

_QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]


@contextmanager
def chromium():
    """Headless, and with no traffic of its own."""
    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)
