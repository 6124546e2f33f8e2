"""The terms of a score that are rules rather than learned: dials, friends, dislikes and fatigue."""

import numpy as np

from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.themes import RECENT_WINDOW
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.friend_scores import compute_friend_adjustment

# The weight of each dial at its maximum setting.
RECENCY_DIAL_WEIGHT = 1.8
OBSCURITY_DIAL_WEIGHT = 3.5
ADVENTURE_DIAL_WEIGHT = 5
# Below this popularity the obscurity dial levels off, so that it does not favor unknown films.
MIN_DIAL_POPULARITY = 0.1

FATIGUE_GRACE_DAYS = 2  # days on which a film may be shown and not opened without a penalty
FATIGUE_PENALTY_PER_DAY = 1.0

# Every disliked theme is penalized, but only a niche one is excluded: three low ratings are weak
# evidence against a genre as broad as drama.
DISLIKE_PENALTY = 1
EXCLUSION_PENALTY = 100
MAX_NICHE_BASE_RATE = 0.15


def build_dislike_masks(model: RecommenderModel, query: Query) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of films with a disliked theme, and its subset with a niche one."""
    themes, history = model.themes, query.history
    is_disliked = themes.find_disliked(history)
    is_recently_disliked = themes.find_disliked(history[-RECENT_WINDOW:])
    is_niche = themes.base_rates < MAX_NICHE_BASE_RATE
    return (
        themes.build_film_mask(is_disliked | is_recently_disliked),
        themes.build_film_mask(is_disliked & is_niche),
    )


def compute_adjustments(
    model: RecommenderModel,
    query: Query,
    disliked_mask: np.ndarray,
    disliked_niche_mask: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return the per-film score adjustments that apply to `query`, by key."""
    adjustments = {}
    if any(vars(query.dials).values()):
        adjustments["dials"] = _compute_dial_adjustment(model, query)
    if (friend_adjustment := compute_friend_adjustment(model, query)) is not None:
        adjustments["friends"] = friend_adjustment
    if disliked_mask.any():
        penalties = EXCLUSION_PENALTY * disliked_niche_mask + DISLIKE_PENALTY * disliked_mask
        adjustments["disliked"] = -penalties.astype(np.float32)
    if (query.impressions.days_shown > FATIGUE_GRACE_DAYS).any():
        adjustments["fatigue"] = _compute_fatigue_adjustment(model, query)
    return adjustments


def _compute_dial_adjustment(model: RecommenderModel, query: Query) -> np.ndarray:
    dials = query.dials
    # The blend is linear in log popularity, so the dial must be too.
    log_popularity = np.log((model.popularity + MIN_DIAL_POPULARITY) / (1 + MIN_DIAL_POPULARITY))
    familiarity = _compute_familiarity(model.films, query.history)
    return (
        dials.recency * RECENCY_DIAL_WEIGHT * model.release_recency
        - dials.obscurity * OBSCURITY_DIAL_WEIGHT * log_popularity
        - dials.adventure * ADVENTURE_DIAL_WEIGHT * familiarity
    )


def _compute_familiarity(films: FilmArrays, history: History) -> np.ndarray:
    """Return the cosine between each film's genres and those of the liked films, less its mean.

    The period is ignored, because it has a dial of its own.
    """
    weights = history.preference_weights.clip(0)
    centroid = weights @ films.normalized_genres.take(history.film_indexes, axis=0)
    cosines = films.normalized_genres @ centroid / (np.linalg.norm(centroid) or 1)
    return cosines - cosines.mean()


def _compute_fatigue_adjustment(model: RecommenderModel, query: Query) -> np.ndarray:
    """Penalize each film for the days that it was shown beyond `FATIGUE_GRACE_DAYS`.

    A sequel gets the largest penalty in its series. Otherwise reranking would insert the
    penalized predecessor in front of it.
    """
    film_indexes, series_indexes = query.impressions.film_indexes, model.films.series_indexes
    excess_days = (query.impressions.days_shown - FATIGUE_GRACE_DAYS).clip(0)
    days_by_film, days_by_series = np.zeros((2, len(series_indexes)), np.float32)
    days_by_film[film_indexes] = excess_days
    np.maximum.at(days_by_series, series_indexes[film_indexes], excess_days)
    is_sequel = model.sequels.predecessor_indexes >= 0
    days = np.where(is_sequel, days_by_series[series_indexes], days_by_film)
    return -FATIGUE_PENALTY_PER_DAY * days
