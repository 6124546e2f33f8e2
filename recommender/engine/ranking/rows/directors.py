"""Selects the director of the "More from" row."""

import numpy as np

from recommender.engine.data.array_operations import gather_rows
from recommender.engine.data.credits import Credits
from recommender.engine.data.history import SECONDS_PER_DAY
from recommender.engine.data.query import Query

MIN_FILM_COUNT = 4  # candidate films by one director
ROTATION_SIZE = 5
MIN_RELATIVE_AFFINITY = 0.5  # of the highest one
# Pseudo-ratings in the user's mean, so that someone who has rated only favorites has a baseline.
PRIOR_STARS = 3.5
PRIOR_RATING_COUNT = 5
PRIOR_FILM_COUNT = 2  # pseudo-films with no residual, so that several likes outweigh one
MIN_MEAN_RESIDUAL = 0.25  # in stars


def select_director(credits: Credits, query: Query, candidate_mask: np.ndarray) -> int | None:
    """Return the person index of a director whom the user rates above their own mean, or None.

    The director has `MIN_FILM_COUNT` films in `candidate_mask`. The `ROTATION_SIZE` directors with
    the highest affinity alternate daily.
    """
    ratings = query.history[query.history.is_rated]
    if not (ratings and credits.directors.nnz):
        return None
    baseline = (ratings.stars.sum() + PRIOR_RATING_COUNT * PRIOR_STARS) / (
        len(ratings) + PRIOR_RATING_COUNT
    )
    rating_indexes, directors, _ = gather_rows(credits.directors, ratings.film_indexes)
    people, groups, rating_counts = np.unique(directors, return_inverse=True, return_counts=True)
    residual_sums = np.bincount(groups, ratings.stars[rating_indexes] - baseline)
    # The limit keeps five stars sufficient for someone who gives almost nothing else.
    is_eligible = residual_sums / rating_counts >= min(MIN_MEAN_RESIDUAL, (5 - baseline) / 2)
    is_eligible &= credits.count_directed_films(people, candidate_mask) >= MIN_FILM_COUNT
    if not is_eligible.any():
        return None
    affinities = is_eligible * residual_sums / (rating_counts + PRIOR_FILM_COUNT)
    best = np.argsort(-affinities, kind="stable")[:ROTATION_SIZE]
    # Sorted by person, so that a rating that only reorders the affinities changes nothing.
    rotation = np.sort(people[best[affinities[best] >= MIN_RELATIVE_AFFINITY * affinities.max()]])
    day = int(np.nan_to_num(query.now) // SECONDS_PER_DAY)
    return rotation.item((day + query.seed) % len(rotation))
