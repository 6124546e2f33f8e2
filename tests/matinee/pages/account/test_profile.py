import re

import pytest
from django.apps import apps
from django.core import mail
from django.test import Client

from accounts.models import Member, Rater
from catalog.models import Film
from jobs.models import Job
from recommender import task_names
from recommender.models import Impression
from recommender.training import pipeline, snapshot_loader
from tests.support import factories
from tests.support.access import LOGIN, get_status

PASSWORD = "a long passphrase"
NEW_PASSWORD = "another long passphrase"


def log_in(password=PASSWORD, **headers):
    client = Client(**headers)
    client.post("/accounts/login/", {"login": "viewer", "password": password})
    return client


def is_logged_in(client):
    status = get_status(client.get("/account/"))
    assert status in {200, LOGIN}
    return status == 200


def submit_new_password(link):
    client = Client()
    form_path = client.get(link, follow=True).request["PATH_INFO"]
    return client.post(
        form_path, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}, follow=True
    ).text


def test_profile_can_be_saved_and_cleared(member_client, member):
    assert "still to come" in member_client.post("/account/", {"birth_year": 2999}).text
    for birth_year in (1980, ""):
        member_client.post("/account/", {"birth_year": birth_year, "gender": ""})
        member.rater.refresh_from_db()
        assert member.rater.birth_year == (birth_year or None)


def test_admin_reset_link_works_once_and_revokes_every_login(member, api, admin_client):
    browser = log_in()
    assert "Ask whoever runs it" in Client().get("/accounts/lost/").text
    form_data = {"action": "make_reset_link", "_selected_action": member.pk}
    page = admin_client.post("/admin/accounts/member/", form_data, follow=True).text
    link = re.search(r"/accounts/reset/[\w-]+/", page)[0]
    assert "Your password is changed" in submit_new_password(link)
    assert "has been used" in submit_new_password(link)
    assert (is_logged_in(browser), api.get("/api/v1/me/").status_code) == (False, 401)
    assert is_logged_in(log_in(NEW_PASSWORD))


def test_reset_email_goes_to_the_current_address_and_uses_the_public_url(member, client, settings):
    settings.HAS_MAIL, settings.PUBLIC_URL = True, "https://films.example.org"
    browser = log_in()
    assert "not your password" in browser.post("/account/email/", {"password": "x"}).text
    for address in ("old@example.org", "New@example.org"):
        browser.post("/account/email/", {"email": address, "password": PASSWORD})
        mail.outbox.clear()
        responses = [
            client.post("/accounts/lost/", {"email": f"{name}@example.org"})
            for name in ("old", "new")
        ]
    assert responses[0].url == responses[1].url
    [email] = mail.outbox
    assert email.to == ["new@example.org"]
    submit_new_password(re.search(r"https://films.example.org(/\S+)", email.body)[1])
    assert is_logged_in(log_in(NEW_PASSWORD))


def test_password_confirmation_is_rate_limited(member_client):
    for guess in [*"abcde", PASSWORD]:
        page = member_client.post("/account/delete/", {"password": guess})
    assert "Too many" in page.text


def test_devices_are_listed_and_revoked_individually(member, client):
    phone = log_in(HTTP_USER_AGENT="Mozilla/5.0 (Android 14; Mobile; rv:140.0) Firefox/140.0")
    body = {"username": "viewer", "password": PASSWORD, "device": "Kitchen tablet"}
    token = client.post("/api/v1/auth/login/", body).json()["token"]
    laptop = log_in()
    page = laptop.get("/account/").text
    keys = {
        name: key for key, name in re.findall(r'value="(\S+)" aria-label="Log out ([^"]+)', page)
    }
    assert keys.keys() == {"Firefox Mobile on Android", "Kitchen tablet"}
    assert token[:8] not in page

    def get_token_status():
        return client.get("/api/v1/me/", HTTP_AUTHORIZATION=f"Bearer {token}").status_code

    laptop.post("/account/devices/", {"login": keys["Firefox Mobile on Android"]})
    assert (is_logged_in(phone), get_token_status()) == (False, 200)
    laptop.post("/account/devices/", {"login": keys["Kitchen tablet"]})
    assert (is_logged_in(laptop), get_token_status()) == (True, 401)


def test_disabling_tracking_deletes_impressions_and_records_no_more(member, member_client):
    factories.populate_library(member.rater, 3)
    pipeline.train_model()
    for button_name, expects_impressions in (("on", True), ("off", False)):
        member_client.post("/account/tracking/", {button_name: ""})
        member_client.get("/")
        member_client.get(Film.objects.first().get_absolute_url())
        assert Impression.objects.exists() == expects_impressions


def test_account_deletion_removes_every_row_and_queues_retraining(member):
    factories.populate_library(member.rater, 2)
    pipeline.train_model()
    browser, other = log_in(), log_in()
    browser.get("/")
    browser.post("/account/delete/", {"password": "a guess"})
    assert is_logged_in(browser)
    browser.post("/account/delete/", {"password": PASSWORD})
    assert not is_logged_in(browser)
    assert not is_logged_in(other)
    member_data_models = [
        model
        for model in apps.get_models()
        if any(field.related_model in {Member, Rater} for field in model._meta.fields)
    ]
    assert [model for model in member_data_models if model.objects.exists()] == []
    assert Job.objects.get().task == task_names.RETRAIN_MODEL
    assert len(snapshot_loader.load_snapshot().interactions) == 0


@pytest.mark.parametrize("has_other_admin", [False, True])
def test_admin_can_delete_their_account_only_if_another_admin_exists(db, has_other_admin):
    Member.objects.create_superuser("viewer", password=PASSWORD)
    if has_other_admin:
        Member.objects.create_superuser("other")
    log_in().post("/account/delete/", {"password": PASSWORD})
    assert Member.objects.filter(username="viewer").exists() != has_other_admin
