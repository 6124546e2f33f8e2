"""Apply the query parameters of a film list: filters, search text and sort order."""

from functools import cached_property
from typing import Any, NamedTuple

import django_filters
import numpy as np
from django.db.models import QuerySet
from django.utils.datastructures import MultiValueDict

from accounts.models import Rater
from catalog.films.browsing.facets import SCORE_OUT_OF_TEN, get_country_names
from catalog.films.browsing.filter_fields import (
    CheckboxFilter,
    FloatFilter,
    IntegerFilter,
    NameListFilter,
)
from catalog.films.browsing.sort_orders import (
    CATALOG_SORT_OPTIONS,
    CHART_SORT_KEYS,
    SortOptions,
    apply_sort_order,
)
from catalog.films.cache import cache_per_catalog_version
from catalog.films.search import MAX_QUERY_LENGTH, SearchResult, find_person_ids, search_films
from catalog.models import Credit, Film, Genre, Tag
from catalog.models.films import FilmQuerySet
from catalog.models.predicates import get_interacted_film_ids
from database.bulk import copy_query_to_arrays

MAX_LABEL_COUNT = 60  # genres or countries in one parameter
MAX_PERSON_COUNT = 5  # each name costs a search
_NO_ID = 0  # matches no row

type Names = tuple[str, ...]


class FilterResult(NamedTuple):
    films: FilmQuerySet  # filtered and totally ordered
    is_fuzzy: bool  # as in `SearchResult`
    modified_at_field: str | None  # pass it to `paginate_by_keyset`


class FilmFilter(django_filters.FilterSet):
    """Filter `queryset`, or all published films if it is None, by the parameters in `data`."""

    base_filters: dict[str, django_filters.Filter]

    genre = NameListFilter(
        method="filter_by_all_genres",
        max_count=MAX_LABEL_COUNT,
        help_text="Has all of these genres.",
    )
    any_genre = NameListFilter(
        method="filter_by_any_genre",
        max_count=MAX_LABEL_COUNT,
        help_text="Has at least one of these genres.",
    )
    exclude_genre = NameListFilter(
        method="exclude_genres", max_count=MAX_LABEL_COUNT, help_text="Has none of these genres."
    )
    country = NameListFilter(
        method="filter_by_any_country",
        max_count=MAX_LABEL_COUNT,
        help_text="Is from at least one of these countries.",
    )
    exclude_country = NameListFilter(
        method="exclude_countries",
        max_count=MAX_LABEL_COUNT,
        help_text="Is from none of these countries.",
    )
    tag = django_filters.CharFilter(
        method="filter_by_tag", max_length=100, help_text="The name of a tag."
    )
    decade = IntegerFilter(
        method="filter_by_decade",
        min_value=1800,
        max_value=2990,
        help_text="The first year of a decade.",
    )
    year_from = IntegerFilter(
        "year", "gte", min_value=1800, max_value=2999, help_text="The earliest year, inclusive."
    )
    year_to = IntegerFilter(
        "year", "lte", min_value=1800, max_value=2999, help_text="The latest year, inclusive."
    )
    min_score = FloatFilter(
        method="filter_by_min_score",
        min_value=0,
        max_value=10,
        help_text="The minimum `score`, out of 10. Without one, twice `rating_mean` counts.",
    )
    min_runtime = IntegerFilter(
        "runtime", "gte", min_value=1, max_value=9999, help_text="The minimum, in minutes."
    )
    runtime = IntegerFilter(
        lookup_expr="lte", min_value=1, max_value=9999, help_text="The maximum, in minutes."
    )
    language = django_filters.CharFilter(lookup_expr="iexact", max_length=100)
    person = NameListFilter(
        method="filter_by_people",
        max_count=MAX_PERSON_COUNT,
        help_text="Credits all of these people.",
    )
    director = NameListFilter(
        method="filter_by_people",
        max_count=MAX_PERSON_COUNT,
        help_text="Is directed by all of these people.",
    )
    kind = django_filters.ChoiceFilter(choices=Film.Kind.choices)
    unseen = CheckboxFilter(method="skip_filter", help_text="Not rated, seen or dismissed.")
    q = django_filters.CharFilter(
        method="skip_filter",
        max_length=MAX_QUERY_LENGTH,
        help_text="A title, a person or an IMDb id.",
    )
    sort = django_filters.ChoiceFilter(method="skip_filter", choices=CATALOG_SORT_OPTIONS.choices)

    def __init__(
        self,
        data: Any = None,
        queryset: FilmQuerySet | None = None,
        *,
        rater: Rater | None = None,
        sort_options: SortOptions = CATALOG_SORT_OPTIONS,
        **kwargs: Any,
    ) -> None:
        data = data or {}
        self.rater = rater
        self.sort_options = sort_options
        self._covers_catalog = queryset is None
        is_chart = data.get("sort") in CHART_SORT_KEYS and self._covers_catalog
        self._omits_series = is_chart and not (data.get("q") or data.get("kind"))
        # Copying a filter and building its form field costs more than applying it.
        self.base_filters = {
            name: base_filter
            for name, base_filter in self.base_filters.items()
            if _has_value(data, name) or name == "sort"
        }
        films = Film.objects.filter_published() if queryset is None else queryset
        super().__init__(data, films, **kwargs)
        self.form.fields["sort"].choices = sort_options.choices

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The valid parameters, cleaned."""
        self.form.is_valid()
        return self.form.cleaned_data

    @cached_property
    def result(self) -> FilterResult:
        search_text = self.parameters.get("q")
        sort_key = self.parameters.get("sort")
        films = self.queryset.all()
        if self._is_unseen_only:
            films = films.exclude_interacted(self.rater)
        if self._omits_series:
            films = films.filter(kind=Film.Kind.FILM)
        films = super().filter_queryset(films)

        search_result = search_films(films, search_text) if search_text else SearchResult(films)
        films = search_result.films
        if sort_key or not search_result.is_ranked:
            films = apply_sort_order(films, sort_key or self.sort_options.keys[0])
        return FilterResult(films, search_result.is_fuzzy, self.sort_options.modified_at_field)

    @cached_property
    def film_ids(self) -> np.ndarray:
        """The ids of all matching films, ascending."""
        if not self._covers_catalog or self.parameters.get("q"):
            return _fetch_film_ids(self.result.films)

        # Only the parameters that are the same for every member belong in the cache key.
        shared_parameters = [
            (name, value)
            for name, value in self.parameters.items()
            if name not in {"sort", "unseen"}
        ]
        if self._omits_series:
            shared_parameters.append(("kind", Film.Kind.FILM))
        film_ids = get_filtered_film_ids(*shared_parameters)
        if self._is_unseen_only:
            return film_ids[~np.isin(film_ids, get_interacted_film_ids(self.rater))]
        return film_ids

    @property
    def film_count(self) -> int:
        return len(self.film_ids) if self._covers_catalog else self.result.films.count()

    @property
    def is_fuzzy(self) -> bool:
        """`result.is_fuzzy`, without building the queryset when there is no search text."""
        return bool(self.parameters.get("q")) and self.result.is_fuzzy

    @property
    def _is_unseen_only(self) -> bool:
        is_recommending = self.parameters.get("sort") == "best" and not self.parameters.get("q")
        return is_recommending or bool(self.parameters.get("unseen"))

    def filter_queryset(self, queryset: FilmQuerySet) -> FilmQuerySet:
        """Make django-filter's `qs` equal to `result.films`."""
        return self.result.films

    def filter_by_all_genres(self, films: FilmQuerySet, _: str, names: Names) -> FilmQuerySet:
        for genre_id in _get_genre_ids(names):
            films = films.filter(genres=genre_id)
        return films

    def filter_by_any_genre(self, films: FilmQuerySet, _: str, names: Names) -> FilmQuerySet:
        return films.filter(pk__in=_select_genre_film_ids(names))

    def exclude_genres(self, films: FilmQuerySet, _: str, names: Names) -> FilmQuerySet:
        return films.exclude(pk__in=_select_genre_film_ids(names))

    def filter_by_any_country(self, films: FilmQuerySet, _: str, names: Names) -> FilmQuerySet:
        return films.filter(countries__overlap=_get_country_spellings(names))

    def exclude_countries(self, films: FilmQuerySet, _: str, names: Names) -> FilmQuerySet:
        return films.exclude(countries__overlap=_get_country_spellings(names))

    def filter_by_min_score(self, films: FilmQuerySet, _: str, min_score: float) -> FilmQuerySet:
        if not min_score:
            return films
        return films.alias(score_of_ten=SCORE_OUT_OF_TEN).filter(score_of_ten__gte=min_score)

    def filter_by_tag(self, films: FilmQuerySet, _: str, tag_name: str) -> FilmQuerySet:
        return films.filter(tags=_get_label_id(Tag, tag_name))

    def filter_by_decade(self, films: FilmQuerySet, _: str, first_year: int) -> FilmQuerySet:
        return films.filter(year__range=(first_year, first_year + 9))

    def filter_by_people(self, films: FilmQuerySet, parameter: str, names: Names) -> FilmQuerySet:
        roles = [Credit.Role.DIRECTOR] if parameter == "director" else Credit.Role.values
        for name in names:
            # With an empty IN list, compiling the query raises EmptyResultSet.
            person_ids = [_NO_ID, *find_person_ids(name)]
            credits = Credit.objects.filter(person__in=person_ids, role__in=roles)
            films = films.filter(pk__in=credits.values("film"))
        return films

    def skip_filter(self, films: FilmQuerySet, *_: Any) -> FilmQuerySet:
        """Return `films` unchanged, for the parameters that `result` applies itself."""
        return films


@cache_per_catalog_version(50)
def get_filtered_film_ids(*parameters: tuple[str, Any]) -> np.ndarray:
    """Return the ids of the published films that match `parameters`, ascending.

    Each of `parameters` is a (name, value) pair for `FilmFilter`.
    """
    return _fetch_film_ids(FilmFilter(dict(parameters)).result.films)


def _has_value(data: Any, name: str) -> bool:
    return any(data.getlist(name)) if isinstance(data, MultiValueDict) else bool(data.get(name))


def _get_genre_ids(names: Names) -> list[int]:
    return sorted({_get_label_id(Genre, name) for name in names})


def _select_genre_film_ids(names: Names) -> QuerySet[Any, Any]:
    return Film.genres.through.objects.filter(genre__in=_get_genre_ids(names)).values("film")


def _get_country_spellings(names: Names) -> list[str]:
    """Return `names`, and each stored country that differs from one of them only in case."""
    folded_names = {name.casefold() for name in names}
    return [*names, *(name for name in get_country_names() if name.casefold() in folded_names)]


def _fetch_film_ids(films: FilmQuerySet) -> np.ndarray:
    sql, sql_parameters = films.order_by().values("id").query.sql_with_params()
    return np.sort(copy_query_to_arrays(sql, sql_parameters, id=np.int64)["id"])


@cache_per_catalog_version(200)
def _get_label_id(model: type[Genre | Tag], name: str) -> int:
    """Look up `name` separately, because PostgreSQL plans far better with an id than a join."""
    return model.objects.filter(name__iexact=name).values_list("id", flat=True).first() or _NO_ID
