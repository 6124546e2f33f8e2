"""Scores derived from the favorite films of a user's friends."""

import numpy as np

from recommender.engine.data.query import Query
from recommender.engine.model import RecommenderModel

FRIEND_INFLUENCE_FILM_LIMIT = 20  # the watched-film count at which the adjustment reaches 0
SIMILARITY_WEIGHT = 1.0
ENDORSEMENT_WEIGHT = 0.7
ENDORSEMENT_HALF_LIFE = 50  # later favorites


def compute_friend_adjustment(model: RecommenderModel, query: Query) -> np.ndarray | None:
    """Return the score adjustment for a user with a short history, or None if none applies.

    It is share * (SIMILARITY_WEIGHT * similarity + ENDORSEMENT_WEIGHT * sqrt(endorsement)), where
    share = 1 - watched count / FRIEND_INFLUENCE_FILM_LIMIT, and similarity is the standardized
    similarity to the mean of the friends' favorites.
    """
    share = 1 - query.history.is_watched.sum() / FRIEND_INFLUENCE_FILM_LIMIT
    favorite_indexes = query.friend_preferences.film_indexes
    if share <= 0 or not favorite_indexes.size:
        return None
    scores = model.similarity.compute_scores(favorite_indexes)
    reference_scores = scores[model.signals.reference_indexes]
    std = reference_scores.std() or 1
    similarity = SIMILARITY_WEIGHT * (scores - reference_scores.mean()) / std
    endorsement = ENDORSEMENT_WEIGHT * np.sqrt(compute_endorsement_scores(model, query))
    return (share * (similarity + endorsement)).astype(np.float32)


def compute_endorsement_scores(model: RecommenderModel, query: Query) -> np.ndarray:
    """Return weight * (1 + 2^(-rank / ENDORSEMENT_HALF_LIFE)) / 2 for each friend favorite.

    Rank 0 is the most recently rated favorite. All other films score 0.
    """
    favorites = query.friend_preferences
    decay = 0.5 ** (np.arange(len(favorites.film_indexes)) / ENDORSEMENT_HALF_LIFE)
    scores = np.zeros(len(model.films), np.float32)
    scores[favorites.film_indexes] = favorites.weights * (1 + decay) / 2
    return scores
