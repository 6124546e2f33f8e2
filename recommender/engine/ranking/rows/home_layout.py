"""Decides which rows the home page has, their order, and which of them selects its films first."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from recommender.engine.ranking.rows import TARGET_ROW_COUNT, Row
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.engine.ranking.rows.directors import select_director
from recommender.engine.ranking.rows.row_reasons import explain_rows
from recommender.engine.ranking.rows.serendipity import compute_genre_shares
from recommender.engine.ranking.seed_selection import select_seed_films

SEED_COUNT = 3


def build_home_rows(builder: RowBuilder) -> list[Row]:
    """Return the non-empty rows in display order and with reasons, padded with genre rows.

    After the picks, the rows with the fewest candidates select their films first.
    """
    length, history = builder.row_length, builder.query.history
    serendipity = builder.draft_serendipity_row(length)
    picks = builder.build_picks_row(length)
    builder.exclude_disliked_films()
    friends = builder.build_friends_row(length)
    director = _build_director_rows(builder)
    releases = builder.build_new_releases_row(length)
    seed_indexes = select_seed_films(builder.model, history, builder.excluded_mask, SEED_COUNT)
    seeded = [builder.build_seeded_row(seed_index, length) for seed_index in seed_indexes]
    added = builder.build_new_films_row(length)
    charts = [builder.build_trending_row(length), builder.build_top_rated_row(length)]
    if history:
        rows = [picks, friends, *seeded[:1], releases, serendipity, *director, added]
        rows += [*seeded[1:], *charts]
    else:  # nothing is unexpected without a history, so the charts come first
        rows = [picks, friends, releases, added, *charts, serendipity]
    rows = [row for row in rows if row.film_ids]
    genre_row_count = max(TARGET_ROW_COUNT - len(rows), 0)
    rows += islice(_iterate_genre_rows(builder), genre_row_count)
    return explain_rows(builder.blend, rows)


def _build_director_rows(builder: RowBuilder) -> list[Row]:
    """Return the row of today's director, or no row if none qualifies."""
    films = builder.model.films
    candidate_mask = builder.available_mask & ~films.is_poorly_scored
    person_index = select_director(films.credits, builder.query, candidate_mask)
    if person_index is None:
        return []
    return [builder.build_director_row(person_index, builder.row_length)]


def _iterate_genre_rows(builder: RowBuilder) -> Iterator[Row]:
    """Yield the genre rows that are full: the user's genres first, then the largest."""
    films, history = builder.model.films, builder.query.history
    genre_shares = compute_genre_shares(films, history[history.is_positive])
    for genre_index in np.lexsort((-films.genre_film_counts, -genre_shares)):
        row = builder.build_genre_row(genre_index, builder.row_length)
        if len(row.film_ids) == builder.row_length:
            yield row
