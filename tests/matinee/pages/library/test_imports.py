import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts.models import Member
from catalog.importing import uploads, workflow
from catalog.models import Film, HistoryEntry, HistoryImport
from jobs.models import Job
from tests.support import histories
from tests.support.histories import (
    import_history_file,
    preview_history,
    run_catalog_jobs,
    summarize_library,
)

MIXED_OUTCOMES_CSV = (
    "Title,Year,Rating\nHeat,1995,4\nSolaris,,5\n<b>Aftersun</b>,2022,3\nUp,2009,x\n"
)


@pytest.fixture(autouse=True)
def films(db):
    return histories.create_sample_films()


def upload_file(client, content):
    return client.post("/imports/", {"file": SimpleUploadedFile("mine.csv", content.encode())})


def submit_step(client, url, step, **fields):
    client.post(url, {"step": step, **fields})
    run_catalog_jobs()
    return client.get(url).text


def test_file_is_previewed_resolved_imported_and_undone(member_client, member, films):
    url = upload_file(member_client, MIXED_OUTCOMES_CSV).url
    assert "<progress" in member_client.get(url).text
    assert "<progress" in member_client.get(f"{url}progress/").text
    run_catalog_jobs()
    assert member_client.get(f"{url}progress/").headers["HX-Refresh"] == "true"
    assert "Solaris (1972)" in member_client.get(url).text
    assert "Line 5: the rating" in member_client.get(url, {"show": "invalid"}).text
    assert summarize_library(member.rater) == {}

    choice = {f"entry-{HistoryEntry.objects.get(title='Solaris').pk}": films["Solaris (1972)"].pk}
    assert "See your picks" in submit_step(member_client, url, "confirm", **choice)
    assert summarize_library(member.rater) == {"ratings": ["Heat 4.0", "Solaris 5.0"]}
    assert "&lt;b&gt;Aftersun" in member_client.get("/imports/waiting/").text

    assert "Undone" in submit_step(member_client, url, "undo")
    assert summarize_library(member.rater) == {}
    assert "Nothing is waiting" in member_client.get("/imports/waiting/").text


def test_question_accepts_only_one_of_its_choices(member_client, member):
    url = upload_file(member_client, "Title,Date\nUp,03/04/24").url
    run_catalog_jobs()
    assert "Needs an answer" in submit_step(member_client, url, "confirm")
    assert "Needs an answer" in submit_step(member_client, url, "answer", date_order="\0")
    assert "3 Apr 2024" in submit_step(member_client, url, "answer", date_order="dmy")
    page = submit_step(member_client, url, "confirm", date_order="mdy")
    # Confirming with a changed answer only builds a new preview.
    assert "4 Mar 2024" in page
    assert summarize_library(member.rater) == {}


def test_invalid_file_is_rejected_with_its_cause_and_not_stored(member_client, monkeypatch):
    assert "mine.csv is empty" in upload_file(member_client, "").text
    url = upload_file(member_client, "<html>").url
    run_catalog_jobs()
    assert "no export that Matinee knows" in member_client.get(url).text
    assert bytes(HistoryImport.objects.get().upload) == b""
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 10)
    assert "the limit" in upload_file(member_client, MIXED_OUTCOMES_CSV).text


def test_stalled_import_can_be_retried(member_client):
    url = upload_file(member_client, MIXED_OUTCOMES_CSV).url
    Job.objects.update(state="failed")
    assert "Try again" in member_client.get(url).text
    Job.objects.all().delete()
    assert "Ready to import" in submit_step(member_client, url, "retry")


def test_pending_film_can_be_deleted(member_client, member):
    import_history_file(member.rater, MIXED_OUTCOMES_CSV)
    import_history_file(member.rater, "Title,Year,Watched date\n<b>Aftersun</b>,2022,2024-01-01")
    entry = HistoryEntry.objects.filter(year=2022).first()
    member_client.post("/imports/waiting/", {"forget": entry.pk})
    assert [entry.title for entry in HistoryEntry.objects.filter_pending()] == ["Solaris"]


def test_import_is_accessible_only_to_its_owner(member, member_client):
    run = import_history_file(member.rater, MIXED_OUTCOMES_CSV)
    url, entry = run.get_absolute_url(), run.entries.get(year=2022)
    stranger, visitor = Client(), Client()
    stranger.force_login(Member.objects.create_superuser("stranger"))
    for path in (url, f"{url}progress/"):
        statuses = [client.get(path).status_code for client in (member_client, stranger, visitor)]
        assert statuses == [200, 404, 302]
    for path, private_text in (("/imports/", "export.csv"), ("/imports/waiting/", "Aftersun")):
        responses = [client.get(path) for client in (member_client, stranger, visitor)]
        assert [response.status_code for response in responses] == [200, 200, 302]
        assert [private_text in response.text for response in responses] == [True, False, False]
    assert stranger.post(url, {"step": "undo"}).status_code == 404
    assert visitor.post(url, {"step": "undo"}).status_code == 302
    deletion = {"forget": entry.pk}
    assert stranger.post("/imports/waiting/", deletion).url == "/imports/waiting/"
    assert visitor.post("/imports/waiting/", deletion).url.endswith("?next=/imports/waiting/")
    run_catalog_jobs()
    assert HistoryEntry.objects.filter_pending().filter(pk=entry.pk).exists()


def test_hidden_film_is_neither_offered_nor_linked(member_client, member, films):
    Film.objects.filter(year__in=[1972, 1995]).update(status="hidden")
    page = member_client.get(
        preview_history(member.rater, MIXED_OUTCOMES_CSV).get_absolute_url()
    ).text
    assert "Solaris (1972)" not in page
    assert f'"{films["Heat (1995)"].get_absolute_url()}"' not in page


def test_query_count_is_independent_of_the_row_count(member_client, member):
    def count_queries(film_count):
        for index in range(film_count):
            for year in (1990, 2010):
                Film.objects.create(title=f"Twin {film_count} {index}", year=year)
            workflow.start_import(
                HistoryImport, histories.build_import_file(MIXED_OUTCOMES_CSV), rater=member.rater
            )
            run_catalog_jobs()
        rows = (
            f"Twin {film_count} {index},1990,3\nTwin {film_count} {index},,3\nLost {index},,3\n"
            for index in range(film_count)
        )
        run = import_history_file(member.rater, "Title,Year,Rating\n" + "".join(rows))
        with CaptureQueriesContext(connection) as captured_queries:
            for path in ("/imports/", "/imports/waiting/", run.get_absolute_url()):
                assert member_client.get(path).status_code == 200
        return len(captured_queries)

    assert count_queries(1) == count_queries(4)
