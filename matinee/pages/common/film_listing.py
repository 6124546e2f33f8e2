"""Template context for the pages that list films, with filters and pagination."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from catalog.films.browsing.facets import get_facets
from catalog.films.browsing.filters import FilmFilter
from catalog.films.browsing.sort_orders import CATALOG_SORT_OPTIONS, SortOptions
from catalog.models.films import FilmQuerySet
from catalog.pagination import CursorPage, paginate_by_keyset
from matinee.http.lookups import get_optional_rater
from matinee.pages.common.filter_chips import (
    build_constraint_chips,
    build_filter_chips,
    build_unfiltered_url,
)
from recommender.serving.card_pages import get_filtered_card_page
from recommender.serving.context import RecommendationContext
from recommender.serving.search.result_pages import get_search_page
from recommender.serving.search.text_query import TextQuery

PAGE_SIZE = 42  # fills a grid of 2, 3, 6 or 7 columns


def build_film_list_context(
    request: HttpRequest,
    films: FilmQuerySet | None = None,
    sort_options: SortOptions = CATALOG_SORT_OPTIONS,
) -> dict[str, Any]:
    """Return the context for the templates in includes/listing/.

    The query parameters of `request` are applied to `films`, or to all published films if it is
    None, in which case `q` may also be a description. If they are invalid, the context has
    `filter_errors` and no `page`.
    """
    rater = get_optional_rater(request)
    film_filter = FilmFilter(request.GET, films, rater=rater, sort_options=sort_options)
    context: dict[str, Any] = {
        "filter_errors": film_filter.errors,
        "filter_values": film_filter.parameters,
        "filter_chips": build_filter_chips(request, film_filter.parameters),
        "clear_url": build_unfiltered_url(request),
        "sort_choices": sort_options.choices,
        "facets": get_facets(),
    }
    if not film_filter.is_valid():
        return context

    cursor = request.GET.get("cursor")
    if films is None and (text := film_filter.parameters.get("q")):
        query = TextQuery(text)
        parameters = request.GET.copy()
        del parameters["q"]
        result = get_search_page(RecommendationContext(rater), query, parameters, cursor, PAGE_SIZE)
        chips = build_constraint_chips(request, "q", query.parsed) + context["filter_chips"]
        has_constraints = bool(query.parsed.constraints)
        return context | {
            **result._asdict(),
            "query": query,
            "filter_chips": chips,
            "clear_url": None if has_constraints else context["clear_url"],
        }

    page = get_filtered_card_page(RecommendationContext(rater), film_filter, cursor, PAGE_SIZE)
    is_only_page = not cursor and not page.next_cursor
    return context | {
        "page": page,
        "is_fuzzy": film_filter.is_fuzzy,
        "film_count": len(page.items) if is_only_page else film_filter.film_count,
    }


def paginate_queryset(request: HttpRequest, rows: QuerySet[Any]) -> CursorPage[Any]:
    """Return the page of `rows` that the `cursor` parameter of `request` selects."""
    return paginate_by_keyset(rows, request.GET.get("cursor"), PAGE_SIZE)
