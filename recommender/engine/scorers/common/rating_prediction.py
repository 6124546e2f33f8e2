"""Baseline estimates for the scorers that predict ratings."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

MIN_STARS = 0.5
MAX_STARS = 5
PRIOR_STARS = 3.5  # one pseudo-rating, so that a site without ratings has a mean
BIAS_DAMPING = 5  # the number of zero residuals added to each bias estimate


class PredictedRatingScorer(ABC):
    """A scorer whose score is the predicted rating."""

    @abstractmethod
    def score(self, query: Query) -> np.ndarray:
        """Return each film's predicted rating, not clipped to the rating scale."""

    def predict_stars(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        return clip_stars(self.score(query)[film_indexes])


def clip_stars(stars: np.ndarray) -> np.ndarray:
    return stars.clip(MIN_STARS, MAX_STARS)


def build_rating_matrix(snapshot: Snapshot) -> csr_matrix:
    """Return the (rater, film) matrix of stars, omitting raters who have no ratings."""
    interactions = snapshot.interactions
    ratings = snapshot.build_matrix(interactions.stars * interactions.is_rated)
    return ratings[ratings.getnnz(axis=1) > 0]


def compute_global_mean(snapshot: Snapshot) -> float:
    stars = snapshot.interactions.stars[snapshot.interactions.is_rated]
    return float(np.concatenate([stars, [PRIOR_STARS]], dtype=float).mean())


def compute_film_means(snapshot: Snapshot) -> np.ndarray:
    """Return each film's mean rating, damped towards the global mean."""
    interactions = snapshot.interactions
    global_mean = compute_global_mean(snapshot)
    residual_sums = snapshot.sum_per_film(
        (interactions.stars - global_mean) * interactions.is_rated
    )
    rating_counts = snapshot.sum_per_film(interactions.is_rated)
    return global_mean + residual_sums / (rating_counts + BIAS_DAMPING)


def compute_bias_and_residuals(
    history: History, film_means: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the user's damped bias relative to `film_means`, and each entry's residual."""
    deviations = (history.stars - film_means[history.film_indexes]) * history.is_rated
    user_bias = float(deviations.sum() / (history.is_rated.sum() + BIAS_DAMPING))
    return user_bias, deviations - user_bias * history.is_rated
