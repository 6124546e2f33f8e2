"""Gives each film of a page's rows its reason."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.reasons import (
    MIN_HISTORY_RATIO,
    Reason,
    ReasonType,
    build_mean_rating_reason,
    build_reason_lists,
)
from recommender.engine.ranking.rows import Row, RowKind
from recommender.engine.ranking.rows.serendipity import compute_genre_shares

# The rows whose reasons may cite the history, with the `min_history_ratio` of each.
_MIN_HISTORY_RATIOS = {
    RowKind.PICKS: MIN_HISTORY_RATIO,
    RowKind.NEW_RELEASES: MIN_HISTORY_RATIO,
    RowKind.NEW: MIN_HISTORY_RATIO,
    RowKind.SERENDIPITY: 0,
    RowKind.DIRECTOR: 0,
}


def explain_rows(blend: Blend, rows: Sequence[Row]) -> list[Row]:
    """Return `rows` with their `reasons`. The scores are decomposed once for all of them."""
    get_indexes = blend.model.films.get_indexes
    personal_rows = [row for row in rows if row.kind in _MIN_HISTORY_RATIOS]
    index_lists = [get_indexes(row.film_ids) for row in personal_rows]
    min_ratios = [_MIN_HISTORY_RATIOS[row.kind] for row in personal_rows]
    reason_lists = iter(build_reason_lists(blend, index_lists, min_ratios))
    return [
        replace(row, reasons=_adapt_personal_reasons(blend, row, next(reason_lists)))
        if row.kind in _MIN_HISTORY_RATIOS
        else replace(row, reasons=_build_factual_reasons(blend, row))
        for row in rows
    ]


def _adapt_personal_reasons(blend: Blend, row: Row, reasons: list[Reason]) -> list[Reason]:
    """Add to `reasons` what the kind of `row` says about its films."""
    if row.kind is RowKind.NEW:
        return [
            Reason(ReasonType.NEW) if reason.type is ReasonType.UNRATED else reason
            for reason in reasons
        ]
    if row.kind is RowKind.SERENDIPITY:
        films = blend.model.films
        film_genres = films.genres[films.get_indexes(row.film_ids)]
        genre_shares = compute_genre_shares(films, blend.query.history)
        genres = _find_rarest_genres(films.genre_names, film_genres, genre_shares)
        return [reason._replace(genre=name) for reason, name in zip(reasons, genres, strict=True)]
    return reasons


def _build_factual_reasons(blend: Blend, row: Row) -> list[Reason]:
    """Return the reasons of a `row` whose films are explained without the history."""
    model, films = blend.model, blend.model.films
    indexes = films.get_indexes(row.film_ids)
    if row.seed_id is not None:
        shared_genres = films.genres[indexes] & films.genres[films.get_indexes([row.seed_id])]
        genres = _find_rarest_genres(films.genre_names, shared_genres, films.genre_film_counts)
        return [Reason(ReasonType.SIMILAR, row.seed_id, genre) for genre in genres]
    if row.kind is RowKind.FRIENDS:
        return [Reason(ReasonType.FRIEND_FAVORITE)] * len(indexes)
    if row.kind is RowKind.TRENDING:
        like_counts = model.trending.recent_likes[indexes].tolist()
        return [Reason(ReasonType.TRENDING, rater_count=int(count)) for count in like_counts]
    return [build_mean_rating_reason(model, index) for index in indexes.tolist()]


def _find_rarest_genres(
    genre_names: np.ndarray, film_genres: np.ndarray, frequencies: np.ndarray
) -> list[str]:
    """Return, per row of `film_genres`, its genre with the lowest of `frequencies`, or ""."""
    names = np.array([*genre_names.tolist(), ""], object)
    # The extra column stands for "", and is the minimum only for a film without a genre.
    costs = np.full((len(film_genres), len(names)), np.finfo(float).max)
    costs[:, :-1] = np.where(film_genres, frequencies, np.inf)
    return names[costs.argmin(axis=1)].tolist()
