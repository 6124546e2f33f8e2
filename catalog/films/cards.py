"""Film cards: the fields that a film list shows, with the film's state in the viewer's library."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.core.files.storage import default_storage

from accounts.models import Rater
from catalog.films.attribution import HAS_IMDB_DATA_SQL, IMDB_ACKNOWLEDGEMENT
from catalog.films.cache import cache_per_catalog_version
from catalog.models.predicates import WATCHED_SHELVES
from database.prepared import PreparedQuery

MAX_CACHED_FILMS = 30_000
LEADING_CAST_SIZE = 5

type FilmRow = tuple[Any, ...]

_CREDIT_NAMES_SQL = """
    SELECT name FROM catalog_credit AS credit
    JOIN catalog_person AS person ON person.id = person_id
    WHERE film_id = film.id AND role = '{role}' ORDER BY billing, credit.id
"""
# The columns are in the order of the fields of `FilmCard`.
_FILM_ROWS_QUERY = PreparedQuery(f"""
    SELECT id, title, year, nullif(imdb_id, ''), poster, rating_count, rating_mean, runtime,
        kind, votes, score, field_sources ->> 'score', {HAS_IMDB_DATA_SQL},
        ARRAY(
            SELECT name FROM catalog_film_genres JOIN catalog_genre AS genre ON genre.id = genre_id
            WHERE film_id = film.id ORDER BY name
        ),
        ARRAY({_CREDIT_NAMES_SQL.format(role="director")}),
        ARRAY({_CREDIT_NAMES_SQL.format(role="writer")}),
        ARRAY({_CREDIT_NAMES_SQL.format(role="cast")} LIMIT {LEADING_CAST_SIZE}),
        countries
    FROM catalog_film AS film WHERE id = ANY($1::bigint[]) AND status = 'published'
""")
_SHELF_ROWS_QUERY = PreparedQuery("""
    SELECT film_id, shelf, stars FROM (
        SELECT rater_id, film_id, 'ratings' AS shelf, stars FROM catalog_rating
        UNION ALL SELECT rater_id, film_id, 'seen', NULL FROM catalog_viewing
        UNION ALL SELECT rater_id, film_id, 'watchlist', NULL FROM catalog_watchlistentry
        UNION ALL SELECT rater_id, film_id, 'dismissed', NULL FROM catalog_dismissal
    ) AS shelf_row WHERE rater_id = $1 AND film_id = ANY($2::bigint[])
""")


@dataclass(slots=True)
class FilmCard:
    id: int
    title: str
    year: int | None
    imdb_id: str | None
    poster: str
    rating_count: int
    rating_mean: float | None
    runtime: int | None
    kind: str
    votes: int | None
    score: float | None
    score_source: str | None
    has_imdb_data: bool
    genres: tuple[str, ...]
    directors: tuple[str, ...]
    writers: tuple[str, ...]
    leading_cast: tuple[str, ...]
    countries: tuple[str, ...]
    # From the viewer's library.
    my_rating: float | None = None
    is_seen: bool = False
    is_on_watchlist: bool = False
    is_dismissed: bool = False
    # Set by the recommender.
    reason: str = ""
    reason_movie_id: int | None = None  # the film that `reason` names
    predicted_rating: float | None = None

    @property
    def shelves(self) -> tuple[str, ...]:
        """The shelves whose buttons the card shows as pressed."""
        shelves = []
        if self.is_seen:
            shelves.append("seen")
        if self.is_on_watchlist:
            shelves.append("watchlist")
        if self.is_dismissed:
            shelves.append("dismissed")
        return tuple(shelves)

    @property
    def attribution(self) -> str | None:
        return IMDB_ACKNOWLEDGEMENT if self.has_imdb_data else None

    @property
    def poster_url(self) -> str | None:
        return _get_poster_url(self.poster) if self.poster else None


def get_cards_by_id(film_ids: Iterable[int], rater: Rater | None) -> dict[int, FilmCard]:
    """Return a new card for each published film in `film_ids`, as `rater` sees it."""
    rows = _get_film_rows(list(film_ids))
    cards = {film_id: FilmCard(*row) for film_id, row in rows.items()}
    set_library_state(cards, rater)
    return cards


def get_ordered_cards(film_ids: Iterable[int], rater: Rater | None) -> list[FilmCard]:
    """Return cards in the order of `film_ids`, omitting unpublished films."""
    ordered_ids = list(film_ids)
    cards = get_cards_by_id(ordered_ids, rater)
    return [cards[film_id] for film_id in ordered_ids if film_id in cards]


def attach_cards(entries: list[Any], rater: Rater | None) -> list[Any]:
    """Set `card` on each of `entries` from its `film_id`. Return those whose film is published."""
    cards = get_cards_by_id((entry.film_id for entry in entries), rater)
    for entry in entries:
        entry.card = cards.get(entry.film_id)
    return [entry for entry in entries if entry.card]


def _get_film_rows(film_ids: list[int]) -> dict[int, FilmRow]:
    """Return the rows of the published films in `film_ids`, fetching those that are not cached."""
    row_cache = _get_row_cache()
    rows = {film_id: row for film_id in film_ids if (row := row_cache.get(film_id))}
    missing_ids = [film_id for film_id in film_ids if film_id not in rows]
    if not missing_ids:
        return rows

    for row in _FILM_ROWS_QUERY(missing_ids):
        # Interned, because many films share each name.
        rows[row[0]] = tuple(
            tuple(map(sys.intern, value)) if isinstance(value, list) else value for value in row
        )
    if len(row_cache) > MAX_CACHED_FILMS:
        row_cache.clear()
    row_cache.update(rows)
    return rows


@cache_per_catalog_version()
def _get_row_cache() -> dict[int, FilmRow]:
    """Return the shared, initially empty cache for the current catalog version."""
    return {}


def set_library_state(cards: dict[int, FilmCard], rater: Rater | None) -> None:
    """Set the fields of `cards` that come from the library of `rater`."""
    if not (rater and cards):
        return
    for film_id, shelf, stars in _SHELF_ROWS_QUERY(rater.pk, list(cards)):
        card = cards[film_id]
        if shelf in WATCHED_SHELVES:
            card.is_seen = True
        match shelf:
            case "ratings":
                card.my_rating = stars
            case "watchlist":
                card.is_on_watchlist = True
            case "dismissed":
                card.is_dismissed = True


@lru_cache(MAX_CACHED_FILMS)
def _get_poster_url(file_name: str) -> str:
    return default_storage.url(file_name)
