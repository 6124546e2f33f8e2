"""Paginates a list of films as annotated cards, ordered by the database or by the model."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from django.db.models.expressions import RawSQL

from catalog.films.browsing.filters import FilmFilter
from catalog.films.browsing.sort_orders import apply_sort_order
from catalog.films.cards import FilmCard
from catalog.models import Film
from catalog.models.films import FilmQuerySet
from catalog.pagination import CursorPage, paginate_by_keyset, paginate_ranking
from recommender.engine.data.array_operations import select_top_k
from recommender.serving.card_annotations import get_annotated_cards, get_cards_with_reasons
from recommender.serving.context import RecommendationContext

MODEL_SORT_KEYS = {"best", "predicted"}
DEMOTION_PENALTY = 1e3  # sorts a film after all films without it
UNKNOWN_FILM_SCORE = -1e6  # a film that is newer than the model sorts last


def get_filtered_card_page(
    context: RecommendationContext, film_filter: FilmFilter, cursor: str | None, size: int
) -> CursorPage[FilmCard]:
    """Return the page after `cursor` of the films that match the validated `film_filter`."""
    sort_key = film_filter.parameters["sort"]
    if sort_key not in MODEL_SORT_KEYS or not context.has_model:
        result = film_filter.result
        # A search for a title needs no personal reason, which would score the whole catalog.
        is_search = bool(film_filter.parameters.get("q"))
        return get_card_page(
            context, result.films, cursor, size, result.modified_at_field, is_search=is_search
        )
    return get_sorted_card_page(context, film_filter.film_ids, sort_key, cursor, size)


def get_sorted_card_page(
    context: RecommendationContext,
    film_ids: np.ndarray,
    sort_key: str,
    cursor: str | None,
    size: int,
) -> CursorPage[FilmCard]:
    """Return the page after `cursor` of `film_ids`, in the catalog's sort order `sort_key`."""
    if sort_key not in MODEL_SORT_KEYS or not context.has_model:
        # One array parameter, because the ORM is slow to compile a long list.
        id_rows = RawSQL("SELECT unnest(%s::bigint[])", [film_ids.tolist()])
        films = apply_sort_order(Film.objects.filter(pk__in=id_rows), sort_key)
        return get_card_page(context, films, cursor, size)
    rank_films = partial(_rank_films, context, film_ids, sort_key)
    page = paginate_ranking(rank_films, cursor, size)
    return CursorPage(get_annotated_cards(context, page.items), page.next_cursor, page.is_truncated)


def get_card_page(
    context: RecommendationContext,
    films: FilmQuerySet,
    cursor: str | None,
    size: int,
    modified_at_field: str | None = None,
    *,
    is_search: bool = False,
) -> CursorPage[FilmCard]:
    """Return the page of `films` after `cursor`. The ordering of `films` must include `id`.

    See `paginate_by_keyset` for `modified_at_field`. With `is_search`, no reason is personalized.
    """
    sort_fields = [str(key).lstrip("-") for key in films.query.order_by]
    rows = films.values_list(*sort_fields, named=True)
    page = paginate_by_keyset(rows, cursor, size, modified_at_field)
    film_ids = [row.id for row in page.items]
    if is_search:
        cards = get_cards_with_reasons(context, dict.fromkeys(film_ids))
    else:
        cards = get_annotated_cards(context, film_ids)
    return CursorPage(cards, page.next_cursor)


def _rank_films(
    context: RecommendationContext,
    film_ids: np.ndarray,
    sort_key: str,
    shown_ids: Sequence[int],
    count: int,
) -> list[int]:
    """Return the top `count` of `film_ids` under `sort_key`, omitting `shown_ids`."""
    indexes = context.model.films.get_indexes(film_ids)
    if sort_key == "best":
        unreleased_mask = context.model.films.build_unreleased_mask(context.now.timestamp())
        is_demoted = (context.blocked_mask | unreleased_mask)[indexes]
        scores = context.blend.scores[indexes]
    else:
        predictor = context.model.rating_predictor
        is_demoted = ~predictor.has_evidence[indexes]
        scores = predictor.predict(context.library_query.history, indexes)
    scores = np.where(indexes >= 0, scores - DEMOTION_PENALTY * is_demoted, UNKNOWN_FILM_SCORE)
    return film_ids[select_top_k(scores, ~np.isin(film_ids, shown_ids), count)].tolist()
