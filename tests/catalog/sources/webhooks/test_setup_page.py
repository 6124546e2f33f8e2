import json
import re

import pytest
from django.test import Client

from catalog.models import Delivery, Webhook
from matinee.services import account_deletion
from tests.matinee.services.test_account_export import unzip_response
from tests.support import factories

SETUP_URL = "/account/webhooks/"
REVOKE_URL = "/account/webhooks/revoke/"
SETTINGS = {"jellyfin_name": "Ana", "time_zone": "Europe/Lisbon"}


def request_new_secret(client):
    page = client.post(SETUP_URL, SETTINGS | {"issue": ""})
    assert "no-store" in page["Cache-Control"]
    return re.search(r"http://testserver/webhooks/jellyfin/\?secret=([\w-]+)", page.text)[1]


def test_a_secret_is_shown_once_and_stored_nowhere(member_client, media_server):
    assert SETUP_URL in member_client.get("/account/").text
    media_server.secret = request_new_secret(member_client)
    assert media_server.send_jellyfin_event().status_code == 200
    stored_data = [member_client.get(SETUP_URL).text, list(Webhook.objects.values())]
    assert media_server.secret not in str([*stored_data, dict(member_client.session)])


def test_saving_the_settings_keeps_the_secret(member_client, media_server):
    member_client.post(SETUP_URL, SETTINGS)
    assert (
        media_server.send_jellyfin_event().status_code,
        Webhook.objects.get().rater.time_zone,
    ) == (
        200,
        "Europe/Lisbon",
    )


@pytest.mark.parametrize("cause", ["replaced", "revoked", "deactivated"])
def test_an_invalidated_secret_is_forbidden(member_client, member, media_server, cause):
    if cause == "replaced":
        request_new_secret(member_client)
    elif cause == "revoked":
        member_client.post(REVOKE_URL)
    else:
        member.is_active = False
        member.save()
    for secret in (media_server.secret, "", "%00"):
        media_server.secret = secret
        assert [
            media_server.send_jellyfin_event().status_code,
            media_server.send_plex_event().status_code,
        ] == [403, 403]
    assert (media_server.get_diary(), media_server.get_logged_results()) == ([], [])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"jellyfin_name": ""}, "Give your name"),
        ({"time_zone": "Mars/Olympus"}, "Select a valid choice"),
        ({"plex_name": "x" * 101}, "at most 100"),
    ],
)
def test_invalid_settings_show_an_error_and_issue_no_secret(member_client, overrides, message):
    assert message in member_client.post(SETUP_URL, SETTINGS | overrides | {"issue": ""}).text
    assert not Webhook.objects.exists()


def test_the_log_is_private_and_escaped(member_client, media_server):
    media_server.send_jellyfin_event(Name="<img src=x>", PlayedToCompletion=False)
    media_server.send_jellyfin_event(
        NotificationType="<img src=x>", NotificationUsername="<img src=x>"
    )
    media_server.send_jellyfin_event()
    page = member_client.get(SETUP_URL).text
    assert (page.count("&lt;img src=x"), "<img src=x" in page) == (3, False)
    assert "Watched on 1 March 2025." in page
    stranger = Client()
    stranger.force_login(factories.create_member_rater("stranger").member)
    assert "Heat" not in stranger.get(SETUP_URL).text
    assert stranger.post(REVOKE_URL).url == SETUP_URL
    assert "/login/" in Client().post(REVOKE_URL).url
    assert "/login/" in Client().get(SETUP_URL).url
    assert media_server.send_jellyfin_event().status_code == 200


def test_webhook_data_is_exported_without_the_secret_and_deleted_with_the_account(
    member_client, member, media_server
):
    media_server.send_jellyfin_event()
    files = unzip_response(member_client.get("/account/export/"))
    assert json.loads(files["webhook.json"])[0]["plex_name"] == "Ana"
    assert json.loads(files["webhook-log.json"])[0]["title"] == "Heat (1995)"
    assert Webhook.objects.get().secret_hash not in "".join(files.values())
    account_deletion.delete_member(member)
    assert (Webhook.objects.count(), Delivery.objects.count()) == (0, 0)
