"""A member adds a missing film, on the page and through the API."""

from datetime import date

import pytest
from django.contrib.admin.models import LogEntry

from catalog import task_names, tasks
from catalog.films.writing import deletions
from catalog.films.writing.source_writes import write_source_records
from catalog.importing.films import film_requests
from catalog.importing.history import pending_entries
from catalog.models import Film, HistoryEntry, SourceState
from catalog.sources.additions import candidates, film_addition
from catalog.sources.imdb import title_index
from catalog.sources.wikidata import film_creation
from jobs.models import Job
from tests.support.datasets import create_film
from tests.support.factories import create_member_rater
from tests.support.histories import import_history_file

PAGE_URL = "/films/add/"
API_URL = "/api/v1/movies/additions/"
TYPED_FILM = {"title": "Past Lives", "year": 2023}
OPINION = {"stars": "4.5", "watched_on": "2024-02-01"}
IMDB_ROW = {
    **{"title_id": 13238346, "type": "movie", "title": "Past Lives", "original_title": None},
    **{"year": 2023, "runtime": 105, "genres": "Drama", "votes": 150_000, "score": 7.8},
}


@pytest.fixture
def approval(settings):
    settings.FILM_APPROVAL = True


@pytest.fixture
def imdb_index(monkeypatch, tmp_path):
    monkeypatch.setattr(title_index, "get_index_path", lambda: tmp_path / "titles.sqlite3")
    title_index.write_index([IMDB_ROW])


def enable_source(name):
    SourceState.objects.create(name=name, is_enabled=True)


def search_sources(api, query):
    return api.get("/api/v1/movies/candidates/", {"q": query}).json()


def get_ratings(rater):
    return list(rater.rating_set.values_list("film__title", "film__year", "stars"))


def get_requests():
    requests = film_requests.get_open_film_requests()
    return sorted(requests.values_list("title", "year", "imdb_id", "member_count"))


def grant_all_requests():
    return film_requests.grant_film_requests(film_requests.get_open_film_requests())


@pytest.mark.parametrize("path", ["/films/", "/films/suggestions/"])
def test_search_without_results_links_to_the_form(member_client, path):
    assert f"{PAGE_URL}?q=past%20lives" in member_client.get(path, {"q": "past lives"}).text


def test_form_is_prefilled_from_the_query(member_client):
    page = member_client.get(PAGE_URL, {"q": "<Past> Lives (2023)"}).text
    assert 'value="&lt;Past&gt; Lives"' in page
    assert 'value="2023"' in page


def test_typed_film_is_rated_and_logged_at_once(member_client, member):
    page = member_client.post(PAGE_URL, TYPED_FILM | OPINION, follow=True)
    film = Film.objects.get()
    assert page.redirect_chain == [(film.get_absolute_url(), 302)]
    assert "is in the catalogue now, with your rating and viewing saved" in page.text
    assert get_ratings(member.rater) == [("Past Lives", 2023, 4.5)]
    assert member.rater.viewing_set.get().watched_on == date(2024, 2, 1)
    assert (LogEntry.objects.get().user, LogEntry.objects.get().get_edited_object()) == (
        member,
        film,
    )


@pytest.mark.parametrize("requires_approval", [False, True])
def test_source_adopts_and_corrects_a_typed_film(api, settings, requires_approval):
    settings.FILM_APPROVAL = requires_approval
    api.post(API_URL, {"title": "past lives", "year": 2022}, format="json")
    grant_all_requests()
    record = TYPED_FILM | {"imdb_id": "tt13238346", "runtime": 105}
    write_source_records("imdb", [record], may_create=True)
    assert list(Film.objects.values(*record)) == [record]


@pytest.mark.parametrize(
    "body", [{"title": "heat", "year": 1995}, {"imdb_id": "https://imdb.com/title/tt0113277/"}]
)
def test_request_for_an_existing_film_returns_it(api, member, approval, body):
    film = create_film("Heat", year=1995, imdb_id="tt0113277")
    response = api.post(API_URL, body | {"rating": 4}, format="json")
    assert (response.status_code, response.data) == (
        200,
        {"outcome": "exists", "movie_id": film.pk},
    )
    assert (get_ratings(member.rater), get_requests()) == ([("Heat", 1995, 4)], [])


def test_rating_waits_for_approval_and_then_attaches(member_client, member, approval):
    for _ in range(2):
        page = member_client.post(PAGE_URL, TYPED_FILM | OPINION, follow=True)
    assert page.redirect_chain == [("/imports/waiting/", 302)]
    assert all(text in page.text for text in ("Past Lives (2023)", "Requested", "1 Feb 2024"))
    assert (Film.objects.count(), HistoryEntry.objects.count()) == (0, 1)
    assert grant_all_requests() == 1
    assert get_ratings(member.rater) == [("Past Lives", 2023, 4.5)]
    assert member.rater.viewing_set.get().watched_on == date(2024, 2, 1)


def test_latest_of_two_waiting_ratings_attaches(api, member, approval):
    for body in ({}, {"rating": 2}, {"rating": 5}):
        assert api.post(API_URL, TYPED_FILM | body, format="json").status_code == 202
        assert get_requests() == [("Past Lives", 2023, "", 1)]
    grant_all_requests()
    assert get_ratings(member.rater) == [("Past Lives", 2023, 5)]


def test_waiting_rating_does_not_attach_to_a_similar_film(api, member, approval):
    create_film("Past Lives", year=2021)
    api.post(API_URL, TYPED_FILM | {"rating": 4}, format="json")
    pending_entries.resolve_pending_entries()
    assert grant_all_requests() == 1
    assert get_ratings(member.rater) == [("Past Lives", 2023, 4)]


def test_admin_needs_no_approval(admin_client, approval):
    admin_client.post(PAGE_URL, TYPED_FILM)
    assert Film.objects.get().title == "Past Lives"


def test_requests_by_id_and_by_title_are_one_request(api, approval):
    api.post(API_URL, TYPED_FILM, format="json")
    for name, row in {
        "ann": "Past Lives,2023,tt13238346",
        "bob": "PAST LIVES,2022,",
        "cat": "Past Lives,,",
        "dan": "Past Lives,2023,tt0000123",
        "eve": "Past Lives,1990,",
    }.items():
        import_history_file(create_member_rater(name), f"Title,Year,IMDb id,Rating\n{row},4\n")
    assert get_requests() == [
        ("Past Lives", 1990, "", 1),
        ("Past Lives", 2023, "tt0000123", 1),
        ("Past Lives", 2023, "tt13238346", 4),
    ]
    requests = film_requests.get_open_film_requests()
    film_requests.decline_film_requests(requests.filter(imdb_id="tt13238346"))
    assert [member_count for *_, member_count in get_requests()] == [1, 1]


def test_added_film_gets_the_waiting_ratings_of_others(api):
    rater = create_member_rater("ann")
    import_history_file(rater, "Title,Year,Rating\nPast Lives,2023,3\n")
    assert api.post(API_URL, TYPED_FILM, format="json").status_code == 201
    tasks.match_pending_entries(Job.objects.get(task=task_names.MATCH_PENDING_ENTRIES).pk)
    assert get_ratings(rater) == [("Past Lives", 2023, 3)]


def test_disabled_sources_are_not_searched(api, heat_item, wikidata_server, imdb_index):
    for query in ("heat", "past lives"):
        assert search_sources(api, query) == {"results": [], "sources": [], "warning": ""}
    assert not wikidata_server.log


def test_member_chooses_a_wikidata_candidate(api, member_client, member, heat_item):
    enable_source("wikidata")
    [result] = search_sources(api, "heat")["results"]
    assert (result["year"], result["movie_id"]) == (1995, None)
    assert result["candidate"] in member_client.get(PAGE_URL, {"q": "heat"}).text
    member_client.post(PAGE_URL, {"candidate": result["candidate"], "title": "heat"} | OPINION)
    film = Film.objects.get(wikidata_id=heat_item, runtime=170)
    assert get_ratings(member.rater) == [("Heat", 1995, 4.5)]
    assert search_sources(api, "heat")["results"][0]["movie_id"] == film.pk


def test_imdb_link_alone_adds_the_film(api, imdb_index):
    enable_source("imdb")
    assert len(search_sources(api, "past lives 2023")["results"]) == 1
    api.post(API_URL, {"imdb_id": "https://www.imdb.com/title/tt13238346/?ref_=x"}, format="json")
    assert Film.objects.values_list("title", "votes", "listed_by").get() == (
        "Past Lives",
        150_000,
        [],
    )


def test_film_is_added_although_wikidata_times_out(api, member_client, heat_item, monkeypatch):
    enable_source("wikidata")
    [result] = search_sources(api, "heat")["results"]
    monkeypatch.setattr(film_creation, "TOTAL_TIMEOUT_SECONDS", 0)
    assert "Wikidata is not answering" in member_client.get(PAGE_URL, {"q": "past lives"}).text
    for body in (TYPED_FILM, {"candidate": result["candidate"]}):
        assert api.post(API_URL, body, format="json").status_code == 201
    assert Film.objects.get(title="Heat").imdb_id == "tt0113277"


def test_additions_and_searches_are_rate_limited(api, member_client, heat_item, monkeypatch):
    for module, name in ((film_addition, "ADDITION_LIMIT"), (candidates, "SEARCH_LIMIT")):
        monkeypatch.setattr(module, name, getattr(module, name)._replace(max_count=1))
    enable_source("wikidata")
    warnings = [search_sources(api, query)["warning"] for query in ("heat", "heat", "up")]
    assert list(map(bool, warnings)) == [False, False, True]
    assert api.post(API_URL, TYPED_FILM, format="json").status_code == 201
    response = api.post(API_URL, {"title": "Up", "year": 2009}, format="json")
    assert (response.status_code, int(response.headers["Retry-After"]) > 0) == (429, True)
    page = member_client.post(PAGE_URL, {"title": "Up", "year": 2009})
    assert (page.status_code, 'value="Up"' in page.text, Film.objects.count()) == (429, True, 1)


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"title": "Past Lives"},
        {"candidate": "not a token"},
        TYPED_FILM | {"year": 2999},
        TYPED_FILM | {"title": "Past\0Lives"},
        TYPED_FILM | {"imdb_id": "https://example.org/"},
        TYPED_FILM | {"rating": 4.2},
        TYPED_FILM | {"watched_on": "2999-01-01"},
    ],
)
def test_invalid_request_adds_nothing(api, body):
    assert api.post(API_URL, body, format="json").status_code == 400
    assert not Film.objects.exists()


def test_unknown_imdb_link_requires_a_title(member_client):
    page = member_client.post(PAGE_URL, {"imdb_id": "tt13238346"})
    assert "Give the title and year too" in page.text
    assert not Film.objects.exists()


def test_member_cannot_restore_a_hidden_or_deleted_film(member_client):
    create_film("Past Lives", year=2023, status=Film.Status.HIDDEN)
    assert "An admin has removed" in member_client.post(PAGE_URL, TYPED_FILM).text
    deletions.record_deletions(Film.objects.all())
    Film.objects.all().delete()
    assert "An admin has removed" in member_client.post(PAGE_URL, TYPED_FILM).text
    assert not Film.objects.exists()
