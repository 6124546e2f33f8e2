"""Interprets search text as a title or name, or as a description. This is the same for everyone."""

from functools import cached_property

import numpy as np

from catalog.films.browsing.filters import FilmFilter
from catalog.films.cache import cache_per_catalog_version
from catalog.films.queries.parser import parse_query
from catalog.films.queries.results import ParsedQuery
from catalog.films.search import find_film_by_title, is_title_or_person, search_films
from catalog.models import Film
from catalog.pagination import MAX_RANKING_DEPTH
from catalog.titles import build_match_key
from recommender.serving.search.moods import Mood, extract_moods

WELL_KNOWN_FILM_COUNT = 3000
MAX_LEADING_TITLE_MATCHES = 3  # for a text that may be a description as well as part of a title
MIN_WISH_WEIGHT = 0.5
MIN_CERTAIN_WISH_WEIGHT = 0.9
MAX_TEXT_LENGTH = 500


class TextQuery:
    """The interpretation of `text`.

    A text that is a title is not parsed, so that "American Psycho" has no country constraint.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        result = search_films(Film.objects.filter_published(), text)
        rows = list(result.films.values_list("id", "popularity")[:MAX_RANKING_DEPTH])
        self.title_match_ids = np.array([film_id for film_id, _ in rows], np.int64)
        self.is_fuzzy = result.is_fuzzy
        popularities = np.array([popularity for _, popularity in rows])
        is_well_known = popularities >= _get_well_known_popularity()
        is_name = bool(rows) and is_title_or_person(text)
        titled_film = find_film_by_title(text) if is_name else None
        if is_name and _is_mood_and_not_title(text, titled_film):
            is_name, titled_film = False, None
        # Whether `text` denotes a person or a well-known film, and so describes nothing.
        self.is_lookup = is_name and (bool(is_well_known[0]) or titled_film is None)
        self.parsed = ParsedQuery(text) if self.is_lookup else parse_query(text)

        # An obscure film whose title consists of constraints, such as "Western".
        self.namesake = None
        if self.parsed.constraints and not self.parsed.remaining_text:
            self.namesake, is_name = titled_film, False
        elif self.parsed.constraints or self.parsed.reference_films:
            is_partial_title = not self.is_fuzzy and is_well_known[:1].any()  # "the french conn"
            if is_name or is_partial_title:
                self.parsed = ParsedQuery(text)

        # In a plot, "a strange man" states no mood.
        self.description = self.parsed.remaining_text
        self.moods: dict[str, Mood] = {}
        if self.is_wish:
            self.moods, self.description = extract_moods(self.description)

        # The title matches that precede the results by description.
        is_leading = np.full(len(rows), self.is_lookup)
        if not (self.is_lookup or self.is_fuzzy or self.is_certain_wish):
            is_leading[np.flatnonzero(is_well_known)[:MAX_LEADING_TITLE_MATCHES]] = True
        is_leading[:MAX_LEADING_TITLE_MATCHES] |= is_name
        self.leading_ids = self.title_match_ids[is_leading]

    @property
    def is_wish(self) -> bool:
        """Whether any matching film will do, as opposed to one particular film."""
        return self.parsed.wish_weight >= MIN_WISH_WEIGHT

    @property
    def is_certain_wish(self) -> bool:
        """False for a topic such as "dream heist", which may also denote one particular film."""
        return self.parsed.wish_weight >= MIN_CERTAIN_WISH_WEIGHT

    @cached_property
    def allowed_ids(self) -> np.ndarray:
        """The ids of the published films that meet the constraints, except the reference films."""
        film_ids = FilmFilter(self.parsed.filter_parameters).film_ids
        reference_ids = [film.pk for film in self.parsed.reference_films]
        return film_ids[~np.isin(film_ids, reference_ids)] if reference_ids else film_ids


def _is_mood_and_not_title(text: str, film: Film | None) -> bool:
    """Return whether `text` is a mood, and not the title of `film`: "sad" only resembles "Saw"."""
    moods, other_text = extract_moods(text)
    is_title = film is not None and build_match_key(text) == build_match_key(film.title)
    return bool(moods) and not other_text and not is_title


@cache_per_catalog_version()
def _get_well_known_popularity() -> float:
    """Return the lowest popularity among the `WELL_KNOWN_FILM_COUNT` most popular films."""
    popularities = Film.objects.filter_published().order_by("-popularity")
    rows = popularities.values_list("popularity", flat=True)[WELL_KNOWN_FILM_COUNT - 1 :]
    return next(iter(rows[:1]), 0)
