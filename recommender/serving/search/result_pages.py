"""Paginates the results of a search text as cards that say what matched."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from django.utils.datastructures import MultiValueDict

from catalog.films.browsing.filters import FilmFilter
from catalog.films.cards import FilmCard, get_ordered_cards
from catalog.pagination import CursorPage, paginate_ranking
from recommender.serving.card_annotations import get_cards_with_reasons
from recommender.serving.card_pages import get_sorted_card_page
from recommender.serving.context import RecommendationContext
from recommender.serving.search.film_search import FilmSearch
from recommender.serving.search.match_text import set_match_reasons
from recommender.serving.search.text_query import TextQuery


class SearchPage(NamedTuple):
    page: CursorPage[FilmCard]
    film_count: int
    is_fuzzy: bool


def get_top_cards(search: FilmSearch, count: int) -> list[FilmCard]:
    """Return up to `count` results of `search` as suggestions. Title matches have no reason."""
    if search.query.is_lookup:
        return get_ordered_cards(search.leading_ids[:count].tolist(), None)
    # The text may be an unfinished title, whatever else it means.
    title_ids = [] if search.query.is_fuzzy else search.title_match_ids[: count // 2].tolist()
    film_ids = list(dict.fromkeys(title_ids + search.get_top_ids(count)))
    cards = get_ordered_cards(film_ids[:count], None)
    if described_cards := [card for card in cards if card.id not in search.title_match_ids]:
        set_match_reasons(search, described_cards)
    return cards


def get_search_page(
    context: RecommendationContext,
    query: TextQuery,
    parameters: MultiValueDict[str, str],
    cursor: str | None,
    size: int,
) -> SearchPage:
    """Return the page after `cursor` of the results of `query`.

    `parameters` are valid data for a `FilmFilter`, which narrow and sort the results.
    """
    parameters = parameters.copy()
    sort_key = parameters.get("sort")
    parameters.pop("sort", None)  # some sort orders also filter the catalog, but not a search
    search = FilmSearch(context, query, FilmFilter(parameters, rater=context.rater).film_ids)
    if sort_key:
        # Sorted by year, a person's films would be mixed with the results by description.
        film_ids = search.leading_ids if query.is_lookup else search.film_ids
        page = get_sorted_card_page(context, film_ids, sort_key, cursor, size)
    else:
        film_ids = search.film_ids

        def get_next_ids(shown_ids: Sequence[int], count: int) -> list[int]:
            return film_ids[~np.isin(film_ids, shown_ids)][:count].tolist()

        id_page = paginate_ranking(get_next_ids, cursor, size)
        cards = get_cards_with_reasons(context, dict.fromkeys(id_page.items))
        page = CursorPage(cards, id_page.next_cursor, id_page.is_truncated)
    set_match_reasons(search, page.items)
    return SearchPage(page, len(film_ids), search.is_fuzzy)
