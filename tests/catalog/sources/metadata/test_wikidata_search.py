import pytest
from django.contrib.admin.models import LogEntry
from django.core.exceptions import ValidationError

from catalog import task_names, tasks
from catalog.films.writing import deletions
from catalog.models import Film, SourceState
from catalog.sources.wikidata import film_creation
from jobs.models import Job
from tests.catalog.sources.metadata.mocks import BOOK_CLASS, build_rate_limit_response
from tests.support.datasets import create_film
from tests.support.histories import import_history_file

SEARCH_URL = "/admin/catalog/film/wikidata/"


def search_candidates(client, query):
    """Return the Wikidata item id and the existing film of each result for `query`."""
    candidates = client.get(SEARCH_URL, {"q": query}).context["candidates"]
    return [(result.item_id, existing_film) for result, existing_film in candidates]


def test_admin_chooses_among_films_with_the_same_title(admin_client, wikidata, heat_item):
    older_item = wikidata.add_film("Heat", 1986, "tt0093164")
    wikidata.add_film("Heat", instance_of=BOOK_CLASS)
    assert search_candidates(admin_client, "heat") == [(heat_item, None), (older_item, None)]
    assert not Film.objects.exists()
    for _ in range(2):
        page = admin_client.post(SEARCH_URL, {"item": heat_item}, follow=True)
    added_film = Film.objects.get()
    assert "Heat (1995) was in the catalogue already" in page.text
    assert (added_film.runtime, str(added_film.people["director"][0])) == (170, "Michael Mann")
    assert LogEntry.objects.get().get_edited_object() == added_film
    assert search_candidates(admin_client, "heat") == [(heat_item, added_film), (older_item, None)]


@pytest.mark.parametrize("query", ["TT0113277", "https://www.imdb.com/title/tt0113277/?ref_=x"])
def test_search_accepts_an_imdb_id_or_url(admin_client, heat_item, query):
    assert search_candidates(admin_client, query) == [(heat_item, None)]


def test_existing_film_without_ids_is_recognized(admin_client, heat_item):
    film = create_film("Heat", year=1995)
    assert search_candidates(admin_client, "heat 1995") == [(heat_item, film)]


def test_added_film_gets_its_pending_ratings_and_queues_its_poster(admin_client, member, heat_item):
    import_history_file(member.rater, "Title,Year,Rating\nHeat,1995,4\n")
    SourceState.objects.create(name="tmdb", is_enabled=True)
    admin_client.post(SEARCH_URL, {"item": heat_item})
    tasks.match_pending_entries(Job.objects.get(task=task_names.MATCH_PENDING_ENTRIES).pk)
    assert member.rater.rating_set.get().film.title == "Heat"
    assert Job.objects.get(task=task_names.UPDATE_SOURCE).arguments == ["tmdb"]


def test_only_an_admin_restores_a_deleted_film(admin_client, heat_item):
    film_creation.get_or_create_film(heat_item)
    deletions.record_deletions(Film.objects.all())
    Film.objects.all().delete()
    with pytest.raises(ValidationError, match="An admin has removed"):
        film_creation.get_or_create_film(heat_item)
    admin_client.post(SEARCH_URL, {"item": heat_item})
    assert Film.objects.get().wikidata_id == heat_item


def test_item_of_another_class_is_not_added(admin_client, wikidata):
    item_id = wikidata.add_film("Heat", instance_of=BOOK_CLASS)
    assert "has no film" in admin_client.post(SEARCH_URL, {"item": item_id}).text
    assert not Film.objects.exists()


def test_search_has_a_total_timeout(admin_client, wikidata, monkeypatch):
    monkeypatch.setattr(film_creation, "TOTAL_TIMEOUT_SECONDS", 0)
    assert "did not answer in time" in admin_client.get(SEARCH_URL, {"q": "heat"}).text


def test_wikidata_text_is_escaped(admin_client, wikidata):
    markup = "<img src=x> heat"
    item_id = wikidata.add_film(markup, 2000, P57=[wikidata.add_entity(markup)])
    wikidata.load_turtle(f'wd:{item_id} schema:description "{markup}"@en .')
    pages = [admin_client.get(SEARCH_URL, {"q": 'Heat" -(src)*'})]
    pages.append(admin_client.post(SEARCH_URL, {"item": item_id}, follow=True))
    for page in pages:
        assert "<img src=x" not in page.text
        assert "&lt;img src=x" in page.text
    assert wikidata.requests[0].args["srsearch"].startswith("heat src haswbstatement:")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"q": "no such thing"}, "no such film"),
        ({"q": "?!"}, "no such film"),
        ({"q": "\0"}, "Null characters"),
        ({"item": "Q1 } #"}, "looks like Q83495"),
        ({"item": "Q404"}, "no film Q404"),
    ],
)
def test_failed_search_shows_a_message(admin_client, wikidata, params, message):
    send_request = admin_client.post if "item" in params else admin_client.get
    assert message in send_request(SEARCH_URL, params).text


def test_page_does_not_wait_for_a_rate_limit(admin_client, wikidata):
    wikidata.queued_responses = [build_rate_limit_response("120")]
    assert "Try again in 120 s" in admin_client.get(SEARCH_URL, {"q": "heat"}).text


@pytest.mark.parametrize("role", ["editor", "member", "visitor"])
def test_only_editors_have_access(member, client, wikidata, heat_item, role):
    is_allowed = role == "editor"
    member.is_staff = is_allowed
    member.save()
    if role != "visitor":
        client.force_login(member)
    page = client.get(SEARCH_URL, {"q": "heat"})
    assert page.status_code == (200 if is_allowed else 302)
    assert "owner@films.example" not in page.text
    assert client.post(SEARCH_URL, {"item": heat_item}).status_code == 302
    assert {Film.objects.exists(), bool(wikidata.requests)} == {is_allowed}
