"""The admin's page of film sources, and "Get today's films"."""

from unittest.mock import Mock

import pytest
from django.contrib.admin.models import LogEntry

from accounts.models import Member
from catalog.models import Film, SourceState
from catalog.sources import http_client
from catalog.sources.base import JOB_OWNER_KEY
from catalog.sources.http_client import ServiceError
from catalog.sources.updates import runner
from jobs.models import Job

URL = "/admin/sources/"
OFFER = "Get today\N{RIGHT SINGLE QUOTATION MARK}s films"


@pytest.fixture
def no_contact(settings, admin_user):
    settings.CONTACT = settings.PUBLIC_URL = ""
    Member.objects.update(email="")


def list_log_messages():
    return list(LogEntry.objects.order_by("id").values_list("change_message", flat=True))


def test_a_new_site_offers_the_default_sources_with_their_terms(admin_client, calls):
    for path in ("/", URL):
        page = admin_client.get(path).text
        assert OFFER in page
        assert "Brings &lt;films&gt;. <small>For personal use." in page
        assert 'name="sources" value="second" checked' in page
        assert 'name="sources" value="manual"' not in page
    assert all(OFFER in admin_client.get(path).text for path in ("/admin/", "/admin/dashboard/"))
    assert calls == []


def test_one_choice_queues_the_starter_data_and_then_each_source(admin_client, run_jobs):
    data = {"sources": ["second", "first"], "starter": "on", "home": ""}

    assert admin_client.post(f"{URL}start/", data).url == "/"

    assert list(Job.objects.order_by("id").values_list("task", "arguments")) == [
        ("matinee.load_starter_catalogue", []),
        ("catalog.update_source", ["first"]),
        ("catalog.update_source", ["second"]),
    ]
    assert {job.owner_key for job in Job.objects.all()} == {JOB_OWNER_KEY}
    assert list_log_messages() == ["Started.", "Switched on.", "Switched on."]
    assert OFFER not in admin_client.get("/admin/").text


def test_the_home_page_reloads_after_each_job_rather_than_after_all(admin_client):
    first_job = runner.enqueue_update("first")
    runner.enqueue_update("second")
    path = f"/admin/progress/?job={first_job.pk}"
    assert path in admin_client.get("/").text
    assert "HX-Refresh" not in admin_client.get(path).headers

    Job.objects.filter(pk=first_job.pk).update(state=Job.State.DONE)

    assert "HX-Refresh" in admin_client.get(path).headers


@pytest.mark.parametrize(
    ("path", "field"), [("start/", "contact"), ("second/enable/", "second-contact")]
)
def test_contact_details_are_requested_if_a_source_needs_them(
    admin_client, no_contact, path, field
):
    data = {"sources": ["first", "second"], "second-min_votes": 1000}
    assert f'name="{field}"' in admin_client.post(URL + path, data).text

    for contact in ("", "the club", "ana@films.example\r\nHost: a"):
        assert "Enter an e-mail" in admin_client.post(URL + path, data | {field: contact}).text
    assert not SourceState.objects.exists()

    admin_client.post(URL + path, data | {field: "ana@films.example"})
    assert http_client.get_operator_contact() == "ana@films.example"
    admin_client.post(f"{URL}contact/", {"contact": "https://films.example/about"})
    assert http_client.get_operator_contact() == "https://films.example/about"


def test_a_source_that_needs_no_contact_details_starts_without_them(admin_client, no_contact):
    admin_client.post(f"{URL}start/", {"sources": "first"})

    assert SourceState.objects.get().name == "first"


def test_options_are_validated_logged_and_passed_to_the_source(admin_client, sources, run_jobs):
    page = admin_client.post(f"{URL}first/enable/", {"first-min_votes": 0}).text
    assert "<details open>" in page
    assert not SourceState.objects.exists()

    admin_client.post(f"{URL}first/enable/", {"first-min_votes": 50})
    run_jobs()

    assert sources[0].received_options == {"min_votes": 50}
    assert list_log_messages() == ["Switched on.", "Changed Minimum votes from “1000” to “50”."]
    assert 'name="first-min_votes" value="50"' in admin_client.get(URL).text


def test_an_unconfigured_source_cannot_be_enabled(admin_client, sources):
    sources[0].get_configuration_error = lambda: "Set FIRST_TOKEN."

    page = admin_client.post(f"{URL}first/enable/", {"first-min_votes": 5}, follow=True).text

    assert "Set FIRST_TOKEN." in page
    assert not SourceState.objects.exists()


def test_the_page_shows_progress_and_then_each_result(admin_client, sources, run_jobs):
    sources[1].side_effect = Mock(side_effect=ServiceError("Second sent <html>."))
    admin_client.post(f"{URL}start/", {"sources": ["first", "second"]})
    first_job = Job.objects.filter(arguments=["first"])
    first_job.update(state=Job.State.RUNNING, note="Reading titles: 40%")

    progress = admin_client.get(f"{URL}progress/").text
    assert all(text in progress for text in ('value="40"', "Reading titles", "Waiting"))

    first_job.update(state=Job.State.QUEUED)
    run_jobs()
    assert "HX-Refresh" in admin_client.get(f"{URL}progress/").headers
    page = admin_client.get(URL)
    for text in ("Added 1 film.", "Next update", "Second sent &lt;html&gt;.", "It resumes"):
        assert text in page.text
    missing_counts = {field.label: field.missing_count for field in page.context["coverage"]}
    assert (missing_counts["Year"], missing_counts["Cast"]) == (0, 1)
    assert "Second has stopped." in admin_client.get("/admin/").text


def test_an_editor_can_update_only_the_enabled_sources(client, sources, run_jobs, calls):
    client.force_login(Member.objects.create_user("editor", is_staff=True))
    SourceState.objects.create(name="first", is_enabled=True)
    SourceState.objects.create(name="second")

    page = client.get(URL).text
    for name in ("first", "second"):
        client.post(f"{URL}{name}/update/")
    run_jobs()

    assert calls == ["first"]
    assert list_log_messages() == ["Started an update."]
    assert "Update now" in page
    assert not any(text in page for text in ("Switch o", "Remove", "owner@films.example"))


def test_disabling_cancels_the_job_and_keeps_the_films(admin_client, sources, run_jobs):
    runner.enable_source(sources[0])
    run_jobs()
    job = runner.enqueue_update("first")

    admin_client.post(f"{URL}first/disable/")

    job.refresh_from_db()
    assert job.note == "First was switched off."
    assert not SourceState.objects.get().is_enabled
    assert Film.objects.exists()


def test_removal_needs_confirmation_and_leaves_nothing(admin_client, sources, run_jobs):
    first = sources[0]
    runner.enable_source(first)
    run_jobs()
    first.download_directory.mkdir(parents=True)

    assert "Remove First?" in admin_client.get(f"{URL}first/remove/").text
    assert SourceState.objects.get().is_enabled
    assert "Removing" in admin_client.post(f"{URL}first/remove/", follow=True).text
    run_jobs()

    assert not Film.objects.exists()
    assert not SourceState.objects.exists()
    assert not first.download_directory.exists()
    assert list_log_messages() == ["Removed what it had brought."]
