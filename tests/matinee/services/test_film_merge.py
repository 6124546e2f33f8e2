from datetime import UTC, date, datetime

import pytest
from django.apps import apps

from accounts.models import Dataset, Rater
from catalog.films.matching.duplicates import find_duplicate_pairs
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import FilmReference
from catalog.library import actions, lists, queries, undo
from catalog.library.queries import get_list_films
from catalog.models import Film, LibraryChange, Rating, Review, SupersededEntry
from catalog.models.library import MAX_REVIEW_LENGTH, SHELF_MODELS
from jobs.models import Job
from jobs.progress import ignore_progress
from matinee.services import film_merge
from matinee.tasks import merge_films
from tests.support import factories
from tests.support.access import create_browser
from tests.support.datasets import create_film
from tests.support.html_forms import read_form_data


@pytest.fixture
def survivor(db):
    return create_film("Seven", "Crime", year=1995, imdb_id="tt0114369", runtime=127)


@pytest.fixture
def duplicate(db):
    return create_film("Se7en", "Drama", year=1995, imdb_id="tt9999999", runtime=1, summary="Rain.")


def merge_into(duplicate, survivor):
    film_merge.merge_duplicate_film(duplicate.pk, survivor.pk, ignore_progress)
    survivor.refresh_from_db()


def test_libraries_move_and_the_later_rating_counts(member, survivor, duplicate):
    rater, other = member.rater, factories.create_member_rater("other")
    for film, stars, day, audience in ((survivor, 3, 1, "members"), (duplicate, 5, 2, "followers")):
        actions.rate_film(rater, film, stars)
        actions.log_viewing(rater, film, date(2024, 1, day))
        actions.save_review(rater, film, f"On {film.title}.", audience, False)
    actions.add_to_shelf(other, duplicate, "watchlist")
    list_with_both = lists.create_list(rater, "Both")
    lists.add_to_list(list_with_both, [duplicate.pk, survivor.pk])
    list_with_duplicate = lists.create_list(rater, "One")
    lists.add_to_list(list_with_duplicate, [duplicate.pk])
    dataset_rater = Rater.objects.create(dataset=Dataset.objects.create(name="set"))
    Rating.objects.create(rater=dataset_rater, film=duplicate, stars=2)
    change_count = LibraryChange.objects.count()
    for _ in range(2):
        merge_into(duplicate, survivor)

    assert list(Film.objects.all()) == [survivor]
    assert set(survivor.rating_set.values_list("rater", "stars")) == {
        (rater.pk, 5),
        (dataset_rater.pk, 2),
    }
    assert len(queries.get_viewing_dates(rater, survivor)) == 2
    assert list(Review.objects.values_list("text", "audience")) == [
        ("On Seven.\n\nOn Se7en.", "followers")
    ]
    assert queries.get_film_shelves(other, survivor) == {"watchlist"}
    assert (
        list(get_list_films(list_with_both))
        == list(get_list_films(list_with_duplicate))
        == [survivor]
    )
    assert LibraryChange.objects.count() == change_count + 8
    assert undo.revert_changes(other, range(1, 3)) == []


@pytest.mark.parametrize("is_duplicate_later", [True, False])
def test_only_its_author_can_read_and_delete_a_superseded_rating(
    member, member_client, survivor, duplicate, is_duplicate_later
):
    earlier, later = (survivor, duplicate) if is_duplicate_later else (duplicate, survivor)
    other = factories.create_member_rater("other")
    actions.rate_film(member.rater, earlier, 1.5)
    actions.rate_film(member.rater, later, 5)
    actions.rate_film(other, earlier, 3)
    last = create_film("7")
    merge_into(duplicate, survivor)
    merge_into(survivor, last)

    entries = SupersededEntry.objects.values_list("rater", "film", "film_title", "stars")
    assert list(entries) == [(member.rater.pk, last.pk, str(earlier), 1.5)]
    path, other_client = last.get_absolute_url(), create_browser(other)
    assert "Replaced in a merge" not in other_client.get(path).text
    other_client.post(f"{path}superseded/")
    assert "1.5" in member_client.get(path).text.partition("Replaced in a merge")[2]
    member_client.post(f"{path}superseded/")
    assert not SupersededEntry.objects.exists()


@pytest.mark.parametrize("excess_length", [0, 1])
def test_reviews_are_joined_only_within_the_length_limit(
    member, survivor, duplicate, excess_length
):
    earlier_text, later_text = "a" * (MAX_REVIEW_LENGTH - 7 + excess_length), "later"
    actions.save_review(member.rater, survivor, earlier_text, "nobody", False)
    actions.save_review(member.rater, duplicate, later_text, "members", False)
    merge_into(duplicate, survivor)

    review = Review.objects.values_list("text", "audience").get()
    superseded_texts = list(SupersededEntry.objects.values_list("review", flat=True))
    if excess_length:
        assert (review, superseded_texts) == ((later_text, "members"), [earlier_text])
    else:
        assert (review, superseded_texts) == ((f"{earlier_text}\n\n{later_text}", "nobody"), [])


@pytest.mark.parametrize(("duplicate_year", "expected_stars"), [(2001, 1), (2003, 5)])
def test_a_dataset_rater_keeps_the_later_rating(
    survivor, duplicate, duplicate_year, expected_stars
):
    rater = Rater.objects.create(dataset=Dataset.objects.create(name="set"))
    for film, stars, year in ((survivor, 1, 2002), (duplicate, 5, duplicate_year)):
        rated_at = datetime(year, 1, 1, tzinfo=UTC)
        Rating.objects.create(rater=rater, film=film, stars=stars, rated_at=rated_at)
    merge_into(duplicate, survivor)
    assert Rating.objects.values_list("film", "stars").get() == (survivor.pk, expected_stars)


def test_the_survivor_gains_missing_details_and_the_former_ids(client, api, survivor, duplicate):
    merge_into(duplicate, survivor)
    assert (survivor.runtime, survivor.summary, survivor.other_titles) == (127, "Rain.", ["Se7en"])
    assert (
        FilmMatcher().match_reference(FilmReference("", imdb_id="tt9999999")).film.id == survivor.pk
    )
    last = create_film("7")
    merge_into(survivor, last)
    for former_id in (duplicate.pk, survivor.pk):
        response = client.get(f"/films/{former_id}/?row=picks")
        assert (response.status_code, response.url) == (308, f"/films/{last.pk}/?row=picks")
    api.put(f"/api/v1/me/ratings/{duplicate.pk}/", {"rating": 4}, "json", follow=True)
    assert Rating.objects.get().film == last


def test_every_model_that_refers_to_a_film_is_handled():
    referring_models = {
        model._meta.concrete_model
        for model in apps.get_models()
        if any(field.related_model is Film for field in model._meta.fields)
    }
    unhandled_models = (
        referring_models - film_merge.FILM_REFERENCES.keys() - set(SHELF_MODELS.values())
    )
    # Credits are merged with the film record; the unhandled_models are historical records.
    assert {model.__name__ for model in unhandled_models} == {
        "Credit",
        "CatalogRow",
        "FilmEmbedding",
        "LibraryChange",
        "SourceLookup",
        "TmdbDetails",
    }


def test_duplicates_share_a_title_or_tmdb_id_and_exclude_remakes(survivor):
    expected_pairs = {
        (survivor, create_film("7", year=1996)),
        (
            create_film("Heat", imdb_id="tt0000001", tmdb_id=9),
            create_film("Fuego", imdb_id="tt0000002", tmdb_id=9),
        ),
    }
    create_film("Seven", year=1979)
    create_film("Hamlet", year=2000, imdb_id="tt0000003")
    create_film("Hamlet", year=2001, imdb_id="tt0000004")
    assert set(find_duplicate_pairs(10)) == expected_pairs


def test_an_admin_chooses_the_survivor_and_merges(admin_client, survivor, duplicate):
    form_data = {"action": "merge_films", "_selected_action": [survivor.pk, duplicate.pk]}
    assert (
        "Which one stays?" in admin_client.post("/admin/catalog/film/", form_data, follow=True).text
    )
    for films in ([survivor.pk], [duplicate.pk, create_film("Other").pk]):
        assert (
            admin_client.post("/admin/merge/", {"film": films, "kept": survivor.pk}).status_code
            == 400
        )
    form_data = {"film": [survivor.pk, duplicate.pk], "kept": survivor.pk}
    progress_url = admin_client.post("/admin/merge/", form_data).url
    assert admin_client.get(progress_url)["Refresh"]
    merge_films(Job.objects.get().pk)
    film_page = admin_client.get(progress_url, follow=True)
    assert read_form_data(film_page)["summary"] == ["Rain."]
    assert "Merged Se7en (1995) into Seven (1995)." in film_page.text
    assert not Film.objects.filter(pk=duplicate.pk).exists()
    audit_log = admin_client.get("/admin/admin/logentry/").text
    assert "Merged Se7en (1995) into it." in audit_log
    assert "Discarded its runtime “1”. Discarded its genres “Drama”." in audit_log


def test_a_failed_merge_is_reported_without_its_note(admin_client, admin_user, survivor, duplicate):
    [job] = film_merge.enqueue_film_merges(admin_user, [duplicate], survivor)
    Job.objects.update(state="failed", note="/srv/matinee")
    page = admin_client.get("/admin/merge/progress/", {"job": job.pk}, follow=True).text
    assert ("did not finish" in page, "/srv/matinee" in page) == (True, False)


def test_a_published_film_is_preselected_over_a_hidden_one(admin_client, survivor, duplicate):
    Film.objects.filter(pk=survivor.pk).update(status="hidden", rating_count=100)
    page = admin_client.get("/admin/merge/", {"film": [survivor.pk, duplicate.pk]})
    assert read_form_data(page)["kept"] == [str(duplicate.pk)]
