"""A stale admin form neither overwrites newer changes nor loses the editor's input."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction

from accounts.editing.admin import ConflictCheckedAdmin, ConflictCheckedInline
from accounts.editing.forms import ConflictCheckedForm
from accounts.models import Member
from catalog.models import Collection, Credit, Film, Genre, Person, Tag
from jobs.progress import ignore_progress
from matinee.services import film_merge
from tests.support.datasets import create_film
from tests.support.html_forms import read_form_data
from tests.support.processes import wait_until


class AdminPage:
    """An open page of the admin, for `instance` or at `path`."""

    def __init__(self, client, instance=None, path=None):
        self.client = client
        self.path = path or f"/admin/{instance._meta.label_lower.replace('.', '/')}/{instance.pk}/"
        self.path += "" if path else "change/"
        self.response = client.get(self.path)
        self.form_data = read_form_data(self.response)

    def submit_form(self, edits=None):
        """Submit the page with `edits`, and return whether it was accepted."""
        self.response = self.client.post(self.path, self.form_data | (edits or {}) | {"_save": "1"})
        self.form_data = read_form_data(self.response)
        return self.response.status_code == 302


@pytest.fixture
def film(db):
    film = create_film("Seven", "Crime", year=1995, summary="Two\nlines.", countries=["US", "UK"])
    for billing, name in enumerate(["Pitt", "Freeman"]):
        film.credits.create(person=Person.objects.create(name=name), role="cast", billing=billing)
    return film


def get_billings(film):
    return dict(film.credits.values_list("person__name", "billing"))


def test_every_editable_model_admin_detects_conflicts(rf, admin_user):
    request = rf.get("/")
    request.user = admin_user
    editable_admins = [
        model_admin
        for model_admin in admin.site._registry.values()
        if model_admin.has_change_permission(request)
    ]
    assert len(editable_admins) >= 6
    for model_admin in editable_admins:
        assert isinstance(model_admin, ConflictCheckedAdmin)
        assert issubclass(model_admin.form, ConflictCheckedForm)
        assert all(issubclass(inline, ConflictCheckedInline) for inline in model_admin.inlines)


def test_form_opened_before_a_merge_keeps_the_merged_details(admin_client):
    survivor = create_film("Seven")
    duplicate = create_film("Se7en", "Crime", summary="Rain.", imdb_id="tt0114369", tmdb_id=807)
    duplicate.tags.add(Tag.objects.create(name="noir"))
    duplicate.credits.create(person=Person.objects.create(name="Fincher"), role="director")
    page = AdminPage(admin_client, survivor)
    film_merge.merge_duplicate_film(duplicate.pk, survivor.pk, ignore_progress)

    assert page.submit_form({"runtime": 127})
    film = Film.objects.get()
    assert (film.summary, film.imdb_id, film.tmdb_id) == ("Rain.", "tt0114369", 807)
    assert (film.runtime, film.other_titles, film.tag_names) == (127, ["Se7en"], ["noir"])
    assert (film.genres.get().name, get_billings(film)) == ("Crime", {"Fincher": 0})


def test_unedited_fields_keep_their_newer_values(admin_client, film):
    page = AdminPage(admin_client, film)
    newer_values = {"status": "hidden", "summary": "New.", "year": None, "countries": []}
    Film.objects.update(**newer_values, poster="posters/new.jpg")
    assert page.submit_form({"title": "Se7en"})
    assert Film.objects.filter(**newer_values, poster="posters/new.jpg", title="Se7en").exists()


def test_conflict_shows_both_values_and_a_second_save_overwrites(admin_client, film):
    page = AdminPage(admin_client, film)
    Film.objects.update(summary="Theirs.", status="hidden", year=1996)
    assert not page.submit_form({"summary": "Mine.", "runtime": 127, "year": 1996})
    assert page.response.text.count("While you were editing") == 1
    assert "this was changed to “Theirs.”" in page.response.text
    assert (page.form_data["summary"], page.form_data["status"]) == (["Mine."], ["hidden"])
    assert Film.objects.values_list("summary", "runtime").get() == ("Theirs.", None)

    Film.objects.update(summary="Theirs again.")
    assert not page.submit_form()
    assert page.submit_form()
    assert Film.objects.values_list("summary", "runtime", "status").get() == (
        "Mine.",
        127,
        "hidden",
    )


def test_concurrent_changes_to_a_set_are_combined(admin_client, film):
    page = AdminPage(admin_client, film)
    film.genres.add(Genre.objects.create(name="Theirs"))
    assert page.submit_form({"genres": [Genre.objects.create(name="Mine").pk]})
    assert [genre.name for genre in film.genres.all()] == ["Mine", "Theirs"]


def test_stale_form_does_not_clear_a_newer_poster(admin_client, film):
    Film.objects.update(poster="posters/old.jpg")
    page = AdminPage(admin_client, film)
    Film.objects.update(poster="posters/new.jpg")
    assert not page.submit_form({"poster-clear": "on"})
    assert Film.objects.get().poster == "posters/new.jpg"


def test_rejected_form_asks_for_its_file_again(admin_client, film):
    page = AdminPage(admin_client, film)
    assert not page.submit_form({"poster": SimpleUploadedFile("poster.jpg", b"not an image")})
    assert "Choose your file again" in page.response.text


def test_inline_rows_keep_newer_changes_additions_and_deletions(admin_client, film):
    page = AdminPage(admin_client, film)
    Credit.objects.filter(person__name="Pitt").delete()
    Credit.objects.update(billing=7)
    film.credits.create(person=Person.objects.create(name="Spacey"), role="cast", billing=3)
    assert page.submit_form({"credits-1-role": "director"})
    assert get_billings(film) == {"Spacey": 3, "Freeman": 7}
    assert film.credits.get(role="director").person.name == "Freeman"


def test_inline_conflict_keeps_edited_and_added_rows(admin_client, film):
    page = AdminPage(admin_client, film)
    Credit.objects.filter(person__name="Pitt").update(billing=9)
    film.credits.create(person=Person.objects.create(name="Spacey"), role="cast", billing=3)
    new_row = {"person": Person.objects.create(name="Paltrow").pk, "role": "cast", "billing": 4}
    edits = {f"credits-2-{name}": value for name, value in new_row.items()}
    assert not page.submit_form(edits | {"credits-TOTAL_FORMS": 3, "credits-0-billing": 5})
    assert "this was changed to “9”" in page.response.text
    assert page.submit_form()
    assert get_billings(film) == {"Freeman": 1, "Spacey": 3, "Paltrow": 4, "Pitt": 5}


def test_edited_inline_row_that_was_deleted_is_offered_as_a_new_row(admin_client, film):
    page = AdminPage(admin_client, film)
    Credit.objects.filter(person__name="Pitt").delete()
    assert not page.submit_form({"credits-0-billing": 5})
    assert "was deleted or replaced" in page.response.text
    assert page.submit_form()
    assert get_billings(film) == {"Freeman": 1, "Pitt": 5}


def test_deleting_a_changed_inline_row_needs_a_second_save(admin_client, film):
    page = AdminPage(admin_client, film)
    Credit.objects.filter(person__name="Pitt").update(billing=9)
    assert not page.submit_form({"credits-0-DELETE": "on"})
    assert page.submit_form()
    assert get_billings(film) == {"Freeman": 1}


def test_stale_curated_row_keeps_a_merged_film(admin_client, film):
    collection, duplicate = Collection.objects.create(title="Season"), create_film("Se7en")
    collection.entries.create(film=duplicate)
    page = AdminPage(admin_client, collection)
    film_merge.merge_duplicate_film(duplicate.pk, film.pk, ignore_progress)
    assert page.submit_form({"entries-0-position": 2})
    assert collection.entries.values_list("film", "position").get() == (film.pk, 2)


def test_stale_list_page_keeps_newer_changes(admin_client):
    for position, title in enumerate("ABC"):
        Collection.objects.create(title=title, position=position)
    page = AdminPage(admin_client, path="/admin/catalog/collection/")
    Collection.objects.filter(title="A").delete()
    Collection.objects.filter(title="B").update(is_pinned=False, position=8)
    Collection.objects.create(title="D", position=-1)
    assert not page.submit_form({"form-1-position": 5})
    assert [row.title for row in page.response.context["cl"].result_list] == ["C", "B"]
    assert page.submit_form()
    assert list(Collection.objects.values_list("title", "is_pinned", "position")) == [
        ("D", True, -1),
        ("C", True, 2),
        ("B", False, 5),
    ]


def test_stale_member_form_does_not_restore_a_revoked_role(admin_client):
    editor = Member.objects.create_user("editor", password="a long passphrase", is_staff=True)
    page = AdminPage(admin_client, editor)
    Member.objects.filter(pk=editor.pk).update(is_staff=False, is_active=False)
    assert page.submit_form({"email": "editor@example.org"})
    editor.refresh_from_db()
    assert (editor.email, editor.is_staff, editor.is_active) == ("editor@example.org", False, False)


def test_form_of_a_deleted_film_shows_the_unsaved_values(admin_client, film):
    page = AdminPage(admin_client, film)
    film_merge.merge_duplicate_film(film.pk, create_film("Se7en").pk, ignore_progress)
    page.submit_form({"summary": "An hour of typing."})
    assert page.response.status_code == 409
    assert page.response.context["unsaved_values"] == [("Summary", "“An hour of typing.”")]


def test_form_without_a_baseline_is_rejected_and_keeps_its_input(admin_client, film):
    page = AdminPage(admin_client, film)
    del page.form_data["_baseline"]
    Film.objects.filter(pk=film.pk).update(status="hidden")
    assert not page.submit_form({"summary": "Typed.", "credits-0-billing": "7"})
    assert set(page.response.context["adminform"].form.errors) == {"status", "summary"}
    film.refresh_from_db()
    assert (film.status, film.summary) == ("hidden", "Two\nlines.")

    assert page.submit_form({"status": "hidden"})
    film.refresh_from_db()
    assert (film.status, film.summary) == ("hidden", "Typed.")
    assert get_billings(film) == {"Pitt": 7, "Freeman": 1}


def test_form_of_a_deleted_film_without_a_baseline_shows_its_values(admin_client, film):
    page = AdminPage(admin_client, film)
    del page.form_data["_baseline"]
    film.delete()
    page.submit_form({"summary": "Typed."})
    assert ("Summary", "“Typed.”") in page.response.context["unsaved_values"]


def test_corrupt_baseline_is_rejected(admin_client, film):
    page = AdminPage(admin_client, film)
    page.submit_form({"_baseline": "corrupt"})
    assert page.response.status_code == 400


@pytest.mark.django_db(transaction=True)
def test_save_waits_for_an_uncommitted_change_and_keeps_it(admin_client, film):
    def is_blocked_on_lock():
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
            return cursor.rowcount

    page = AdminPage(admin_client, film)
    with ThreadPoolExecutor(1) as executor:
        with transaction.atomic():
            Film.objects.update(status="hidden")
            future = executor.submit(page.submit_form, {"runtime": 127})
            wait_until(is_blocked_on_lock)
        executor.submit(lambda: connection.close()).result(60)
    assert future.result()
    assert Film.objects.values_list("status", "runtime").get() == ("hidden", 127)
