import io
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Member
from catalog.sources.webhooks import credentials
from tests.support import histories
from tests.support.api_client import SchemaCheckingClient, summarize_error

CONFIRMATION = {"password": "a long passphrase"}


def upload_history(api, content):
    file = SimpleUploadedFile("mine.csv", content.encode())
    return api.post("me/imports/", {"file": file}, "multipart")


def preview_history(api, content):
    """Upload `content`, run the job that reads it, and return the import's path."""
    import_id = upload_history(api, content).json()["id"]
    histories.run_catalog_jobs()
    return f"me/imports/{import_id}/"


def run_import_step(api, import_path, step, **answers):
    """Submit `step`, run its job, and return the import's new state."""
    api.post(f"{import_path}steps/", {"step": step, "answers": answers})
    histories.run_catalog_jobs()
    return api.get_json(import_path)["state"]


def test_password_change_revokes_every_token_and_returns_a_new_one(api, member):
    other_device = SchemaCheckingClient(member.rater)
    body = CONFIRMATION | {"new_password": "another long passphrase"}
    response = api.post("me/password/", body | {"password": "x"})
    assert summarize_error(response) == (400, "invalid", "password")
    response = api.post("me/password/", body | {"new_password": "x"})
    assert "new_password" in summarize_error(response)

    token = api.post("me/password/", body).json()["token"]
    assert (api.get("me/").status_code, other_device.get("me/").status_code) == (401, 401)
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")
    assert [device["is_current"] for device in api.get_all_results("me/devices/")] == [True]


def test_password_confirmation_is_rate_limited(api):
    responses = [api.post("me/deletion/", {"password": "a guess"}) for _ in range(6)]
    assert [response.status_code for response in responses] == [400] * 5 + [429]
    assert responses[-1]["Retry-After"] == "300"


def test_device_can_revoke_another_device(api, member):
    other_device = SchemaCheckingClient(member.rater)
    devices = api.get_all_results("me/devices/")
    [key] = [device["key"] for device in devices if not device["is_current"]]
    api.delete(f"me/devices/{key}/")
    assert (other_device.get("me/").status_code, api.get("me/").status_code) == (401, 200)


def test_password_reset_does_not_reveal_which_addresses_exist(api, visitor, settings, mailoutbox):
    def request_reset(address):
        return visitor.post("auth/password-reset/", {"email": address}).status_code

    assert request_reset("me@example.org") == 409
    settings.HAS_MAIL = True
    profile = api.put("me/email/", CONFIRMATION | {"email": "Me@example.org"}).json()
    assert profile["email"] == "me@example.org"
    assert (request_reset("me@example.org"), request_reset("nobody@example.org")) == (204, 204)
    [email] = mailoutbox
    assert "/accounts/reset/" in email.body
    statuses = [request_reset("me@example.org") for _ in range(5)]
    assert statuses[-1] == 429


def test_account_can_be_exported_and_deleted(api):
    heat = histories.create_sample_films()["Heat (1995)"]
    api.put(f"me/ratings/{heat.pk}/", {"rating": 4})
    response = api.get("me/export/", headers={"Accept": "application/zip"})
    assert b"Heat" in zipfile.ZipFile(io.BytesIO(response.getvalue())).read("library.json")
    assert b"Heat" in api.get("me/export/letterboxd/").getvalue()
    assert api.post("me/deletion/", CONFIRMATION).status_code == 204
    assert not Member.objects.exists()


def test_webhook_secret_can_be_issued_and_revoked(api, member):
    assert summarize_error(api.post("me/webhook/secret/")) == (409, "refused")
    response = api.put("me/webhook/", {"plex_name": "me", "time_zone": "Mars"})
    assert "time_zone" in summarize_error(response)

    api.put("me/webhook/", {"plex_name": "me", "time_zone": "Europe/Paris"})
    secret = api.post("me/webhook/secret/").json()["plex"].partition("secret=")[2]
    assert credentials.find_webhook_by_secret(secret).rater == member.rater
    assert secret not in str(api.get_json("me/webhook/"))

    api.delete("me/webhook/secret/")
    assert credentials.find_webhook_by_secret(secret) is None


def test_history_is_previewed_resolved_imported_and_undone(api):
    histories.create_sample_films()
    content = "Title,Year,Rating\nHeat,1995,4\nSolaris,,5\nAftersun,2022,3\nTar,2022,3\nUp,2009,x\n"
    path = preview_history(api, content)
    group_sizes = {group["name"]: group["size"] for group in api.get_json(path)["groups"]}
    assert group_sizes == {"adds": 1, "new": 2, "ambiguous": 1, "invalid": 1}
    assert api.get_titles(f"{path}entries/", group="invalid") == ["Up"]

    [ambiguous_match] = api.get_all_results(f"{path}doubts/")
    choice = {"entry": ambiguous_match["entry"]["id"], "movie": ambiguous_match["movies"][0]["id"]}
    api.post(f"{path}doubts/", {"choices": [choice]})
    assert run_import_step(api, path, "confirm") == "done"
    assert sorted(api.get_titles("me/ratings/")) == ["Heat", "Solaris"]

    pending_films = api.get_all_results("me/imports/waiting/", limit=1)
    pending_entries = [film["entries"][0] for film in pending_films]
    assert [entry["title"] for entry in pending_entries] == ["Aftersun", "Tar"]
    api.delete(f"me/imports/waiting/{pending_entries[0]['id']}/")
    assert len(api.get_all_results("me/imports/waiting/")) == 1

    assert summarize_error(api.delete(path)) == (409, "refused")
    assert run_import_step(api, path, "undo") == "undone"
    assert api.get_all_results("me/ratings/") == []
    assert api.delete(path).status_code == 204
    assert api.get_all_results("me/imports/") == []


def test_import_cannot_be_undone_before_a_later_one(api, member):
    histories.create_sample_films()
    for row in ("Heat,1995,4", "Up,2009,3"):
        histories.import_history_file(member.rater, f"Title,Year,Rating\n{row}\n")
    first_import_id = api.get_all_results("me/imports/")[-1]["id"]
    response = api.post(f"me/imports/{first_import_id}/steps/", {"step": "undo"})
    assert summarize_error(response) == (409, "refused")


def test_import_rejects_an_empty_file_and_asks_about_ambiguous_dates(api):
    histories.create_sample_films()
    assert summarize_error(upload_history(api, "")) == (400, "invalid", "file")
    path = preview_history(api, "Title,Date\nHeat,1/2/20")
    [question] = api.get_json(path)["questions"]
    answers = {question["name"]: question["choices"][0]["value"]}
    assert run_import_step(api, path, "answer", **answers) == "ready"
