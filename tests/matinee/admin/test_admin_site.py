"""Roles, the audit log, curated rows and the dashboard."""

import pytest

from catalog.library import actions
from catalog.models import Collection, Film, Genre
from jobs.models import Job
from jobs.progress import ignore_progress
from matinee.admin import site_statistics
from recommender.models import ModelVersion
from recommender.serving import preferences
from recommender.serving.home import build_home_page
from tests.support.datasets import get_film_by_title
from tests.support.html_forms import read_form_data

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]


def set_role(admin_client, member, role):
    path = f"/admin/accounts/member/{member.pk}/change/"
    return admin_client.post(path, read_form_data(admin_client.get(path)) | {"role": role})


def test_editor_can_manage_only_the_catalog(admin_client, member, client):
    set_role(admin_client, member, "Editor")
    client.force_login(member)
    allowed_paths = ["", "catalog/film/add/", "catalog/catalogimport/add/", "catalog/collection/"]
    forbidden_paths = [
        "accounts/member/",
        "recommender/modelversion/",
        "admin/logentry/",
        "dashboard/",
    ]
    assert {
        client.get(f"/admin/{path}").status_code for path in [*allowed_paths, "duplicates/"]
    } == {200}
    assert {client.get(f"/admin/{path}").status_code for path in forbidden_paths} == {403}
    assert client.post("/admin/retrain/").status_code == 403
    set_role(admin_client, member, "Member")
    assert client.get("/admin/catalog/film/").status_code == 302


def test_only_admin_cannot_be_demoted(admin_client, admin_user, member):
    assert "only admin" in set_role(admin_client, admin_user, "Editor").text
    set_role(admin_client, member, "Admin")
    assert set_role(admin_client, admin_user, "Editor").status_code == 302


def test_audit_log_shows_old_and_new_values(admin_client):
    film = get_film_by_title("Horror 1")
    path = f"/admin/catalog/film/{film.pk}/change/"
    edits = {"title": "<b>New</b>", "runtime": 90}
    admin_client.post(path, read_form_data(admin_client.get(path)) | edits)
    admin_client.post("/admin/catalog/film/", {"action": "hide_films", "_selected_action": film.pk})
    audit_log = admin_client.get("/admin/admin/logentry/").text
    assert "Title from “Horror 1” to “&lt;b&gt;New&lt;/b&gt;”" in audit_log
    assert "Runtime from nothing to “90”" in audit_log
    assert "Now hidden." in audit_log


def test_audit_log_shows_the_values_of_inline_rows(admin_client):
    old_film, new_film = get_film_by_title("Horror 0"), get_film_by_title("Horror 1")
    collection = Collection.objects.create(title="Season")
    collection.entries.create(film=old_film)
    path = f"/admin/catalog/collection/{collection.pk}/change/"
    edits = {"entries-0-film": new_film.pk, "entries-0-position": 2}
    admin_client.post(path, read_form_data(admin_client.get(path)) | edits)
    expected = f"Film from “{old_film}” to “{new_film}” and Position from “0” to “2”"
    assert expected in admin_client.get("/admin/admin/logentry/").text


def test_audit_log_shows_rollbacks_and_method_switches(admin_client):
    old_version, new_version = ModelVersion.objects.get(), ModelVersion.objects.get()
    new_version.pk, new_version.directory_name = None, "copy"
    new_version.save()
    form_data = {"action": "serve_version", "_selected_action": old_version.pk}
    admin_client.post("/admin/recommender/modelversion/", form_data)
    admin_client.post("/admin/lab/choose/", {"method": "als"})
    audit_log = admin_client.get("/admin/admin/logentry/").text
    assert f"Changed the live model from “{new_version}” to “{old_version}”." in audit_log
    assert "Changed the method from “blend” to “als”." in audit_log


def test_pinned_collection_keeps_its_order_and_obeys_exclusions(member, client):
    titles = ["Western 0", "Horror 0", "Horror 1", "Horror 2", "Comedy 70", "Musical 0"]
    collection = Collection.objects.create(title="Club season")
    for position, title in enumerate(titles):
        collection.entries.create(film=get_film_by_title(title), position=position)
    actions.rate_film(member.rater, get_film_by_title("Horror 1"), 5)
    Film.objects.filter(title="Horror 2").update(status="hidden")
    preferences.update_preferences(
        member.rater, left_out_genres=Genre.objects.filter(name="Musical")
    )
    rows = build_home_page(member.rater).rows
    assert rows[1].title == "Club season"
    assert [card.title for card in rows[1].movies] == ["Western 0", "Horror 0", "Comedy 70"]
    shown_film_ids = [card.id for row in rows for card in row.movies]
    assert len(shown_film_ids) == len(set(shown_film_ids))
    assert len(client.get(collection.get_absolute_url()).context["page"].items) == 5

    Collection.objects.update(is_pinned=False)
    assert "Club season" not in client.get("/").text
    assert client.get(collection.get_absolute_url()).status_code == 404


def test_dashboard_counts_impressions_clicks_and_ratings(admin_client, member, client):
    for _ in range(2):
        assert admin_client.get("/admin/dashboard/").status_code == 200
    assert Job.objects.count() == 1
    client.force_login(member)
    top_pick = Film.objects.get(pk=build_home_page(member.rater).rows[0].movies[0].id)
    client.get(f"{top_pick.get_absolute_url()}?row=picks")
    actions.rate_film(member.rater, top_pick, 4)
    member.rater.occupation = "lawyer"
    member.rater.save()
    site_statistics.refresh_site_statistics(ignore_progress)

    page = admin_client.get("/admin/dashboard/")
    assert ("Top picks", 8, 1, 1, None) in page.context["row_performance"]
    assert dict(page.context["totals"])["Ratings by members"] == 1
    assert page.context["ratings_by_month"][-1].value == 1
    assert sum(bar.value for bar in page.context["ratings_by_stars"]) > 5000
    assert [bar[:2] for bar in page.context["raters_by_age"]] == [
        ("18+", 40),
        ("25+", 40),
        ("45+", 40),
        ("56+", 40),
    ]
    assert "<td>8</td><td>1 (12%)</td><td>1 (12%)</td>" in page.text
    assert "Lawyer" not in page.text
    assert "A list of the most-liked films had it for" in page.text
