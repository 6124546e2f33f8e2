"""Password guesses are limited, and a stranger's guesses do not lock out the member."""

import pytest
from django.test import Client

from accounts.models import Member
from accounts.passwords import build_password_reset_path

PASSWORD = "a long passphrase"
NEW_PASSWORD = "another long passphrase"
NEW_PASSWORD_FIELDS = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
FAILURE_LIMIT = 5


def log_in(browser, password=PASSWORD, username="viewer"):
    """Return whether the login succeeds."""
    response = browser.post("/accounts/login/", {"login": username, "password": password})
    return response.status_code == 302


def exhaust_login_attempts(browser, username="viewer"):
    for _ in range(FAILURE_LIMIT):
        assert not log_in(browser, "a guess", username)


def reset_password(browser, member):
    form_path = browser.get(build_password_reset_path(member)).url
    assert browser.post(form_path, NEW_PASSWORD_FIELDS).status_code == 302


def create_known_browser(username="viewer"):
    browser = Client()
    assert log_in(browser, username=username)
    browser.post("/accounts/logout/")
    return browser


def test_failures_lock_every_spelling_of_the_username(member):
    exhaust_login_attempts(Client(), "VIEWER")
    assert not log_in(Client())


@pytest.mark.parametrize(
    ("stranger_address", "member_address", "expects_login"),
    [
        ("192.0.2.1", "192.0.2.2", True),
        ("2001:db8:0:1::1", "2001:db8:0:2::1", True),
        ("2001:db8:0:1::1", "2001:db8:0:1::2", False),
    ],
)
def test_failures_lock_only_their_own_network(
    member, settings, stranger_address, member_address, expects_login
):
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {"login_failed_total": "6/5m/key"}
    for _ in range(2):  # blocked attempts must not count towards the total
        exhaust_login_attempts(Client(REMOTE_ADDR=stranger_address))
    assert log_in(Client(REMOTE_ADDR=member_address)) == expects_login
    credentials = {"username": "viewer", "password": PASSWORD}
    response = Client(REMOTE_ADDR=member_address).post("/api/v1/auth/login/", credentials)
    assert response.status_code == (200 if expects_login else 429)


def test_failures_from_many_addresses_lock_new_browsers_until_a_reset(member, settings):
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {"login_failed_total": "3/5m/key"}
    known_browser, new_browser = create_known_browser(), Client()

    def guess_from_many_addresses():
        for index, username in enumerate(["viewer", "Viewer", "VIEWER"]):
            assert not log_in(Client(REMOTE_ADDR=f"192.0.2.{index}"), "a guess", username)

    guess_from_many_addresses()
    assert not log_in(new_browser)
    assert log_in(known_browser)
    member.refresh_from_db()
    reset_password(new_browser, member)
    guess_from_many_addresses()
    assert not log_in(Client(), NEW_PASSWORD)
    assert log_in(new_browser, NEW_PASSWORD)


def test_a_password_reset_ends_the_lockout_for_browsers_and_apps(member):
    exhaust_login_attempts(Client())
    reset_password(Client(), member)
    assert log_in(Client(), NEW_PASSWORD)
    credentials = {"username": "viewer", "password": NEW_PASSWORD}
    assert Client().post("/api/v1/auth/login/", credentials).status_code == 200


def test_failures_after_a_reset_do_not_lock_the_browser_that_made_it(member, client):
    reset_password(client, member)
    exhaust_login_attempts(Client())
    assert not log_in(Client(), NEW_PASSWORD)
    assert log_in(client, NEW_PASSWORD)


def test_a_strangers_failures_do_not_lock_a_known_browser(member):
    browser = create_known_browser()
    exhaust_login_attempts(Client())
    assert log_in(browser)


def test_known_browsers_share_one_limit(member):
    first_browser, second_browser = create_known_browser(), create_known_browser()
    exhaust_login_attempts(first_browser)
    assert not log_in(second_browser)


def test_another_members_cookie_does_not_make_a_browser_known(member):
    other = Member.objects.create_user("other", password=PASSWORD)
    browser = create_known_browser("other")
    cookie = browser.cookies[f"known-browser-{other.pk}"]
    browser.cookies[f"known-browser-{member.pk}"] = cookie.value
    exhaust_login_attempts(Client())
    assert not log_in(browser)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/accounts/password/", {"oldpassword": PASSWORD, **NEW_PASSWORD_FIELDS}),
        ("/account/email/", {"password": PASSWORD, "email": "viewer@example.org"}),
        ("/account/delete/", {"password": PASSWORD}),
    ],
)
def test_a_strangers_failures_do_not_block_confirmation_in_pages(member_client, path, fields):
    exhaust_login_attempts(Client())
    assert member_client.post(path, fields).status_code == 302


@pytest.mark.parametrize(
    ("method", "path", "fields", "expected_status"),
    [
        ("post", "password", {"new_password": NEW_PASSWORD}, 200),
        ("put", "email", {"email": "viewer@example.org"}, 200),
        ("post", "deletion", {}, 204),
    ],
)
def test_a_strangers_failures_do_not_block_confirmation_in_the_api(
    api, method, path, fields, expected_status
):
    exhaust_login_attempts(Client())
    response = getattr(api, method)(f"/api/v1/me/{path}/", {"password": PASSWORD, **fields})
    assert response.status_code == expected_status


def test_all_confirmations_share_one_limit_that_does_not_lock_logins(member_client, api):
    for _ in range(FAILURE_LIMIT):
        api.post("/api/v1/me/deletion/", {"password": "a guess"})
    fields = {"oldpassword": PASSWORD, **NEW_PASSWORD_FIELDS}
    assert "Too many" in member_client.post("/accounts/password/", fields).text
    assert log_in(Client())
