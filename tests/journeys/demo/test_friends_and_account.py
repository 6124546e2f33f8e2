"""Friends, Tonight and the account pages, with several browsers at once."""

import re

from playwright.sync_api import expect

from tests.journeys.demo.steps import (
    PASSWORD,
    audit_accessibility,
    click_button,
    click_link,
    expect_message,
    log_in,
    rate_films,
    sign_up,
)
from tests.support.processes import wait_until


def test_members_follow_each_other_and_pick_a_film_for_tonight(demo, new_page):
    host, friend = new_page(), new_page()
    sign_up(friend, demo, "friend")
    rate_films(friend, 4.5, "Alien", "The Thing", "Gattaca")
    sign_up(host, demo, "host")
    click_link(host, "Friends")
    host.get_by_label("A friend’s username").fill("Friend")
    click_button(host, "Ask to follow")
    expect(host.get_by_text("Waiting for their approval")).to_be_visible()

    friend.reload()
    friend.get_by_role("link", name="with a request").click()
    audit_accessibility(friend)
    friend.get_by_label("Count me in for tonight").check()
    click_button(friend, "Approve")
    expect_message(friend, "host follows you")

    click_link(host, "Home")
    expect(host.get_by_text("From your friends' tastes")).to_be_visible()
    expect(host.get_by_text("friend gave it 4.5")).to_have_count(3)
    rate_films(host, 4.5, "Alien", "The Thing", "Gattaca")
    host.goto(f"{demo.url}/@friend/")
    expect(host.locator(".match")).to_contain_text("75%")
    audit_accessibility(host)

    click_link(host, "Pick for tonight")
    host.get_by_text("Add a guest").click()
    favorites = host.get_by_label("favourite films")
    favorites.fill("amelie\nBarbie\nwall e")
    host.get_by_role("button", name="WALL·E (2008)").click()
    expect(favorites).to_have_value("amelie\nBarbie\nWALL·E (2008)\n")
    click_button(host, "Find five films")
    expect(host.get_by_text("Guest likes Amelie (2001), WALL·E (2008)")).to_be_visible()
    expect(host.get_by_text("left out: Barbie")).to_be_visible()
    expect(host.get_by_role("meter")).to_have_count(15)
    audit_accessibility(host)
    vetoed_title, *other_titles = host.locator(".choice h3").all_inner_texts()
    click_link(host, f"Veto {vetoed_title}")
    expect(host.get_by_text("1 vetoed")).to_be_visible()
    assert set(other_titles) < set(host.locator(".choice h3").all_inner_texts()) - {vetoed_title}
    click_button(host.get_by_role("group", name=f"Mark {other_titles[0]}", exact=True), "Seen")
    expect(host.get_by_role("heading", name=other_titles[0])).to_have_count(0)
    expect(host.get_by_text("1 vetoed")).to_be_visible()

    host.get_by_text("Choose genres").click()
    host.get_by_label("Western").check()
    host.get_by_label("2 h", exact=True).check()
    click_button(host, "Find five films")
    expect(host.get_by_text("The limit of 2 h rules out")).to_be_visible()
    audit_accessibility(host)
    click_link(host, "Allow any length")
    expect(host.locator(".choice")).to_have_count(5)


def test_member_resets_the_password_by_email_and_deletes_the_account(demo, new_page):
    phone, laptop = new_page(), new_page()
    sign_up(phone, demo, "forgetful", "forgetful@example.org")
    laptop.goto(f"{demo.url}/accounts/login/")
    click_link(laptop, "Forgot your password?")
    laptop.get_by_label("Email").fill("forgetful@example.org")
    click_button(laptop, "Send the link")
    [email] = wait_until(lambda: list(demo.inbox))
    laptop.goto(re.search(r"http\S+", email.get_payload(decode=True).decode())[0])
    for field in laptop.get_by_label("New Password").all():
        field.fill(f"{PASSWORD} again")
    click_button(laptop, "Save the password")
    expect(laptop.get_by_role("heading", name="Your password is changed")).to_be_visible()
    phone.reload()
    expect(phone.get_by_role("heading", name="Log in")).to_be_visible()

    for page in (phone, laptop):
        log_in(page, demo, "forgetful", f"{PASSWORD} again")
    laptop.get_by_label("Your account").click()
    click_link(laptop, "Account")
    laptop.locator("#devices").get_by_role("button", name="Log out").click()
    expect_message(laptop, "logged out")
    phone.reload()
    expect(phone.get_by_role("link", name="Log in")).to_be_visible()

    click_link(laptop, "Delete my account")
    laptop.get_by_label("Your password").fill(f"{PASSWORD} again")
    click_button(laptop, "Delete everything")
    expect_message(laptop, "Your account is deleted")
