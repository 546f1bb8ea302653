"""The system's own browsers, headless and with no traffic of their own."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.programs import require

BROWSERS = ("chromium", "firefox")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]


@contextmanager
def launched(name):
    program = require("chromium" if name == "chromium" else "firefox-esr")
    with sync_playwright() as playwright:
        if name == "chromium":
            yield playwright.chromium.launch(executable_path=program, args=_QUIET)
        else:  # This channel drives a Firefox that Playwright has not patched.
            yield playwright.firefox.launch(executable_path=program, channel="moz-firefox")
