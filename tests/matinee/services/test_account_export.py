import csv
import io
import json
import zipfile
from datetime import date
from pathlib import Path

import pytest
from allauth.usersessions.models import UserSession
from django.apps import apps
from django.test import Client

from accounts.models import Device, Follow, Member, Rater
from catalog.importing.history import corrections, letterboxd_export
from catalog.importing.history.formats import library_archive
from catalog.library import actions, lists
from catalog.models import Film, FilmList, HistoryEntry, HistoryImport, MatchAnswer
from catalog.models.library import SHELF_MODELS
from matinee.services import account_export
from recommender.models import Impression, Preferences
from tests.support import histories
from tests.support.histories import import_history_file, preview_history, summarize_library

REVIEW = '=Loud & "long",\n<b>but</b> \\o/'


@pytest.fixture
def rater(member):
    """A rater with every kind of library data."""
    films, rater = histories.create_sample_films(), member.rater
    heat, up = films["Heat (1995)"], films["Up (2009)"]
    run = import_history_file(
        rater, "Title,Year,Rating,Watched date\nAftersun,2022,5,2024-01-01\nSolaris,,2,\n"
    )
    corrections.apply_corrections(
        run,
        {run.entries.get(title="Solaris").pk: corrections.Correction(films["Solaris (1972)"].pk)},
    )
    actions.rate_film(rater, heat, 4.5)
    actions.log_viewing(rater, heat, date(2024, 1, 1), seen_before=True)
    actions.log_viewing(rater, heat, date(2024, 6, 1), tags=["@home", "with Sam"])
    actions.save_review(rater, heat, REVIEW, "nobody", has_spoilers=True)
    actions.rate_film(rater, Film.objects.create(title="=1+1", year=2020), 1)
    for shelf, film in (("watchlist", heat), ("dismissed", up), ("ignored", heat)):
        actions.add_to_shelf(rater, film, shelf)
    lists.add_to_list(lists.create_list(rater, "Best", description="So far"), [up.pk, heat.pk])
    lists.create_list(rater, "Still empty")
    return rater


@pytest.fixture
def other_rater(db):
    return Member.objects.create_user("newcomer").rater


def unzip_response(response):
    archive = zipfile.ZipFile(io.BytesIO(response.getvalue()))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def get_comparable_archive(rater):
    archive = library_archive.build_library_archive(rater)
    film_lists = [
        (film_list["name"], film_list["description"], film_list["films"])
        for film_list in archive.pop("lists")
    ]
    return film_lists, {name: sorted(map(str, rows)) for name, rows in archive.items()}


def test_library_archive_round_trips_without_loss(member_client, rater, other_rater):
    download = member_client.get("/account/export/").getvalue()
    assert import_history_file(other_rater, download, "matinee.zip").source == "Matinee"
    assert get_comparable_archive(other_rater) == get_comparable_archive(rater)
    assert not import_history_file(rater, download).entries.filter(effect="adds").exists()


def test_archive_has_the_other_tables_and_no_secrets(member_client, member, rater, other_rater):
    device, token = Device.objects.create(member)
    session_key = member_client.session.session_key
    UserSession.objects.update_or_create(
        session_key=session_key, defaults={"user": member, "ip": "127.0.0.1", "user_agent": "Lynx"}
    )
    Follow.objects.create(follower=rater, followed=other_rater)
    Impression.objects.create(rater=rater, film=Film.objects.get(title="Alien"))
    Preferences.objects.create(rater=rater, recency=2).left_out_genres.create(name="Horror")
    draft = preview_history(rater, "Title\nUnfinished")
    files = unzip_response(member_client.get("/account/export/"))
    for name, column, value in [
        ("account", "username", "viewer"),
        ("following", "followed__member__username", "newcomer"),
        ("exposures", "film__title", "Alien"),
        ("dials", "recency", 2),
        ("left-out-genres", "genre__name", "Horror"),
        ("browser-sessions", "user_agent", "Lynx"),
        ("devices", "user_id", member.pk),
        ("import-answers", "film__year", 1972),
    ]:
        assert [row[column] for row in json.loads(files[f"{name}.json"])] == [value]
    assert files[f"uploads/import-{draft.pk}"] == "Title\nUnfinished"
    for secret in (member.password, token[:15], device.digest, session_key):
        assert secret not in "".join(files.values())


def test_every_released_file_keeps_its_keys():
    released_keys = json.loads(Path(__file__).with_name("released_export_keys.json").read_text())
    for name, expected_keys in released_keys.items():
        columns = account_export.get_export_columns(account_export.EXPORTED_TABLES[name])
        assert set(expected_keys) <= columns.keys(), name


def test_every_model_that_references_a_member_is_exported():
    member_models = {
        model
        for model in apps.get_models(include_auto_created=True)
        if any(field.related_model in {Member, Rater} for field in model._meta.fields)
    }
    exported_models = {table.model for table in account_export.EXPORTED_TABLES.values()} | {
        *SHELF_MODELS.values(),
        FilmList,
    }
    assert member_models - exported_models == set()


@pytest.mark.parametrize("path", ["/account/export/", "/account/export/letterboxd/"])
def test_download_contains_only_the_requesting_members_data(
    member_client, rater, other_rater, path
):
    def download_text(client):
        response = client.get(path)
        assert response.status_code == 200
        assert "no-store" in response["Cache-Control"]
        is_zip = ".zip" in response["Content-Disposition"]
        return (
            "".join(unzip_response(response).values()) if is_zip else response.getvalue().decode()
        )

    stranger = Client()
    stranger.force_login(other_rater.member)
    for title in ("Heat", "Aftersun"):
        assert (title in download_text(member_client), title in download_text(stranger)) == (
            True,
            False,
        )
    assert Client().get(path).status_code == 302


def test_letterboxd_export_has_a_row_for_each_viewing(member_client, rater, other_rater):
    download = member_client.get("/account/export/letterboxd/").getvalue()
    rows = list(csv.DictReader(io.StringIO(download.decode())))
    assert [(row["Title"], row["Rating"], row["WatchedDate"], row["Rewatch"]) for row in rows] == [
        ("'=1+1", "1.0", "", ""),
        ("Aftersun", "5.0", "2024-01-01", "false"),
        ("Heat", "", "2024-01-01", "true"),
        ("Heat", "4.5", "2024-06-01", "true"),
        ("Solaris", "2.0", "", ""),
    ]
    assert not set(rows[3]["Review"]) & set('"\\<')
    import_history_file(other_rater, download)
    for shelf in ("ratings", "reviews"):
        assert summarize_library(other_rater)[shelf] == summarize_library(rater)[shelf]


@pytest.mark.parametrize(
    ("review", "expected_cell"),
    [
        ("- tense\n- long", "- tense\n- long"),
        ("-SUM(A1)", "&#45;SUM(A1)"),
        ("=1+1", "&#61;1+1"),
        ("+1", "&#43;1"),
        ("'-ish", "&#39;-ish"),
        ("@you", "&#64;you"),
    ],
)
def test_letterboxd_export_keeps_text_that_starts_like_a_formula(
    member_client, rater, other_rater, review, expected_cell
):
    actions.save_review(rater, Film.objects.get(title="Heat"), review, "nobody", False)
    download = member_client.get("/account/export/letterboxd/").getvalue()
    [row] = [row for row in csv.DictReader(io.StringIO(download.decode())) if row["Review"]]
    assert row["Review"] == expected_cell
    assert row["Tags"] == ", @home, with Sam"
    import_history_file(other_rater, download)
    assert other_rater.review_set.get().text == review
    assert other_rater.viewing_set.get(watched_on="2024-06-01").tags == ["@home", "with Sam"]


def test_large_letterboxd_export_is_split_into_parts(member_client, rater, monkeypatch):
    monkeypatch.setattr(letterboxd_export, "MAX_FILE_BYTES", 250)
    parts = unzip_response(member_client.get("/account/export/letterboxd/")).values()
    assert len(parts) > 1
    assert all(content.startswith("imdbID,") and len(content) <= 250 for content in parts)


def test_deleting_a_member_deletes_their_imports(member, rater):
    preview_history(rater, "Title\nUnfinished")
    member.delete()
    for model in (HistoryImport, HistoryEntry, MatchAnswer):
        assert not model.objects.exists()
