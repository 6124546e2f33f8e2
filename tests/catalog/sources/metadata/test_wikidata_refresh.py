from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.utils import timezone

from catalog.films import records
from catalog.films.credits import PersonReference
from catalog.films.writing.source_removal import remove_source
from catalog.films.writing.source_writes import write_source_records
from catalog.models import Film, Person, SourceLookup, SourceState
from catalog.sources.http_client import ServiceError
from catalog.sources.updates.registry import get_source
from catalog.sources.wikidata import film_creation, refresh
from jobs.progress import ignore_progress
from tests.catalog.sources.metadata.mocks import BOOK_CLASS, build_rate_limit_response
from tests.support.datasets import create_film

LISTING_REQUEST_COUNT = 2


def update_source(**options):
    state, _ = SourceState.objects.update_or_create(name="wikidata", defaults={"options": options})
    return get_source("wikidata").update_films(state, ignore_progress)


def read_record(film):
    return records.read_film_records(Film.objects.filter(pk=film.pk))[film.pk]


def get_titles():
    return set(Film.objects.values_list("title", flat=True))


def assert_refresh_only_lists(wikidata):
    wikidata.requests.clear()
    update_source()
    assert len(wikidata.requests) == LISTING_REQUEST_COUNT


def test_wikidata_alone_builds_a_catalog(wikidata, heat_item):
    this_year = timezone.localdate().year
    wikidata.add_film("Threshold", 1950, sitelinks=10)
    wikidata.add_film("Obscure", 1950, sitelinks=9)
    wikidata.add_film("Recent", this_year, sitelinks=3)
    wikidata.add_film("Recent and obscure", this_year, sitelinks=2)
    wikidata.add_film("Novel", this_year, sitelinks=99, instance_of=BOOK_CLASS)
    wikidata.add_film("Adult", this_year, sitelinks=99, P136=["wd:Q185529"])
    assert update_source() == "Films read: 0. Changed: 0. Added: 3. Removed: 0."
    assert get_titles() == {"Heat", "Threshold", "Recent"}
    heat = Film.objects.get(wikidata_id=heat_item)
    assert (heat.year, heat.runtime, heat.sitelink_count) == (1995, 170, 50)
    assert heat.wikipedia_title == "Heat (1995 film)"
    assert set(read_record(heat)["genres"]) == {"Crime", "Thriller"}
    assert list(heat.credits.order_by("role", "billing").values_list("role", "person__name")) == [
        ("cast", "Al Pacino"),
        ("cast", "Jon Voight"),
        ("director", "Michael Mann"),
        ("writer", "Michael Mann"),
    ]
    assert_refresh_only_lists(wikidata)


def test_refresh_reads_only_new_and_edited_items(wikidata, heat_item):
    unchanged_item = wikidata.add_film("Unchanged", 1950, sitelinks=20)
    update_source()
    wikidata.edit_item(heat_item, "wdt:P495", wikidata.add_entity("Canada"))
    wikidata.edit_item(heat_item, "wdt:P179")
    wikidata.add_film("New release", timezone.localdate().year, sitelinks=3)
    wikidata.requests.clear()
    assert update_source() == "Films read: 1. Changed: 1. Added: 1. Removed: 0."
    heat = Film.objects.get(title="Heat")
    assert (heat.countries, heat.series) == (["Canada"], "")
    assert not any(unchanged_item in request.form["query"] for request in wikidata.requests)


def test_unlisted_film_is_read_again_when_due(wikidata, heat_item):
    item_id = wikidata.add_film("Up", 2009, "tt1049413")
    film = create_film("Up", imdb_id="tt1049413")
    update_source()
    wikidata.edit_item(item_id, "wdt:P4947", '"14160"')
    assert_refresh_only_lists(wikidata)
    SourceLookup.objects.update(requested_at=timezone.now() - timedelta(days=31))
    assert update_source().startswith("Films read: 2. Changed: 1.")
    assert read_record(film)["tmdb_id"] == 14160


def test_existing_films_are_linked_and_not_duplicated(wikidata, heat_item):
    solaris_item = wikidata.add_film("Solaris", 1972, sitelinks=40)
    up_item = wikidata.add_film("Up", 2009, "tt1049413", sitelinks=40)
    wikidata.add_film("Solaris", 2002)
    wikidata.add_film("Solaris", 1972, instance_of=BOOK_CLASS)
    for _ in range(2):
        wikidata.add_film("Emma", 1996)
    create_film("Oben", imdb_id="tt1049413")
    create_film("Hitze", imdb_id="tt0000001", tmdb_id=949)  # an IMDb id that has since changed
    create_film("Solaris", year=1972)
    create_film("Emma", year=1996)
    create_film("Home video", imdb_id="tt9999999")
    assert "Added: 0." in update_source()
    item_ids = Film.objects.order_by("id").values_list("wikidata_id", flat=True)
    assert list(item_ids) == [up_item, heat_item, solaris_item, "", ""]
    assert_refresh_only_lists(wikidata)


def test_with_imdb_it_adds_details_but_no_films(wikidata, heat_item):
    SourceState.objects.create(name="imdb", is_enabled=True)
    wikidata.add_film("Below the vote threshold", 1950, sitelinks=20)
    imdb_record = {"title": "Heat", "imdb_id": "tt0113277", "runtime": 171}
    film = create_film("Heat", imdb_id="tt0113277")
    write_source_records("imdb", [imdb_record], may_create=True)
    assert update_source() == "Films read: 1. Changed: 1."
    assert get_titles() == {"Heat"}
    assert (read_record(film)["runtime"], read_record(film)["language"]) == (171, "English")
    remove_source("imdb")
    update_source()
    assert read_record(film)["runtime"] == 170


def test_people_are_identified_by_their_ids(wikidata, heat_item):
    director = PersonReference("Michael K. Mann", "nm0000520")
    write_source_records("imdb", [{"title": "Thief", "directors": [director]}], may_create=True)
    wikidata.add_film("Other", 1950, sitelinks=20, P161=[wikidata.add_entity("Al Pacino")])
    update_source()
    person = Person.objects.get(imdb_id="nm0000520")
    directed_films = Film.objects.filter(credits__person=person, credits__role="director")
    assert {film.title for film in directed_films} == {"Thief", "Heat"}
    assert Person.objects.filter(name="Al Pacino").count() == 2


def test_higher_threshold_removes_only_untouched_films(wikidata, heat_item, member):
    create_film("Starter", imdb_id="tt0000001")
    wikidata.add_film("Starter", 1950, "tt0000001", sitelinks=10)
    for title in ("Rated", "Untouched"):
        wikidata.add_film(title, 1950, sitelinks=10)
    film_creation.get_or_create_film(wikidata.add_film("Chosen", 1950))
    update_source()
    member.rater.rating_set.create(film=Film.objects.get(title="Rated"), stars=4)
    assert update_source(min_sitelinks=11).endswith("Removed: 1.")
    assert get_titles() == {"Heat", "Starter", "Rated", "Chosen"}
    assert update_source().endswith("Added: 1. Removed: 0.")


def test_empty_listing_removes_nothing(wikidata, heat_item):
    update_source()
    wikidata.store.clear()
    with pytest.raises(ServiceError, match="MATINEE_WIKIDATA_SPARQL_URL"):
        update_source()
    assert get_titles() == {"Heat"}


def test_duplicate_item_is_skipped_until_it_changes(wikidata, heat_item):
    duplicate_item = wikidata.add_film("Hitze", 1995, "tt0113277", sitelinks=10)
    update_source()
    assert_refresh_only_lists(wikidata)
    wikidata.edit_item(duplicate_item, "rdfs:label", '"Heatwave"@en')
    update_source()
    assert list(Film.objects.values_list("title", "wikidata_id")) == [("Heat", heat_item)]
    wikidata.edit_item(duplicate_item, "wdt:P345", '"tt0000002"')
    update_source()
    assert get_titles() == {"Heat", "Heatwave"}


def test_film_follows_its_merged_item(wikidata, heat_item):
    update_source()
    film = Film.objects.get()
    target_item = wikidata.add_film("Heat", 1995, sitelinks=60)
    wikidata.merge_item(heat_item, target_item)
    update_source()
    assert list(Film.objects.values_list("id", "wikidata_id")) == [(film.pk, target_item)]


def test_edited_and_cleared_fields_survive_a_refresh(wikidata, heat_item, edit_film):
    update_source()
    film = Film.objects.get()
    edit_film(film, runtime=171, countries="", **{"credits-0-DELETE": "on"})
    edited_record = read_record(film)
    wikidata.edit_item(heat_item, "schema:description", '"1995 film"@en')
    assert update_source().startswith("Films read: 1. Changed: 0.")
    assert read_record(film) == edited_record


@pytest.mark.parametrize(("imdb_id", "expected_runtime"), [("tt0000002", 90), ("tt0000003", None)])
def test_corrected_imdb_id_replaces_the_details(
    wikidata, heat_item, edit_film, imdb_id, expected_runtime
):
    wikidata.add_film("Wrong", 1950, "tt0000001", [80], P4947=['"5"'])
    wikidata.add_film("Right", 1950, "tt0000002", [90])
    film = create_film("Film", imdb_id="tt0000001")
    update_source()
    edit_film(film, imdb_id=imdb_id)
    update_source()
    assert (read_record(film)["runtime"], read_record(film)["tmdb_id"]) == (expected_runtime, None)


@pytest.mark.parametrize("has_films", [False, True])
def test_interrupted_refresh_resumes_after_the_best_known(wikidata, monkeypatch, has_films):
    monkeypatch.setattr(refresh, "FILMS_PER_QUERY", 1)
    monkeypatch.setattr(
        refresh, "DETAILS_SCHEDULE", replace(refresh.DETAILS_SCHEDULE, batch_size=1)
    )
    item_ids = {}
    for title, sitelinks in (("Minor", 10), ("Major", 90)):
        item_ids[title] = wikidata.add_film(title, 1950, runtimes=[90], sitelinks=sitelinks)
        if has_films:
            create_film(title, wikidata_id=item_ids[title], votes=sitelinks)
    # The first batch takes two requests.
    wikidata.queued_responses = [None] * (LISTING_REQUEST_COUNT + 2)
    wikidata.queued_responses.append(build_rate_limit_response("1000"))
    with pytest.raises(ServiceError) as raised:
        update_source()
    assert raised.value.retry_after_seconds > 900
    assert Film.objects.get(runtime=90).title == "Major"
    cache.clear()  # the pause has ended
    wikidata.requests.clear()
    update_source()
    assert Film.objects.filter(runtime=90).count() == 2
    assert not any(item_ids["Major"] in request.form["query"] for request in wikidata.requests)


def test_removed_source_can_be_added_again(wikidata, heat_item):
    wikidata.add_film("Discovered", 1950, sitelinks=20)
    film = create_film("Heat", year=1995, imdb_id="tt0113277")
    original_record = read_record(film)
    update_source()
    get_source("wikidata").remove_data()
    assert (get_titles(), read_record(film)) == ({"Heat"}, original_record)
    update_source()
    assert (get_titles(), read_record(film)["runtime"]) == ({"Heat", "Discovered"}, 170)
