from django.db import transaction
from hypothesis import HealthCheck, given, settings

from catalog.films import search
from catalog.models import Film
from catalog.models.films import MAX_TITLE_LENGTH
from tests.support import histories
from tests.support.strategies import edge_case_texts

database_settings = settings(
    max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
storable_titles = edge_case_texts.map(
    lambda text: " ".join(text.replace("\0", "").split())[:MAX_TITLE_LENGTH].strip()
)


@database_settings
@given(title=storable_titles.filter(lambda title: title and "tt0" not in title))  # not an IMDb id
def test_film_is_found_by_its_own_title(db, title):
    with transaction.atomic():
        histories.create_sample_films()
        film = Film.objects.create(title=title)
        assert film in search.search_films(Film.objects.all(), title).films
        transaction.set_rollback(True)


@database_settings
@given(text=edge_case_texts)
def test_any_query_is_handled_and_returns_no_hidden_film(client, db, text):
    Film.objects.get_or_create(title="Heat", status=Film.Status.HIDDEN)
    for path in ("/films/", "/films/suggestions/", "/api/v1/people/"):
        assert client.get(path, {"q": text}).status_code in {200, 400}
    assert client.get("/api/v1/movies/", {"q": text}).json().get("results", []) == []
