"""Finds catalogue films by external id, or else by title and year."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from django.db.models import Q

from catalog import titles
from catalog.films.matching.fuzzy_titles import FuzzyTitleIndex
from catalog.films.matching.references import (
    CatalogFilm,
    FilmMatch,
    FilmReference,
    MatchTier,
    are_ids_conflicting,
)
from catalog.models import Film, MergedFilm

MAX_YEAR_DIFFERENCE = 3  # beyond this, a film with the same title counts as a remake
MAX_CANDIDATES = 8

type ExternalId = str | int  # an IMDb id or a TMDB id


class FilmMatcher:
    """An in-memory index of the films that satisfy `filters`, and the rules that search it.

    Hidden films are included, so that their references do not match another film with the same
    title. Candidates of one lookup are in descending order of popularity.
    """

    def __init__(self, *filters: Q) -> None:
        films = Film.objects.filter(*filters)
        rows = films.order_by("-popularity", "id").values_list(*CatalogFilm._fields)
        self.films = {row[0]: CatalogFilm(*row) for row in rows}
        self.merge_target_ids: set[int] = set()
        self._film_ids_by_former_id: dict[ExternalId, int] = {}
        merges = MergedFilm.objects.filter(film__in=films)
        for film_id, *former_ids in merges.values_list("film", "imdb_id", "tmdb_id"):
            self.merge_target_ids.add(film_id)
            self._film_ids_by_former_id |= dict.fromkeys(filter(None, former_ids), film_id)
        corrected_films = films.filter(former_imdb_id__gt="")
        self._film_ids_by_former_id |= dict(corrected_films.values_list("former_imdb_id", "id"))
        self._fuzzy_indexes: dict[tuple[int, bool], FuzzyTitleIndex | None] = {}
        self._matches: dict[FilmReference, FilmMatch] = {}

    def match_reference(self, reference: FilmReference) -> FilmMatch:
        """Return the candidates from the first rule that finds any for `reference`."""
        if reference not in self._matches:
            self._matches[reference] = self._compute_match(reference)
        return self._matches[reference]

    def find_by_external_id(self, external_id: ExternalId | None) -> list[CatalogFilm]:
        return self._films_by_external_id.get(external_id, []) if external_id else []

    def find_by_former_id(self, external_id: ExternalId | None) -> list[CatalogFilm]:
        """Return the film, if any, that had `external_id`, or absorbed a duplicate with it."""
        film_id = self._film_ids_by_former_id.get(external_id) if external_id else None
        return [self.films[film_id]] if film_id in self.films else []

    def find_by_titles(self, query_titles: Iterable[str]) -> list[CatalogFilm]:
        """Return the films of any year that have one of `query_titles`.

        Case, accents, punctuation, spaces and a leading article are ignored.
        """
        return _look_up_titles(self._films_by_title_key, query_titles)

    def find_by_title_prefix(self, prefix: str) -> list[CatalogFilm]:
        """Return the films whose title is `prefix` and a subtitle, or `prefix` and "2"."""
        if not prefix:
            return []
        subtitled_films = _look_up_titles(self._films_by_title_prefix, [prefix])
        return subtitled_films + self.find_by_titles([f"{prefix} 2"])

    def _compute_match(self, reference: FilmReference) -> FilmMatch:
        if films := self.find_by_external_id(reference.imdb_id):
            return FilmMatch(films, MatchTier.ID)
        tmdb_films = self.find_by_external_id(reference.tmdb_id)
        if len(films := _exclude_id_conflicts(tmdb_films, reference)) == 1:
            return FilmMatch(films, MatchTier.ID)
        if films := self.find_by_former_id(reference.imdb_id or reference.tmdb_id):
            return FilmMatch(films, MatchTier.FORMER_ID)

        query_titles = _list_title_variants(reference)
        if reference.year:
            candidates, tier = self._match_with_year(
                query_titles, reference.year, bool(reference.imdb_id)
            )
        else:
            candidates, tier = self._match_without_year(query_titles)
        if films := _exclude_id_conflicts(candidates, reference):
            return FilmMatch(films[:MAX_CANDIDATES], tier)
        # Ids go stale, so the same title and year under another id is still a weak candidate.
        is_same_title_and_year = reference.year and tier == MatchTier.TITLE
        return FilmMatch(candidates[:MAX_CANDIDATES] if is_same_title_and_year else tmdb_films)

    def _match_without_year(self, query_titles: list[str]) -> FilmMatch:
        if films := self.find_by_titles(query_titles):
            return FilmMatch(_prefer_exact_spelling(films, query_titles), MatchTier.TITLE)
        return FilmMatch(_look_up_titles(self._films_by_title_prefix, query_titles))

    def _match_with_year(self, query_titles: list[str], year: int, has_imdb_id: bool) -> FilmMatch:
        same_title_films = self.find_by_titles(query_titles)

        def filter_by_year(max_difference: int) -> list[CatalogFilm]:
            films = [
                film
                for film in same_title_films
                if film.year and abs(film.year - year) <= max_difference
            ]
            return _prefer_exact_spelling(films, query_titles)

        if films := filter_by_year(0):
            return FilmMatch(films, MatchTier.TITLE)
        # The year or the article may differ, but not both.
        if films := _filter_by_exact_spelling(filter_by_year(1), query_titles):
            return FilmMatch(films, MatchTier.NEAR_YEAR)
        if films := [film for film in same_title_films if not film.year]:
            return FilmMatch(films, MatchTier.NEAR_YEAR)
        same_year_index, *adjacent_indexes = (
            self._get_fuzzy_index(year + offset, has_imdb_id) for offset in (0, -1, 1)
        )
        if same_year_index and (film_ids := same_year_index.find_close_matches(query_titles)):
            return FilmMatch(self._get_films(film_ids), MatchTier.FUZZY_TITLE)
        weak_film_ids = [film.id for film in filter_by_year(MAX_YEAR_DIFFERENCE)]
        for index in filter(None, adjacent_indexes):
            weak_film_ids += index.find_close_matches(query_titles)
        if same_year_index:
            weak_film_ids += same_year_index.find_weak_matches(query_titles)
        return FilmMatch(self._get_films(weak_film_ids))

    @cached_property
    def _films_by_external_id(self) -> dict[ExternalId | None, list[CatalogFilm]]:
        return self._build_index(lambda film: filter(None, [film.imdb_id, film.tmdb_id]))

    @cached_property
    def _films_by_year(self) -> dict[int | None, list[CatalogFilm]]:
        return self._build_index(lambda film: [film.year])

    @cached_property
    def _films_by_title_key(self) -> dict[str, list[CatalogFilm]]:
        return self._build_index(lambda film: set(map(_build_title_key, film.all_titles)))

    @cached_property
    def _films_by_title_prefix(self) -> dict[str, list[CatalogFilm]]:
        """The films that have a subtitle, by the key of the part before the colon."""

        def build_prefix_keys(film: CatalogFilm) -> list[str]:
            prefix, colon, _ = film.title.partition(":")
            return [_build_title_key(prefix)] if colon else []

        return self._build_index(build_prefix_keys)

    def _build_index[Key](
        self, get_keys: Callable[[CatalogFilm], Iterable[Key]]
    ) -> dict[Key, list[CatalogFilm]]:
        index = defaultdict(list)
        for film in self.films.values():
            for key in get_keys(film):
                index[key].append(film)
        return index

    def _get_fuzzy_index(self, year: int, has_imdb_id: bool) -> FuzzyTitleIndex | None:
        """Return the index of the films of `year` that a reference may match, or None if empty.

        A reference that `has_imdb_id` has found no film by it, so it conflicts with every IMDb id.
        """
        if (year, has_imdb_id) not in self._fuzzy_indexes:
            films = self._films_by_year.get(year, [])
            films = [film for film in films if not (has_imdb_id and film.imdb_id)]
            self._fuzzy_indexes[year, has_imdb_id] = FuzzyTitleIndex(films) if films else None
        return self._fuzzy_indexes[year, has_imdb_id]

    def _get_films(self, film_ids: Iterable[int]) -> list[CatalogFilm]:
        """Return the films with `film_ids`, in that order and without repeats."""
        return [self.films[film_id] for film_id in dict.fromkeys(film_ids)]


def _list_title_variants(reference: FilmReference) -> list[str]:
    """Return the titles of `reference`, and those that its title combines.

    "Postman, The (Postino, Il)" also yields "The Postman" and "Il Postino".
    """
    variants = [title for title in (reference.title, reference.original_title) if title]
    if re.search(r"[,(]", reference.title):
        parsed_title = titles.parse_title(reference.title)
        variants += [parsed_title.main, *parsed_title.alternatives]
    return list(dict.fromkeys(variants))


def _build_title_key(title: str) -> str:
    # A title such as "$" has no letters, and is its own key.
    return titles.build_match_key(title).replace(" ", "") or title


def _look_up_titles(
    index: dict[str, list[CatalogFilm]], query_titles: Iterable[str]
) -> list[CatalogFilm]:
    films_by_id = {
        film.id: film for title in query_titles for film in index.get(_build_title_key(title), [])
    }
    return list(films_by_id.values())


def _prefer_exact_spelling(films: list[CatalogFilm], query_titles: list[str]) -> list[CatalogFilm]:
    """Narrow `films` to those spelled as in `query_titles`, if any: "Heat", not "The Heat"."""
    if len(films) < 2:
        return films
    return _filter_by_exact_spelling(films, query_titles) or films


def _filter_by_exact_spelling(
    films: list[CatalogFilm], query_titles: list[str]
) -> list[CatalogFilm]:
    spellings = set(map(titles.normalize_text, query_titles))
    return [film for film in films if spellings & set(map(titles.normalize_text, film.all_titles))]


def _exclude_id_conflicts(films: list[CatalogFilm], reference: FilmReference) -> list[CatalogFilm]:
    return [
        film
        for film in films
        if not are_ids_conflicting(film.imdb_id, reference.imdb_id)
        and not are_ids_conflicting(film.tmdb_id, reference.tmdb_id)
    ]
