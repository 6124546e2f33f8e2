"""Editing and deleting members in the admin, and what the audit log records."""

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.test import Client

from accounts.models import Member
from jobs.models import Job
from jobs.queue import enqueue_job
from matinee.services.account_deletion import delete_member
from matinee.task_names import CREATE_DAILY_BACKUP
from tests.support.datasets import create_film
from tests.support.factories import PASSWORD

MEMBERS_PATH = "/admin/accounts/member/"


def edit_member(client, member, **changes):
    path = f"{MEMBERS_PATH}{member.pk}/change/"
    form_data = {"username": member.username, "role": "Member", "is_active": "on"}
    form_data["_baseline"] = client.get(path).context["form_baseline"]
    return client.post(path, form_data | changes)


def delete_singly(client, members):
    for member in members:
        response = client.post(f"{MEMBERS_PATH}{member.pk}/delete/", {"post": "yes"}, follow=True)
    return response


def delete_in_bulk(client, members):
    form_data = {"action": "delete_selected", "_selected_action": [row.pk for row in members]}
    return client.post(MEMBERS_PATH, form_data | {"post": "yes"}, follow=True)


def get_log_messages():
    return [entry.get_change_message() for entry in LogEntry.objects.order_by("id")]


def create_editor_client():
    editor_client = Client()
    editor_client.force_login(Member.objects.create_user("editor", is_staff=True))
    return editor_client


@pytest.mark.parametrize("delete", [delete_singly, delete_in_bulk])
def test_only_admin_cannot_be_deleted(admin_client, admin_user, delete):
    assert "only admin" in delete(admin_client, [admin_user]).text
    assert list(Member.objects.all()) == [admin_user]
    assert not LogEntry.objects.exists()


def test_bulk_deletion_of_every_admin_deletes_nobody(admin_client, admin_user, member):
    members = [member, admin_user, Member.objects.create_superuser("second")]
    assert "only admin" in delete_in_bulk(admin_client, members).text
    assert Member.objects.count() == 3


@pytest.mark.parametrize("delete", [delete_singly, delete_in_bulk])
def test_deletion_ends_sessions_queues_a_training_and_is_logged(admin_client, member, delete):
    Client().post("/accounts/login/", {"login": member.username, "password": PASSWORD})
    assert Session.objects.count() == 2
    delete(admin_client, [member])
    assert (Member.objects.count(), Session.objects.count(), Job.objects.count()) == (1, 1, 1)
    entry = LogEntry.objects.get()
    assert (entry.is_deletion(), entry.object_repr) == (True, f"Deleted member #{member.pk}")


@pytest.mark.parametrize("delete", [delete_singly, delete_in_bulk])
def test_one_of_two_admins_can_delete_their_own_account(client, admin_user, delete):
    second_admin = Member.objects.create_superuser("second", password=PASSWORD)
    client.post("/accounts/login/", {"login": "second", "password": PASSWORD})
    assert delete(client, [second_admin]).status_code == 200
    assert list(Member.objects.all()) == [admin_user]
    assert LogEntry.objects.get().user.username.startswith("second")


def test_deleted_editor_keeps_their_log_entries_and_frees_their_username(admin_client):
    film = create_film("Heat")
    for _ in range(2):
        film.save()
        form_data = {"action": "hide_films", "_selected_action": film.pk}
        create_editor_client().post("/admin/catalog/film/", form_data)
        editor = Member.objects.get(username="editor")
        expected_name = f"editor #{editor.pk} (deleted)"
        delete_member(editor)

    assert get_log_messages() == ["Now hidden."] * 2
    for path in ("/admin/admin/logentry/", f"/admin/catalog/film/{film.pk}/history/"):
        assert expected_name in admin_client.get(path).text
    assert "(deleted)" not in admin_client.get(MEMBERS_PATH).text
    tombstone = LogEntry.objects.first().user
    assert (tombstone.is_active, tombstone.has_usable_password()) == (False, False)


def test_role_change_is_logged_and_outlives_the_members_name_and_address(admin_client, member):
    edit_member(admin_client, member, role="Editor", username="carol", email="carol@example.org")
    [message] = get_log_messages()
    assert "Role from “Member” to “Editor”" in message
    assert "Email address from nothing to “carol@example.org”" in message
    delete_member(member)
    assert get_log_messages() == [
        "Changed Username, Email address and Role from “Member” to “Editor”."
    ]


def test_reset_link_and_new_password_are_logged_without_the_secret(admin_client, member):
    admin_client.post(MEMBERS_PATH, {"action": "make_reset_link", "_selected_action": member.pk})
    form_data = {"password1": "another passphrase", "password2": "another passphrase"}
    admin_client.post(f"{MEMBERS_PATH}{member.pk}/password/", form_data)
    assert get_log_messages() == [
        "Made a password reset link, valid for a day.",
        "Changed password.",
    ]
    assert {entry.object_repr for entry in LogEntry.objects.all()} == {"viewer"}


def test_address_of_another_member_is_rejected(admin_client, admin_user, member):
    Member.objects.filter(pk=admin_user.pk).update(email="admin@example.org")
    response = edit_member(admin_client, member, email="ADMIN@example.org")
    assert "Another member has that address." in response.text
    edit_member(admin_client, member, email="Carol@Example.org")
    assert Member.objects.get(pk=member.pk).email == "carol@example.org"


def test_existing_duplicate_address_does_not_block_a_role_change(admin_client, member):
    Member.objects.update(email="shared@example.org")
    assert edit_member(admin_client, member, email="shared@example.org", role="Editor").url


@pytest.mark.parametrize("state", ["running", "failed"])
def test_editor_sees_no_job_or_job_note(admin_client, state):
    job = enqueue_job(CREATE_DAILY_BACKUP)
    Job.objects.update(state=state, note="/srv/backups/daily.zip")
    editor_client = create_editor_client()
    for path in ("/", "/admin/"):
        assert "/srv/backups" in admin_client.get(path).text
        assert "/srv/backups" not in editor_client.get(path).text
    for path in ("progress/", "jobs/job/", f"jobs/job/{job.pk}/change/"):
        assert editor_client.get(f"/admin/{path}").status_code == 403
