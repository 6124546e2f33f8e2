"""The input and result types of the film matcher."""

from enum import IntEnum
from typing import NamedTuple

from catalog import titles
from catalog.models.imports import MAX_MATCH_KEY_LENGTH


class FilmReference(NamedTuple):
    """A film as a file or an external service identifies it."""

    title: str
    year: int | None = None
    imdb_id: str = ""
    tmdb_id: int | None = None
    original_title: str = ""

    @property
    def key(self) -> str:
        """Equal for references that identify a film in the same way. History entries store it."""
        if self.imdb_id:
            return self.imdb_id
        if self.tmdb_id:
            return f"tmdb:{self.tmdb_id}"
        title = titles.normalize_text(self.title) or self.title
        return f"{self.year or ''}:{title}"[:MAX_MATCH_KEY_LENGTH]


class CatalogFilm(NamedTuple):
    """The columns of `Film` that matching needs."""

    id: int
    title: str
    other_titles: list[str]
    year: int | None
    imdb_id: str
    tmdb_id: int | None

    def __str__(self) -> str:
        return titles.format_title_with_year(self.title, self.year)

    @property
    def all_titles(self) -> list[str]:
        return [self.title, *self.other_titles]


class MatchTier(IntEnum):
    """The rule that found a match. A lower value is stronger evidence."""

    ID = 0
    TITLE = 1
    FORMER_ID = 2  # the id of a duplicate that was merged into the film
    NEAR_YEAR = 3
    FUZZY_TITLE = 4
    WEAK = 5  # the candidates are only suggestions, which a person must confirm


class FilmMatch(NamedTuple):
    candidates: list[CatalogFilm]
    tier: MatchTier = MatchTier.WEAK

    @property
    def film(self) -> CatalogFilm | None:
        """The only candidate, or None if the match is ambiguous or weak."""
        is_certain = len(self.candidates) == 1 and self.tier < MatchTier.WEAK
        return self.candidates[0] if is_certain else None


def are_ids_conflicting(first_id: str | int | None, second_id: str | int | None) -> bool:
    """Return whether `first_id` and `second_id` are both set, and differ."""
    return bool(first_id and second_id and first_id != second_id)
