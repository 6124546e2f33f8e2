"""The data of the template `includes/film_picker.html`."""

from collections.abc import Sequence
from typing import NamedTuple

from django.http import HttpRequest

from catalog.films import cards
from catalog.films.search import MAX_QUERY_LENGTH, search_films
from catalog.models import Film

MAX_RESULTS = 12
_QUERY_PARAMETER = "film_query"


class FilmPicker(NamedTuple):
    query: str
    films: list[cards.FilmCard]
    other_parameters: list[tuple[str, str]]  # of the page's URL, which a search keeps
    max_query_length: int = MAX_QUERY_LENGTH


def build_film_picker(
    request: HttpRequest, default_query: str = "", suggested_ids: Sequence[int] = ()
) -> FilmPicker:
    """Search for the query of `request`. Without one, list `suggested_ids` and `default_query`."""
    parameters = request.GET.dict()
    film_ids = [] if _QUERY_PARAMETER in parameters else list(suggested_ids)
    query = str(parameters.pop(_QUERY_PARAMETER, default_query))
    query = query.replace("\0", "").strip()[:MAX_QUERY_LENGTH]
    if query:
        films = search_films(Film.objects.filter_published(), query).films
        film_ids += films.values_list("id", flat=True)[:MAX_RESULTS]
    return FilmPicker(
        query,
        cards.get_ordered_cards(dict.fromkeys(film_ids), None),
        [(name, str(value)) for name, value in parameters.items()],
    )
