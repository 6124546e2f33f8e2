"""Builds a companion's query for Tonight from only what its host may learn about them.

The host can read the whole ranking by vetoing films, and compare rankings over time. Rounding
would not hide a change from that, so private data is withheld from the input instead.
"""

from dataclasses import replace

import numpy as np

from accounts.models import Follow, Rater
from catalog.films.merged_ids import get_merge_targets
from policy.publication import build_histograms, count_changed_contributors
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.history import History, InteractionType
from recommender.engine.data.query import Query
from recommender.models import Preferences
from recommender.serving.context import RecommendationContext

RATING_BATCH_SIZE = 5  # private ratings take effect once this many have changed

type StoredRating = tuple[int, float, float | None]  # film id, stars, Unix time


def build_companion_query(companion: RecommendationContext, follow: Follow) -> Query:
    """Return the query of `companion`, restricted to the grants of the host's `follow`.

    It never has their browsing or their friends' ratings, which no grant covers.
    """
    query = companion.library_query
    history = query.history
    if not follow.sees_diary:
        history = history[history.interaction_types != InteractionType.LISTED]
    if not follow.sees_ratings:
        ratings = _release_ratings(
            follow.followed, history[history.is_rated], companion.model.films
        )
        history = ratings.merge_with(history[~history.is_rated])
    return replace(query, history=history)


def _release_ratings(rater: Rater, ratings: History, films: FilmArrays) -> History:
    """Return the released ratings of `rater`, replaced by `ratings` if a batch has changed."""
    released = _load_released_ratings(rater, films)
    current_pairs = list(
        zip(films.ids[ratings.film_indexes].tolist(), ratings.stars.tolist(), strict=True)
    )
    timestamps_by_pair = {(film_id, stars): timestamp for film_id, stars, timestamp in released}
    histograms = build_histograms(list(timestamps_by_pair), current_pairs)
    if count_changed_contributors(*histograms) >= RATING_BATCH_SIZE:
        # A batch has one timestamp, or its last rating would outweigh the others.
        latest_timestamp = float(np.nan_to_num(ratings.timestamps).max(initial=0)) or None
        released = [
            (*pair, timestamps_by_pair.get(pair, latest_timestamp)) for pair in current_pairs
        ]
        Preferences.objects.update_or_create({"tonight_ratings": released}, rater=rater)
    film_ids, stars, timestamps = np.array(released, float).reshape(-1, 3).T  # None becomes NaN
    history = History.from_columns(films.get_indexes(film_ids), stars, timestamps)
    return history[history.film_indexes >= 0]


def _load_released_ratings(rater: Rater, films: FilmArrays) -> list[StoredRating]:
    """Return the stored ratings of `rater`, with the ids of merged films mapped into `films`."""
    stored = Preferences.objects.filter(rater=rater).values_list("tonight_ratings", flat=True)
    ratings = stored.first() or []
    film_ids = np.array([film_id for film_id, _, _ in ratings], np.int64)
    unknown_ids = film_ids[films.get_indexes(film_ids) < 0].tolist()
    targets = get_merge_targets(unknown_ids)
    return [(targets.get(film_id, film_id), stars, time) for film_id, stars, time in ratings]
