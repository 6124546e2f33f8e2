"""Determines which films are unexpected for a user, and ranks them."""

import numpy as np

from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.history import History, InteractionType
from recommender.engine.data.query import NEW_USER_FILM_LIMIT, Query
from recommender.engine.data.themes import RECENT_WINDOW
from recommender.engine.ensemble.shipped_weights import CATALOG_WEIGHTS
from recommender.engine.ensemble.signals import SIGNAL_NAMES
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend

# A film is never unexpected if one of its genres has this share of the history. With a lower
# share, the row loses many films that people go on to like.
DOMINANT_GENRE_SHARE = 0.8
# For a niche genre, and for a short history, whose median similarity is unreliable.
MAJORITY_SHARE = 0.51
MAX_NICHE_GENRE_RATE = 0.13  # of all likes on the site
MAX_EXEMPT_FILM_COUNT = 2
FEEDBACK_SCALE = 2  # interactions; the feedback score saturates beyond this many in one genre
FEEDBACK_WEIGHT = 1.5
# The fraction of each catalog weight that the row drops. At full weight, these signals give all
# users the same few new releases.
DISCOUNTS_BY_SIGNAL = {"recent": 1.0, "votes": 0.5}


def build_serendipity_mask(model: RecommenderModel, query: Query) -> np.ndarray:
    """Return a mask of the unexpected films that are neither poorly scored nor blockbusters."""
    films, history = model.films, select_organic_history(query)
    mask = build_unexpected_mask(films, history) & ~films.is_poorly_scored
    mask &= ~films.genre_masks[_find_usual_niche_genres(model, history)].any(axis=0)
    if not query.history:  # with no history to match, require others' approval
        average = model.bayesian_average
        mask &= (average.like_counts > 0) | average.is_well_liked
    mask[model.blockbuster_indexes] = False
    return mask


def compute_serendipity_scores(blend: Blend) -> np.ndarray:
    """Return the scores of `blend` less `DISCOUNTS_BY_SIGNAL`, plus the user's feedback."""
    indexes = [SIGNAL_NAMES.index(name) for name in DISCOUNTS_BY_SIGNAL]
    weights = CATALOG_WEIGHTS[indexes] * np.array([*DISCOUNTS_BY_SIGNAL.values()], np.float32)
    catalog_shares = blend.signal_share * (1 - blend.model.rating_evidence)
    discounts = catalog_shares * (weights @ blend.signal_scores[indexes])
    feedback_scores = compute_feedback_scores(blend.model.films, blend.query)
    return blend.scores - discounts + FEEDBACK_WEIGHT * feedback_scores


def select_watched_or_listed(history: History) -> History:
    return history[history.is_watched | history.is_listed]


def select_organic_history(query: Query) -> History:
    """Return the watched and listed films, except the latest ones from the serendipity row.

    Liking a film from that row must not make its genres usual, which would exclude them. Only
    `MAX_EXEMPT_FILM_COUNT` films are exempt, so a genre that the user keeps watching does.
    """
    history = query.history
    is_included = history.is_watched | history.is_listed
    row_indexes = np.flatnonzero(is_included & query.is_from_serendipity_row)
    is_included[row_indexes[-MAX_EXEMPT_FILM_COUNT:]] = False
    return history[is_included]


def compute_genre_shares(films: FilmArrays, history: History) -> np.ndarray:
    """Return, per genre, the fraction of the films in `history` that have it."""
    counts = np.ones(len(history), np.float32) @ films.genres.take(history.film_indexes, axis=0)
    return counts.astype(float) / max(len(history), 1)


def build_unexpected_mask(films: FilmArrays, history: History) -> np.ndarray:
    """Return a mask of the films outside the usual genres of `history`.

    A film's similarity is the dot product of its normalized genre vector with the mean vector of
    the watched and listed films. A film is unexpected if its similarity is below the median of
    those films, and it has a genre but no dominant one. If none of those films has a genre, all
    films are unexpected.
    """
    history = select_watched_or_listed(history)
    if not films.has_genre[history.film_indexes].any():
        return np.ones(len(films), bool)
    centroid = films.normalized_genres.take(history.film_indexes, axis=0).mean(axis=0)
    similarities = films.normalized_genres @ centroid
    is_dissimilar = similarities < max(np.median(similarities[history.film_indexes]) - 1e-6, 1e-6)
    # Onboarding selections must not dilute what the user has gone on to watch.
    chosen = history[~history.is_picked] or history
    is_new_user = len(chosen) < NEW_USER_FILM_LIMIT
    dominant_share = MAJORITY_SHARE if is_new_user else DOMINANT_GENRE_SHARE
    is_dominant = compute_genre_shares(films, chosen) >= dominant_share
    has_dominant_genre = films.genre_masks[is_dominant].any(axis=0)
    return is_dissimilar & ~has_dominant_genre & films.has_genre


def _find_usual_niche_genres(model: RecommenderModel, history: History) -> np.ndarray:
    """Return a mask of the niche genres that most watched films have, or that dominate the latest.

    Broad genres are exempt, because excluding them so readily loses many films that people like.
    """
    films, watched = model.films, history[history.is_watched]
    is_majority = compute_genre_shares(films, watched) >= MAJORITY_SHARE
    is_streak = compute_genre_shares(films, watched[-RECENT_WINDOW:]) >= DOMINANT_GENRE_SHARE
    is_niche = model.themes.base_rates[: len(is_streak)] < MAX_NICHE_GENRE_RATE
    return is_niche & (is_majority | is_streak)


def compute_feedback_scores(films: FilmArrays, query: Query) -> np.ndarray | float:
    """Return, per film, the user's response in [-1, 1] to serendipity films of similar genres.

    It is tanh(sum(feedback * genre cosine) / FEEDBACK_SCALE) over the interactions with films
    that the row has shown. Feedback is -1 for a dismissal, and otherwise the preference weight.
    """
    responses = query.history[query.is_from_serendipity_row]
    if not responses:
        return 0
    is_dismissed = responses.interaction_types == InteractionType.DISMISSED
    feedback = np.where(is_dismissed, -1, responses.preference_weights).astype(np.float32)
    genre_feedback = feedback @ films.normalized_genres[responses.film_indexes]
    return np.tanh(films.normalized_genres @ genre_feedback / FEEDBACK_SCALE)
