"""Onboarding, personalised rows, and every way to rate a film."""

import re

from playwright.sync_api import expect

from tests.journeys.demo.steps import (
    audit_accessibility,
    click_button,
    click_link,
    expect_message,
    log_in,
    open_film,
    rate_films,
    search_films,
    sign_up,
)
from tests.support.processes import wait_until


def test_choosing_starter_groups_personalizes_the_rows_immediately(demo, page):
    sign_up(page, demo, "chooser")
    audit_accessibility(page)
    page.get_by_role("checkbox", name=re.compile("Animation|Children")).first.check()
    page.get_by_label("Birth year").fill("1990")
    click_button(page, "Show my picks")
    expect(page.get_by_role("heading", name="More like")).to_have_count(3)
    expect(page.locator(".picks")).to_contain_text("Because you chose")


def test_rating_five_films_personalizes_the_rows(demo, page):
    sign_up(page, demo, "newcomer")
    click_link(page, "Skip")
    expect(page.get_by_role("heading", name="Popular picks")).to_be_visible()
    rate_films(page, 4.5, "The Shining", "Psycho", "The Exorcist", "Toy Story", "Halloween")
    click_link(page, "Home")
    expect(page.get_by_role("heading", name="Because you watched")).to_have_count(3)
    expect(page.get_by_role("heading", name="Because you watched Toy Story")).to_be_visible()
    expect(page.locator(".serendipity .card")).to_have_count(15)
    expect(page.locator(".reason")).to_have_count(135)
    assert page.locator(".prediction").count() > 120  # a film without ratings has none
    assert len(set(get_film_link_ids(page))) == 135

    def get_model_version():
        return page.request.get(f"{demo.url}/api/v1/home/").json()["model_version"]

    def fetch_orders_around_a_click():
        """Return None if a background training, which may reorder the rows, ended meanwhile."""
        model_version = get_model_version()
        page.reload()
        order_before = get_film_link_ids(page)
        page.locator(".picks .card > a").first.click()
        page.wait_for_url("**/films/*/?row=picks")
        page.go_back()
        page.reload()  # bypasses the back/forward cache, so the server must return the same order
        order_after = get_film_link_ids(page)
        return (order_before, order_after) if get_model_version() == model_version else None

    order_before, order_after = wait_until(fetch_orders_around_a_click)
    assert order_after == order_before


def get_film_link_ids(page):
    return page.locator("a[id^=film-]").evaluate_all("links => links.map(link => link.id)")


def test_card_actions_need_no_reload_and_can_be_undone(demo, page):
    log_in(page, demo, "sample")
    page.evaluate("window.neverReloaded = true")
    card = page.locator(".picks .card").first
    for label in ("Seen", "Not interested", "Watchlist"):
        card.hover()
        click_button(card, label)
        expect(card.get_by_role("button", name=label, pressed=True)).to_be_visible()
        if label != "Watchlist":
            click_button(page, "Undo")
            expect(card.get_by_role("button", pressed=True)).to_have_count(0)
    card.get_by_role("radio", name="3 stars").check()
    expect(card.get_by_role("button", pressed=True)).to_have_text(["Seen"])
    click_button(page, "Undo")
    expect(card.get_by_role("button", pressed=True)).to_have_text(["Watchlist"])
    expect(card.get_by_role("radio", checked=True)).to_have_count(0)
    assert page.evaluate("window.neverReloaded")


def test_rows_scroll_by_keyboard_and_mouse_and_paginate_without_duplicates(demo, page):
    log_in(page, demo, "sample")
    page.locator(".picks .card > a").first.focus()
    for _ in range(12):
        page.keyboard.press("ArrowRight")
    expect(page.locator(".picks .card").nth(12)).to_be_in_viewport(ratio=0.5)
    expect(page.locator(".picks .card").first).not_to_be_in_viewport()
    click_button(page.locator(".serendipity"), "More films")
    expect(page.locator(".serendipity").get_by_label("Earlier films")).to_be_visible()

    click_link(page, "See all: Top picks")
    page.wait_for_url("**/rows/picks/")
    page.locator(".card").first.get_by_role("radio", name="1 star").check()
    expect_message(page, "1 out of 5")
    click_link(page, "Show more")
    expect(page.locator(".card > a").nth(42)).to_be_focused()
    assert len(set(page.locator(".card > a").evaluate_all("all => all.map(a => a.id)"))) == 84


def test_film_page_works_by_keyboard_without_a_reload(demo, page):
    log_in(page, demo, "sample")
    open_film(page, "Casablanca")
    film = page.locator(".film")
    film.get_by_role("button", name="Watchlist").press("Enter")
    expect(film.get_by_role("button", name="Watchlist", pressed=True)).to_be_focused()
    expect(page.locator("#spread")).to_contain_text("from 117 ratings")

    stars = page.get_by_role("group", name="Rate Casablanca")
    stars.get_by_role("radio", name="0.5 stars").focus()
    for _ in range(6):
        page.keyboard.press("ArrowRight")
    expect_message(page, "3.5 out of 5")
    expect(stars.get_by_role("radio", name="3.5 stars")).to_be_checked()
    expect(film.get_by_role("button", name="Watchlist", pressed=False)).to_be_visible()

    page.keyboard.press("u")
    expect(stars.get_by_role("radio", checked=True)).to_have_count(0)
    expect(film.get_by_role("button", name="Watchlist", pressed=True)).to_be_visible()


def test_first_tap_gives_a_whole_star_and_second_tap_a_half(demo, new_page):
    page = new_page(viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True)
    log_in(page, demo, "sample")
    card = search_films(page, "Chinatown")
    for stars in (4, 3.5):
        card.get_by_role("radio", name="3.5 stars").tap()
        expect_message(page, f"Chinatown {stars} out of 5")


def test_back_button_shows_current_ratings_and_nothing_after_logout(demo, page):
    log_in(page, demo, "sample")
    open_film(page, "Manhattan")
    page.locator(".film").get_by_role("radio", name="2 stars").check()
    expect_message(page, "2 out of 5")
    page.go_back()
    expect(page.locator(".card").first.get_by_role("radio", name="2 stars")).to_be_checked()
    click_link(page, "Library")
    page.wait_for_url("**/library/")
    page.get_by_label("Your account").click()
    click_button(page, "Log out")
    page.wait_for_url(f"{demo.url}/")
    page.go_back(wait_until="commit")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def test_rating_reverts_when_the_request_fails(demo, browser):
    page = browser.new_page()
    log_in(page, demo, "sample")
    card = search_films(page, "Heat")
    card.get_by_role("radio", name="2 stars").check()
    expect_message(page, "2 out of 5")
    page.context.set_offline(True)
    card.get_by_role("radio", name="5 stars", exact=True).click()
    expect_message(page, "not saved")
    expect(card.get_by_role("radio", name="2 stars")).to_be_checked()


def test_rating_with_an_expired_session_redirects_to_the_login_page(demo, page):
    log_in(page, demo, "sample")
    card = search_films(page, "Rocky")
    page.context.clear_cookies(name="sessionid")
    card.get_by_role("radio", name="2 stars").click()
    expect(page.get_by_role("button", name="Log in")).to_be_visible()
    assert "Rocky" in page.url


def test_rating_and_undo_work_without_javascript(demo, new_page):
    page = new_page(java_script_enabled=False)
    log_in(page, demo, "sample")
    card = search_films(page, "Vertigo")
    card.get_by_role("radio", name="4 stars").check()
    click_button(card, "Save")
    expect_message(page, "You gave Vertigo 4 out of 5")
    assert "q=Vertigo" in page.url
    click_button(page, "Undo")
    expect_message(page, "Undone")
    expect(card.get_by_role("radio", checked=True)).to_have_count(0)


def test_retrain_button_publishes_a_new_version_without_restarting_the_web_server(demo, page):
    client = demo.register_member("watcher")

    def get_live_version():
        return client.get(f"{demo.url}/api/v1/me/home/").json()["model_version"]

    previous_version = get_live_version()
    web_processes = set(demo.find_processes("gunicorn"))
    log_in(page, demo, "admin")
    page.goto(f"{demo.url}/admin/")
    click_button(page, "Retrain now")
    expect(page.locator(".progress")).to_be_visible()
    expect(page.locator(".progress")).to_be_hidden(timeout=180_000)
    expect(page.get_by_text(f"Model version {get_live_version()} is live")).to_be_visible()
    assert get_live_version() > previous_version
    assert set(demo.find_processes("gunicorn")) == web_processes
