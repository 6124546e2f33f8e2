"""Search, browsing, the library and "Your taste", and an accessibility audit of every page."""

import pytest
from playwright.sync_api import expect

from tests.journeys.demo.steps import (
    audit_accessibility,
    click_button,
    click_link,
    expect_message,
    log_in,
    open_film,
    sign_up,
)


def test_search_suggestions_link_to_films_and_people(demo, page):
    page.goto(demo.url)
    page.keyboard.press("/")
    page.keyboard.type("godfater 2")
    suggestions = page.get_by_role("list", name="Suggestions")
    expect(suggestions.get_by_role("link").first).to_contain_text("The Godfather: Part II")
    audit_accessibility(page)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("The Godfather: Part II")
    page.wait_for_load_state()
    page.get_by_role("searchbox").fill("kuros")
    click_link(suggestions, "Akira Kurosawa")
    expect(page.locator(".card h3")).to_have_text(["Seven Samurai", "Ran", "Rashomon"])
    audit_accessibility(page)


def test_filters_apply_immediately_and_are_stored_in_the_url(demo, page):
    log_in(page, demo, "sample")
    click_link(page, "Browse")
    page.wait_for_url("**/films/")
    click_button(page, "Genres")
    page.get_by_label("Sci-Fi", exact=True).check()
    click_button(page, "Years")
    page.get_by_label("Decade").select_option("1980")
    expect(page.locator(".card h3", has_text="Blade Runner")).to_have_count(1)
    page.get_by_role("checkbox", name="Unseen only").check()
    expect(page.locator(".card h3", has_text="Blade Runner")).to_have_count(0)
    assert page.url.endswith("?sort=popular&genre=Sci-Fi&decade=1980&unseen=on")
    titles = page.locator(".card h3").all_inner_texts()
    page.reload()
    expect(page.locator(".card h3")).to_have_text(titles)


def test_viewing_review_and_list_appear_in_the_library(demo, new_page):
    page = new_page(timezone_id="Pacific/Kiritimati")
    sign_up(page, demo, "diarist")
    open_film(page, "Fargo")
    click_button(page, "Log it")
    expect_message(page, "is in your diary")
    expect(page.locator("body")).to_have_attribute("data-time-zone", "Pacific/Kiritimati")
    page.get_by_label("Watched on").fill("2024-01-01")
    click_button(page, "Log it")
    expect(page.locator("#viewings")).to_contain_text("1 January 2024")
    click_link(page, "Write one")
    page.get_by_label("Your review").fill("<b>Cold</b> and kind.")
    click_button(page, "Save")
    expect(page.locator("#reviews")).to_contain_text("<b>Cold</b> and kind.")
    click_link(page, "New list")
    page.get_by_label("Name").fill("Winter")
    click_button(page, "Save")
    expect(page.locator(".card h3")).to_have_text(["Fargo"])
    page.get_by_label("Add a film").fill("groundhog")
    click_button(page, "Groundhog Day 1993")
    for button, expected_titles in (
        ("Move Groundhog Day earlier", ["Groundhog Day", "Fargo"]),
        ("Take Groundhog Day off the list", ["Fargo"]),
        ("Undo", ["Groundhog Day", "Fargo"]),
    ):
        page.wait_for_load_state()
        click_button(page, button)
        expect(page.locator(".card:visible h3")).to_have_text(expected_titles)
    page.reload()
    expect(page.locator(".card h3")).to_have_text(expected_titles)
    audit_accessibility(page)
    page.goto(f"{demo.url}/library/diary/")
    expect(page.locator(".diary > li").first).to_contain_text("Rewatch")
    audit_accessibility(page)
    for tab in ("Reviews", "Lists"):
        click_link(page, tab)
        expect(page.get_by_role("link", name=tab, exact=True)).to_have_attribute(
            "aria-current", "page"
        )
        audit_accessibility(page)


def test_dismissed_film_can_be_restored_from_the_library(demo, page):
    sign_up(page, demo, "undecided")
    open_film(page, "Jaws")
    click_button(page.locator(".film"), "Not interested")
    expect_message(page, "will not be suggested")
    page.goto(f"{demo.url}/library/dismissed/")
    click_button(page, "Restore Jaws")
    expect_message(page, "may be suggested again")
    page.reload()
    expect(page.get_by_role("heading", name="Nothing here yet")).to_be_visible()


def test_reason_links_to_its_explanation_and_to_the_dials(demo, page):
    log_in(page, demo, "sample")
    reason = page.locator(".picks .reason a", has_text="Because you liked").first
    liked_title = reason.inner_text().removeprefix("Because you liked ")
    reason.click()
    expect(page.locator(".grounds").get_by_role("link")).to_have_text(liked_title)
    click_link(page, "Adjust your dials")
    expect(page.get_by_role("heading", name="What the model believes")).to_be_visible()
    page.get_by_role("slider", name="Classic to recent").press("Home")
    click_button(page, "Save and see my picks")
    assert page.locator(".picks .facts").first.inner_text() < "1990"


def test_theme_choice_persists_after_a_reload(demo, new_page):
    page = new_page(color_scheme="dark")
    page.goto(f"{demo.url}/accounts/login/")
    click_button(page, "Switch theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(250, 245, 236)")


@pytest.mark.parametrize(("width", "theme"), [(375, "dark"), (1440, "light")])
def test_every_page_is_accessible_and_fits_the_viewport(demo, new_page, width, theme):
    page = new_page(viewport={"width": width, "height": 800}, color_scheme=theme)
    for path in ("/", "/films/1/", "/accounts/signup/", "/accounts/lost/"):
        page.goto(demo.url + path)
        audit_accessibility(page)
    log_in(page, demo, "sample")
    for path in (
        *("/", "/welcome/", "/rows/serendipity/", "/films/", "/films/?q=zzzzzz", "/films/top/"),
        *("/films/1/", "/films/1/why/", "/films/1/review/", "/library/", "/library/ignored/"),
        *("/lists/new/", "/taste/", "/tonight/", "/friends/", "/@admin/"),
        *("/account/", "/account/delete/", "/accounts/password/"),
    ):
        page.goto(demo.url + path)
        audit_accessibility(page)
