import threading
from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import Dataset
from catalog.films import records
from catalog.films.credits import PersonReference
from catalog.films.matching.references import FilmReference
from catalog.films.matching.single_film import build_single_film_matcher
from catalog.films.writing import admin_edits, deletions, source_writes
from catalog.films.writing.provenance import build_writable_filter
from catalog.films.writing.source_removal import remove_source, retire_source_films
from catalog.library import actions
from catalog.models import Film, Genre, Person
from jobs.progress import ignore_progress
from matinee.services.film_merge import merge_duplicate_film
from recommender.models import Preferences
from tests.support.html_forms import read_form_data

pytestmark = pytest.mark.django_db

ACTOR = PersonReference("Steve McQueen", "nm0000537")
DIRECTOR = PersonReference("Steve McQueen", "nm2588606")
HUNGER = {
    "title": "Hunger",
    "year": 2008,
    "imdb_id": "tt0986233",
    "release_date": date(2008, 5, 15),
    "other_titles": ["Hambre"],
    "runtime": 96,
    "votes": 70_000,
    "score": 7.5,
    "genres": ["Drama"],
    "directors": [DIRECTOR],
    "writers": [DIRECTOR, "Enda Walsh"],
}
BULLITT = {"title": "Bullitt", "year": 1968, "imdb_id": "tt0062765", "cast": [ACTOR]}


def write_records(*film_records, source="imdb", may_create=True, **options):
    return source_writes.write_source_records(
        source, iter(film_records), may_create=may_create, **options
    )


def read_record(title):
    [record] = records.read_film_records(Film.objects.filter(title=title)).values()
    return record


def list_titles():
    return sorted(Film.objects.values_list("title", flat=True))


def create_dataset_film(title, year, imdb_id, **fields):
    film = Film.objects.create(title=title, year=year, imdb_id=imdb_id, **fields)
    dataset, _ = Dataset.objects.get_or_create(name="starter")
    film.sources.create(dataset=dataset, source_id=film.pk)
    return film


def submit_admin_form(client, instance, edits):
    path = f"/admin/catalog/{instance._meta.model_name}/{instance.pk}/change/"
    assert client.post(path, read_form_data(client.get(path)) | edits).status_code == 302


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(source_writes, "FILMS_PER_TRANSACTION", 2)


def test_unchanged_refresh_writes_and_locks_nothing():
    first_result = write_records(HUNGER, BULLITT)
    with CaptureQueriesContext(connection) as queries:
        result = write_records(HUNGER, BULLITT)
    assert (first_result.created_count, result.unchanged_count) == (2, 2)
    assert result.film_ids == first_result.film_ids
    statements = [query["sql"] for query in queries if "SAVEPOINT" not in query["sql"]]
    assert all(sql.split()[0] == "SELECT" and " FOR " not in sql for sql in statements)


def test_refresh_corrects_and_withdraws_its_own_values():
    write_records(HUNGER)
    renamed_director = DIRECTOR._replace(name="Sir Steve McQueen")
    changes = {"title": "Hunger!", "runtime": None, "other_titles": ["Fome"], "writers": []}
    write_records(HUNGER | changes | {"directors": [renamed_director]})
    record = read_record("Hunger!")
    assert record.items() >= (changes | {"directors": ["Sir Steve McQueen"], "score": 7.5}).items()
    assert "fome" in Film.objects.get().search_text


@pytest.mark.parametrize("order", [("imdb", "wikidata"), ("wikidata", "imdb")])
def test_precedence_does_not_depend_on_the_order_of_writes(order):
    Film.objects.create(title="Hunger", year=2009, imdb_id="tt0986233", other_titles=["Ours"])
    values = {
        "imdb": {"runtime": 96, "other_titles": ["Hambre"], "kind": "film"},
        "wikidata": {"runtime": 90, "other_titles": ["Fome"], "kind": "series", "language": "en"},
    }
    for source in order * 2:
        result = write_records(HUNGER | values[source], source=source)
    film = Film.objects.get()
    assert (film.year, film.runtime, film.kind, film.language) == (2009, 96, "film", "en")
    assert sorted(film.other_titles) == ["Fome", "Hambre", "Ours"]
    assert (film.field_sources["runtime"], result.updated_count) == ("imdb", 0)


def test_admins_edits_survive_refresh_and_removal():
    [film_id] = write_records(HUNGER).film_ids
    edits = {"runtime": 97, "score": None, "writers": [], "other_titles": []}
    admin_edits.update_films_as_admin({film_id: edits})
    write_records(HUNGER | {"votes": 1})
    assert read_record("Hunger").items() >= (edits | {"votes": 1}).items()
    writable_fields = [
        field
        for field in ("score", "writers", "votes", "cast", "tags", "summary")
        if Film.objects.filter(build_writable_filter("imdb", field))
    ]
    assert writable_fields == ["votes", "cast", "tags", "summary"]
    remove_source("imdb")
    assert read_record("Hunger").items() >= (edits | {"votes": None}).items()


def test_admin_form_protects_only_the_edited_fields(admin_client):
    write_records(BULLITT, HUNGER | {"writers": []})
    film, actor = Film.objects.get(title="Hunger"), Person.objects.get(imdb_id=ACTOR.imdb_id)
    edits = {"score": "", "kind": "series", "credits-0-person": actor.pk}
    submit_admin_form(admin_client, film, edits | {"other_titles": "Hambre\nOurs"})
    write_records(HUNGER | {"kind": "film", "runtime": 97, "other_titles": ["Fome"]})
    film = Film.objects.get(title="Hunger")
    assert (film.score, film.kind, film.runtime) == (None, "series", 97)
    assert (film.people["director"], film.other_titles) == ([actor], ["Ours", "Fome"])


def test_removal_restores_the_catalog():
    create_dataset_film("Hunger", 2008, "tt0986233", runtime=90, other_titles=["Ours"])
    before = records.read_film_records(Film.objects.all())
    write_records(HUNGER | {"kind": "series"}, BULLITT)
    assert read_record("Hunger")["kind"] == "series"
    assert remove_source("imdb") == 1
    assert records.read_film_records(Film.objects.all()) == before
    assert not Person.objects.exists()
    assert not Genre.objects.exists()


def test_retirement_deletes_only_untouched_films_that_no_source_lists(member):
    titles = ["Chosen", "Edited", "Gone", "Hidden", "Kept", "Picked", "Rated", "Shared"]
    film_records = {
        title: {"title": title, "imdb_id": f"tt{index:07}"} for index, title in enumerate(titles, 1)
    }
    film_ids = dict(zip(titles, write_records(*film_records.values()).film_ids, strict=True))
    write_records(film_records["Shared"], source="wikidata")
    write_records(film_records["Chosen"], source="wikidata", is_permanent=True)
    write_records(film_records["Gone"] | {"summary": "Text"}, source="wikipedia", may_create=False)
    admin_edits.update_films_as_admin({film_ids["Edited"]: {"runtime": 1}})
    Film.objects.filter(title="Hidden").update(status="hidden")
    Preferences.objects.create(rater=member.rater, starting_films=[film_ids["Picked"]])
    actions.rate_film(member.rater, Film.objects.get(title="Rated"), 4)

    assert retire_source_films("imdb", [film_ids["Kept"], None]) == 1
    assert set(titles) - set(list_titles()) == {"Gone"}
    assert retire_source_films("wikidata", []) == 1
    assert set(titles) - set(list_titles()) == {"Gone", "Shared"}


@pytest.mark.parametrize("listed_stale_records", [[], [{"title": "S", "imdb_id": "tt0081454"}]])
def test_stale_id_is_corrected_and_still_identifies_the_film(listed_stale_records):
    film = create_dataset_film("Saturn 3", 1980, "tt0081454")
    record = {"title": "Saturn 3", "year": 1980, "imdb_id": "tt0079285", "votes": 11_000}
    for _ in range(2):
        result = write_records(record, *listed_stale_records)
    assert (set(result.film_ids), result.updated_count) == ({film.pk}, 0)
    assert Film.objects.get().imdb_id == "tt0079285"
    reference = FilmReference("", imdb_id="tt0081454")
    assert build_single_film_matcher(reference).match_reference(reference).film.id == film.pk


@pytest.mark.parametrize("source", ["imdb", "wikidata"])
def test_namesake_of_the_same_year_stays_another_film(source):
    film = create_dataset_film("Black Rain", 1989, "tt0096933")
    record = {"title": "Black Rain", "year": 1989, "votes": 4000}
    namesake, own_record = (record | {"imdb_id": value} for value in ("tt0097694", "tt0096933"))
    film_ids = write_records(namesake, HUNGER, BULLITT, own_record, source=source).film_ids
    assert film_ids[0] != film_ids[3] == film.pk


def test_wikidata_corrects_a_stale_id_only_with_the_same_tmdb_id():
    first = create_dataset_film("Saturn 3", 1980, "tt0081454", tmdb_id=19761)
    second = create_dataset_film("Soldier", 1998, "tt0120157")
    film_ids = write_records(
        {"title": "Saturn 3", "year": 1980, "imdb_id": "tt0079285", "tmdb_id": 19761},
        {"title": "Soldier", "year": 1998, "imdb_id": "tt0211634"},
        source="wikidata",
    ).film_ids
    assert (film_ids[0] == first.pk, film_ids[1] == second.pk) == (True, False)


@pytest.mark.parametrize("year", [2008, 2009, None])
def test_film_without_ids_is_adopted_by_the_best_known_record(year):
    [film_id] = write_records({"title": "hunger", "year": year}, source="member").film_ids
    obscure_record = {"title": "Hunger", "year": 2008, "imdb_id": "tt0000001", "votes": 9}
    assert write_records(obscure_record, BULLITT, HUNGER).film_ids[2] == film_id
    assert retire_source_films("imdb", []) == 2
    assert (read_record("Hunger")["year"], read_record("Hunger")["runtime"]) == (2008, 96)


def test_merged_film_stays_merged_and_passes_on_its_sources():
    survivor_id, duplicate_id = write_records(BULLITT, HUNGER).film_ids
    admin_edits.update_films_as_admin({survivor_id: {"runtime": None}})
    merge_duplicate_film(duplicate_id, survivor_id, ignore_progress)
    result = write_records(HUNGER, {"id": duplicate_id, "summary": "Text"}, BULLITT)
    assert (result.film_ids, result.updated_count) == ([survivor_id] * 3, 0)
    film = Film.objects.get()
    assert (film.title, film.runtime, film.field_sources["score"]) == ("Bullitt", None, "imdb")
    assert film.people["director"][0].pk != film.people["cast"][0].pk


def test_deleted_and_hidden_films_do_not_come_back(admin_client):
    typed_film = Film.objects.create(title="Shame", year=2011)
    hunger_id, _ = write_records(HUNGER, BULLITT).film_ids
    Film.objects.filter(title="Bullitt").update(status="hidden")
    admin_client.post(f"/admin/catalog/film/{hunger_id}/delete/", {"post": "yes"})
    selection = {"action": "delete_selected", "_selected_action": typed_film.pk, "post": "yes"}
    admin_client.post("/admin/catalog/film/", selection)

    shame = {"title": "Shame", "year": 2011, "imdb_id": "tt1723811"}
    assert write_records(HUNGER, BULLITT, shame).skipped_count == 2
    assert list(Film.objects.values_list("title", "status")) == [("Bullitt", "hidden")]
    assert write_records(HUNGER | {"imdb_id": "tt0000001"}).created_count == 1
    deletions.forget_deletions(shame)
    assert write_records(shame).created_count == 1


def test_people_are_identified_by_id_and_adopted_by_name():
    records.create_films([BULLITT | {"cast": ["Steve McQueen"], "directors": ["Peter Yates"]}])
    actor_id = Person.objects.get(name="Steve McQueen").pk
    write_records({"title": "Papillon", "cast": [ACTOR]})
    write_records(HUNGER, BULLITT)
    both_ids = DIRECTOR._replace(wikidata_id="Q313256")
    write_records({"title": "Shame", "directors": [both_ids]}, source="wikidata")
    people = Person.objects.filter(name="Steve McQueen").order_by("id")
    assert [(person.imdb_id, person.credits.count()) for person in people] == [
        (ACTOR.imdb_id, 2),
        (DIRECTOR.imdb_id, 3),
    ]
    assert (people[0].pk, people[1].wikidata_id) == (actor_id, "Q313256")


def test_deleted_person_and_renamed_genre_are_not_restored(admin_client):
    write_records(HUNGER)
    person, genre = Person.objects.get(name="Enda Walsh"), Genre.objects.get()
    admin_client.post(f"/admin/catalog/person/{person.pk}/delete/", {"post": "yes"})
    submit_admin_form(admin_client, genre, {"name": "Drame"})
    write_records(HUNGER)
    record = read_record("Hunger")
    assert (record["writers"], record["genres"]) == (["Steve McQueen"], ["Drame"])


def test_bad_values_and_repeated_records_do_not_fail_the_batch():
    bad_values = {"year": 99_999, "score": float("nan"), "votes": -1, "wikidata_id": "x"}
    record = HUNGER | bad_values | {"title": "A\0\ud800" * 600, "cast": ["", "B" * 300]}
    result = write_records(record, record, {"year": 2000}, {"id": 10**9, "runtime": 1})
    assert result.film_ids[1:] == [result.film_ids[0], None, None]
    stored = read_record("A" * 500)
    assert [stored[field] for field in bad_values] == [None, None, None, ""]
    assert stored["cast"] == ["B" * 200]


@pytest.mark.django_db(transaction=True)
def test_open_write_does_not_block_a_rating(member, monkeypatch):
    film = Film.objects.create(title="Hunger", year=2008)
    update_films = records.update_films

    def rate_film():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '10s'")
        actions.rate_film(member.rater, film, 4)
        connection.close()

    def update_films_and_rate(*arguments):
        update_films(*arguments)
        thread = threading.Thread(target=rate_film)
        thread.start()
        thread.join()

    monkeypatch.setattr(records, "update_films", update_films_and_rate)
    assert write_records(HUNGER).updated_count == 1
    assert film.rating_set.get().stars == 4
