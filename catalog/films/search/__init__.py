"""Search films and people, tolerating accents, punctuation and typos."""

from catalog.films.search.films import (
    MAX_QUERY_LENGTH,
    SearchResult,
    find_film_by_title,
    is_title_or_person,
    search_films,
)
from catalog.films.search.people import find_person_ids, search_people

__all__ = [
    "MAX_QUERY_LENGTH",
    "SearchResult",
    "find_film_by_title",
    "find_person_ids",
    "is_title_or_person",
    "search_films",
    "search_people",
]
