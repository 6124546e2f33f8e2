"""Pages after an undo, after Back, and after their login has ended."""

import pytest
from playwright.sync_api import expect

from tests.journeys.demo.steps import (
    PASSWORD,
    audit_accessibility,
    click_button,
    click_link,
    expect_message,
    log_in,
    open_film,
    search_films,
    sign_up,
)
from tests.support.processes import wait_until

REVIEW_TEXT = "Slow to start.\n\nThen it never lets go."


@pytest.fixture(params=[False, True], ids=["without_bfcache", "with_bfcache"])
def history_context(request, browser, program):
    """A browser context. Playwright disables Chromium's back/forward cache by default."""
    chromium = browser.browser_type.launch(
        executable_path=program("chromium", "chromium-browser", "google-chrome"),
        ignore_default_args=["--disable-back-forward-cache"] if request.param else [],
    )
    return chromium.new_context(reduced_motion="reduce")


def open_review_form(page, title):
    open_film(page, title)
    click_link(page, "Write one")
    page.get_by_label("Your review").fill(REVIEW_TEXT)


def click_undo(page):
    click_button(page, "Undo")
    expect_message(page, "Undone")


def test_undoing_a_review_updates_the_page(demo, page):
    sign_up(page, demo, "reviser")
    open_review_form(page, "Fargo")
    click_button(page, "Save")
    click_undo(page)
    expect(page.locator(".review")).to_have_count(0)

    open_review_form(page, "Fargo")
    click_button(page, "Save")
    click_link(page, "Edit yours")
    click_button(page, "Delete")
    expect_message(page, "deleted")
    click_undo(page)
    expect(page.locator(".review")).to_contain_text("never lets go")


def test_undoing_a_list_removal_updates_the_chip_and_the_list(demo, page):
    sign_up(page, demo, "lister")
    open_film(page, "Fargo")
    film_url = page.url
    click_link(page, "New list")
    page.get_by_label("Name").fill("Winter")
    click_button(page, "Save")
    click_button(page, "Take Fargo off the list")
    expect(page.locator(".card")).to_be_hidden()
    click_undo(page)
    expect(page.locator(".card")).to_be_visible()

    page.goto(film_url)
    click_button(page, "Winter")
    expect(page.get_by_role("button", name="Winter", pressed=False)).to_be_visible()
    click_undo(page)
    expect(page.get_by_role("button", name="Winter", pressed=True)).to_be_visible()


def test_a_rejected_undo_shows_the_current_state(demo, new_page):
    page, other_page = new_page(), new_page()
    sign_up(page, demo, "latecomer")
    log_in(other_page, demo, "latecomer", PASSWORD)
    for rating_page, stars in ((page, 2), (other_page, 4)):
        card = search_films(rating_page, "Fargo")
        card.get_by_role("radio", name=f"{stars} stars", exact=True).check()
        expect_message(rating_page, f"{stars} out of 5")
    click_button(page, "Undo")
    expect_message(page, "has changed since")
    expect(page.locator(".card").first.get_by_role("radio", name="4 stars")).to_be_checked()


def test_back_shows_a_rating_that_was_changed_in_another_tab(demo, history_context):
    page, other_page = history_context.new_page(), history_context.new_page()
    log_in(page, demo, "sample")
    other_page.goto(demo.url)
    for rating_page, stars in ((page, 2), (other_page, 4)):
        card = search_films(rating_page, "Gattaca")
        card.get_by_role("radio", name=f"{stars} stars", exact=True).check()
        expect_message(rating_page, f"{stars} out of 5")
    click_link(page, "Library")
    page.wait_for_url("**/library/")
    # Playwright's locators lose a page that is restored from the back/forward cache.
    session = history_context.new_cdp_session(page)
    evaluate_script(session, "history.back()")  # `page.evaluate` fails if the page is gone first
    script = "location.search && document.querySelector('.card .stars :checked')?.value === '4'"
    wait_until(lambda: evaluate_script(session, script), timeout=30)


def evaluate_script(session, script):
    return session.send("Runtime.evaluate", {"expression": script})["result"].get("value")


@pytest.mark.parametrize("has_javascript", [True, False])
def test_a_review_outlives_its_login_and_reaches_only_its_author(demo, new_page, has_javascript):
    page = new_page(java_script_enabled=has_javascript)
    username = f"drafter{has_javascript}"
    sign_up(page, demo, username)
    open_review_form(page, "Fargo")
    form_url, history_length = page.url, page.evaluate("history.length")
    page.context.clear_cookies(name="sessionid")
    click_button(page, "Save")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()

    log_in(page, demo, "sample")
    # The page may reload itself on arrival, which would abort `page.go_back()`.
    session = page.context.new_cdp_session(page)
    evaluate_script(session, f"history.go({history_length} - history.length)")
    expect(page).to_have_url(form_url)
    expect(page.locator(".menu b")).to_have_text("sample")
    expect(page.get_by_label("Your review")).to_have_value("")

    page.context.clear_cookies(name="sessionid")
    log_in(page, demo, username, PASSWORD)
    expect(page.locator(".draft")).to_contain_text("never lets go")
    if has_javascript:
        audit_accessibility(page)
    click_button(page, "Submit")
    expect(page.locator(".review p")).to_have_text(REVIEW_TEXT.split("\n\n"))
