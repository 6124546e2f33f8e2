"""Filters on a phone, and the position in a list after "Show more"."""

import pytest
from playwright.sync_api import expect

from tests.journeys.demo.steps import click_button, click_link, log_in

PHONE_VIEWPORT = {"width": 375, "height": 700}
PAGE_SIZE = 42


@pytest.mark.parametrize("has_javascript", [True, False])
def test_filters_can_be_combined_and_removed_on_a_phone(demo, new_page, has_javascript):
    page = new_page(viewport=PHONE_VIEWPORT, java_script_enabled=has_javascript)
    page.goto(f"{demo.url}/films/?exclude_genre=Comedy")
    click_button(page, "Filters")
    sheet = page.get_by_role("group", name="Filters")
    sheet.get_by_label("Horror").check()
    sheet.get_by_label("Sci-Fi").check()
    sheet.get_by_label("From year").select_option("1979")
    sheet.get_by_label("To year").select_option("1986")
    sheet.get_by_label("Minimum score").select_option("7.5")
    sheet.get_by_role("button", name="Show").click()
    chips = page.get_by_role("navigation", name="Active filters").locator(".i-x")
    labels = ["Horror", "Sci-Fi", "No Comedy", "1979 or later", "1986 or earlier", "Score 7.5+"]
    expect(chips).to_have_text(labels)
    expect(page.locator(".card h3").first).to_have_text("Alien")
    click_link(page, "Remove the filter Horror")
    expect(chips).to_have_text(labels[1:])


def test_reload_and_back_return_to_the_same_card_after_show_more(demo, new_page):
    page = new_page(viewport=PHONE_VIEWPORT)  # Playwright disables the back/forward cache
    log_in(page, demo, "sample")
    links = page.locator("#items > .card > a")
    # The model orders the second list. It has at most three pages, so a training during the test
    # cannot move the card beyond those that are fetched.
    for path, page_count in (("/films/", 3), ("/films/?sort=best&genre=Film-Noir", 2)):
        page.goto(demo.url + path)
        for page_index in range(1, page_count):
            page.locator(".more a").click()
            expect(links.nth(page_index * PAGE_SIZE)).to_be_focused()
        link_id = links.nth((page_count - 1) * PAGE_SIZE + 10).get_attribute("id")
        link = page.locator(f"#{link_id}")

        link.click()
        page.wait_for_url("**/films/*/")
        page.locator(".film [value=watchlist][aria-pressed=false]").click()
        expect(page.locator(".film [value=watchlist][aria-pressed=true]")).to_be_visible()
        pressed_button = page.locator(f"#{link_id} ~ form [value=watchlist][aria-pressed=true]")
        for navigate in (page.go_back, page.reload):
            navigate()
            expect(link).to_be_focused()
            expect(link).to_be_in_viewport()
            expect(pressed_button).to_have_count(1)
        pressed_button.press("Enter")
        expect(pressed_button).to_have_count(0)

    page.goto(f"{demo.url}/films/")
    expect(links).to_have_count(PAGE_SIZE)
