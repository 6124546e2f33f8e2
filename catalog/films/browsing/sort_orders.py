"""The values of the `sort` parameter, and which of them each kind of film list offers."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import F
from django.db.models.functions import Coalesce

from catalog.models.films import FilmQuerySet


class SortOrder(NamedTuple):
    label: str
    ordering: tuple[str, ...]  # these strings are part of the salt of page cursors


@dataclass(frozen=True)
class SortOptions:
    """The sort orders that a film list offers."""

    keys: tuple[str, ...]  # keys of SORT_ORDERS; the first is the default
    # The annotation that records when a row's sort values last changed, if the list has one.
    modified_at_field: str | None = None

    @property
    def choices(self) -> list[tuple[str, str]]:
        return [(key, SORT_ORDERS[key].label) for key in self.keys]


SORT_ORDERS = {
    "popular": SortOrder("Most popular", ("-popularity",)),
    "rating": SortOrder("Top rated", ("-quality",)),
    "newest": SortOrder("Newest", ("-year_or_zero", "-popularity")),
    "oldest": SortOrder("Oldest", ("year_or_last",)),
    "title": SortOrder("A to Z", ("sort_key",)),
    # The recommender ranks these two. The orderings are fallbacks until a model is trained.
    "best": SortOrder("Best for me", ("-quality",)),
    "predicted": SortOrder("Predicted stars", ("-quality",)),
    # These two need the annotations of `get_shelf_films`.
    "added": SortOrder("Latest first", ("-added_at_shelf",)),
    "stars": SortOrder("Stars given", ("-stars", "-added_at_shelf")),
}
COMMON_SORT_KEYS = ("popular", "rating", "newest", "oldest", "title")
CHART_SORT_KEYS = ("rating", "best")  # these offer films, so they omit series
CATALOG_SORT_OPTIONS = SortOptions((*COMMON_SORT_KEYS, "best"))
SHELF_SORT_OPTIONS = {
    "ratings": SortOptions(("added", "stars", *COMMON_SORT_KEYS), modified_at_field="changed_at"),
    "watchlist": SortOptions(("added", "predicted", *COMMON_SORT_KEYS)),
    "seen": SortOptions(("added", *COMMON_SORT_KEYS)),
    "dismissed": SortOptions(("added", *COMMON_SORT_KEYS)),
    "ignored": SortOptions(("added", *COMMON_SORT_KEYS)),
}

# Keyset pagination cannot compare nulls. Films without a year sort last in both directions.
_NON_NULL_YEARS = {
    "year_or_zero": Coalesce(F("year"), 0),
    "year_or_last": Coalesce(F("year"), 9999),
}


def apply_sort_order(films: FilmQuerySet, sort_key: str) -> FilmQuerySet:
    """Order `films` by `SORT_ORDERS[sort_key]`, breaking ties by id."""
    ordering = SORT_ORDERS[sort_key].ordering
    field_names = {key.removeprefix("-") for key in ordering}
    annotations = {name: year for name, year in _NON_NULL_YEARS.items() if name in field_names}
    return films.annotate(**annotations).order_by(*ordering, "id")
