import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import SiteProcess

expect.set_options(timeout=20_000)
# htmx logs these when a newer request aborts an older one, which filters and search do on purpose.
IGNORED_ERROR_PREFIXES = ("htmx:sendAbort", "htmx:afterRequest")


@pytest.fixture
def site(scratch):
    return SiteProcess(scratch / "a home")


@pytest.fixture
def browser(program):
    executable_path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def new_page(browser):
    """A page factory that fails the test on any console error, such as a CSP violation."""
    errors = []

    def record_console_error(message):
        if message.type == "error":
            errors.append(message.text)

    def create_page(**options):
        page = browser.new_page(reduced_motion="reduce", **options)
        page.on("console", record_console_error)
        page.on("pageerror", errors.append)
        return page

    yield create_page
    assert [error for error in errors if not str(error).startswith(IGNORED_ERROR_PREFIXES)] == []


@pytest.fixture
def page(new_page):
    return new_page()
