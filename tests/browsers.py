"""A real browser for the tests: the `chromium` on PATH, driven by Playwright.

A test file imports the fixture: `from browsers import browser  # noqa: F401`.
"""

from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from servers import has
from stack.processes import HOST, need

# The browser calls nobody of its own accord, and can resolve no name but loopback's.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}, EXCLUDE localhost",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=need("chromium"), args=OFFLINE)
        try:
            yield launched
        finally:
            launched.close()


# Playwright keeps an event loop running in this thread, which would break other files' tests.
@pytest.fixture(scope="module")
def browser():
    if not has("chromium"):
        pytest.skip("Chromium is not installed")
    with chromium() as launched:
        yield launched
