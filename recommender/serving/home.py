"""The rows of the home page, and the pagination of a single row, for both pages and the API."""

from dataclasses import dataclass, replace

import numpy as np
from django.http import Http404
from django.urls import reverse

from accounts.models import Rater
from catalog.films.browsing.filters import FilmFilter
from catalog.films.cache import cache_per_catalog_version
from catalog.films.cards import FilmCard
from catalog.films.curation import get_pinned_collections
from catalog.models import Collection, Person
from catalog.pagination import CursorPage, build_ranking_page, decode_shown_ids
from recommender.engine.ranking.rows import ROW_LENGTH, Row, RowKind
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.engine.ranking.rows.home_layout import build_home_rows
from recommender.engine.ranking.rows.row_reasons import explain_rows
from recommender.serving.card_annotations import get_annotated_cards, get_annotated_cards_by_id
from recommender.serving.context import RecommendationContext
from recommender.serving.row_headings import format_row_heading

# The URL of such a row has the id of a film, a person or a collection.
SEEDED_ROW_KINDS = (RowKind.BECAUSE_YOU_WATCHED, RowKind.DIRECTOR, RowKind.CURATED)


@dataclass(frozen=True)
class HomeRow:
    kind: RowKind
    title: str
    note: str
    movies: list[FilmCard]
    seed: FilmCard | None = None
    genre: str = ""
    collection_id: int | None = None
    person: Person | None = None

    def build_see_all_url(self, url_name_prefix: str = "") -> str:
        """Return the URL of the complete row. The API's URL names have a `url_name_prefix`."""
        seed = self.seed or self.person
        seed_id = seed.id if seed else self.collection_id
        args = [self.kind, seed_id] if seed_id else [self.kind]
        query = {"genre": self.genre} if self.genre else None
        return reverse(f"{url_name_prefix}row", args=args, query=query)


@dataclass(frozen=True)
class HomePage:
    rows: list[HomeRow]
    model_version: int | None = None
    is_personal: bool = False  # the member has watched, listed or picked a film


def build_home_page(rater: Rater | None, *, record_impressions: bool = True) -> HomePage:
    """Return the home page of `rater`, or of a visitor. No film appears in two rows."""
    context = RecommendationContext(rater, include_friends_row=True)
    curated_rows = _build_curated_rows(context)
    curated_ids = [card.id for row in curated_rows for card in row.movies]
    if not (context.live_model and context.has_model):
        rows = [*curated_rows, _build_fallback_row(context, curated_ids, ROW_LENGTH)]
        return HomePage([row for row in rows if row.movies], is_personal=context.has_history)

    model_rows = _annotate_rows(context, build_home_rows(context.create_row_builder(curated_ids)))
    rows = [row for row in [*model_rows[:1], *curated_rows, *model_rows[1:]] if row.movies]
    if record_impressions:
        displayed_rows = [Row(row.kind, [card.id for card in row.movies]) for row in rows]
        context.record_impressions(displayed_rows)
    return HomePage(rows, context.live_model.version, context.has_history)


def get_row_page(
    rater: Rater | None,
    kind: str,
    seed_id: int | None,
    cursor: str | None,
    size: int,
    genre: str = "",
) -> tuple[HomeRow, CursorPage[FilmCard]]:
    """Return the page after `cursor` of one row, which here may use the films of other rows.

    Raise Http404 if the row needs a model and none is live, or if `kind`, `seed_id` or `genre`
    is unknown or hidden.
    """
    if kind not in RowKind:
        raise Http404
    context = RecommendationContext(rater, include_friends_row=True)
    shown_ids = decode_shown_ids(cursor)
    if kind == RowKind.CURATED:
        pinned_collections = [item for item in get_pinned_collections() if item[0].pk == seed_id]
        rows = [
            _build_curated_row(context, *item, shown_ids, size + 1) for item in pinned_collections
        ]
    elif context.has_model:
        builder = context.create_row_builder(shown_ids)
        model_row = _build_single_row(builder, RowKind(kind), seed_id or 0, genre, size + 1)
        rows = _annotate_rows(context, explain_rows(context.blend, [model_row]))
    else:
        rows = [_build_fallback_row(context, shown_ids, size + 1)] if kind == RowKind.PICKS else []
    if not rows:
        raise Http404
    page = build_ranking_page(shown_ids, [card.id for card in rows[0].movies], size)
    row = replace(rows[0], movies=rows[0].movies[:size])
    return row, CursorPage(row.movies, page.next_cursor, page.is_truncated)


def _build_single_row(
    builder: RowBuilder, kind: RowKind, seed_id: int, genre: str, length: int
) -> Row:
    films = builder.model.films
    if kind is RowKind.BECAUSE_YOU_WATCHED:
        seed_index = _get_index_or_404(films.ids, seed_id)
        builder.available_mask[seed_index] = False
        # A film's page links here, and a disliked seed's row would otherwise be nearly empty.
        if not builder.blend.disliked_niche_mask[seed_index]:
            builder.exclude_disliked_films()
        return builder.build_seeded_row(seed_index, length)
    builder.exclude_disliked_films()
    if kind is RowKind.DIRECTOR:
        return builder.build_director_row(
            _get_index_or_404(films.credits.person_ids, seed_id), length
        )
    if kind is RowKind.GENRE:
        return builder.build_genre_row(_get_index_or_404(films.genre_names, genre), length)
    build_row = {
        RowKind.PICKS: builder.build_picks_row,
        RowKind.SERENDIPITY: builder.build_serendipity_row,
        RowKind.FRIENDS: builder.build_friends_row,
        RowKind.NEW: builder.build_new_films_row,
        RowKind.NEW_RELEASES: builder.build_new_releases_row,
        RowKind.TRENDING: builder.build_trending_row,
        RowKind.TOP_RATED: builder.build_top_rated_row,
    }[kind]
    return build_row(length)


def _get_index_or_404(values: np.ndarray, value: int | str) -> int:
    indexes = np.flatnonzero(values == value)
    if not indexes.size:
        raise Http404
    return indexes.item(0)


@cache_per_catalog_version(1000)
def _get_person(person_id: int) -> Person | None:
    return Person.objects.only("name").filter(pk=person_id).first()


def _annotate_rows(context: RecommendationContext, rows: list[Row]) -> list[HomeRow]:
    """Add headings and cards to `rows`, dropping hidden films and rows whose subject is gone."""
    seed_reasons = dict.fromkeys(row.seed_id for row in rows if row.seed_id)
    film_reasons = {
        film_id: reason
        for row in rows
        for film_id, reason in zip(row.film_ids, row.reasons, strict=True)
    }
    cards_by_id = get_annotated_cards_by_id(context, seed_reasons | film_reasons, film_reasons)
    home_rows = []
    for row in rows:
        seed = cards_by_id.get(row.seed_id) if row.seed_id else None
        person = _get_person(row.person_id) if row.person_id else None
        if (row.seed_id and not seed) or (row.person_id and not person):
            continue
        title, note = format_row_heading(row, seed, person, is_personal=context.has_history)
        cards = [cards_by_id[film_id] for film_id in row.film_ids if film_id in cards_by_id]
        home_rows.append(HomeRow(row.kind, title, note, cards, seed, row.genre, person=person))
    return home_rows


def _build_curated_rows(context: RecommendationContext) -> list[HomeRow]:
    """Return a row for each pinned collection that has films left to recommend."""
    rows: list[HomeRow] = []
    for collection, film_ids in get_pinned_collections():
        shown_ids = [card.id for row in rows for card in row.movies]
        rows.append(_build_curated_row(context, collection, film_ids, shown_ids, ROW_LENGTH))
    return [row for row in rows if row.movies]


def _build_curated_row(
    context: RecommendationContext,
    collection: Collection,
    film_ids: np.ndarray,
    shown_ids: list[int],
    length: int,
) -> HomeRow:
    excluded_ids = np.append(context.excluded_film_ids, shown_ids)
    if context.has_model:
        disliked_ids = context.model.films.ids[context.blend.disliked_niche_mask]
        excluded_ids = np.append(excluded_ids, disliked_ids)
    available_ids = film_ids[~np.isin(film_ids, excluded_ids)]
    cards = get_annotated_cards(context, available_ids[:length].tolist())
    note = collection.note or "Chosen by the editors"
    return HomeRow(RowKind.CURATED, collection.title, note, cards, collection_id=collection.pk)


def _build_fallback_row(
    context: RecommendationContext, shown_ids: list[int], length: int
) -> HomeRow:
    """Return a row of popular films for a site that has no model."""
    popular_films = context.filter_recommendable(FilmFilter().result.films)
    film_ids = popular_films.exclude(pk__in=shown_ids).values_list("id", flat=True)
    cards = get_annotated_cards(context, film_ids[:length])
    note = "Personal rows follow when the first model has been trained"
    return HomeRow(RowKind.PICKS, "Popular picks", note, cards)
