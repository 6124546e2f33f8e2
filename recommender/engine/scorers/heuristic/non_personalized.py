"""The blend's signals that ignore the query. All are Matinee's own heuristics.

In the formulas, the age of an interaction is the fraction of all interactions that are later
(`Snapshot.relative_ages`), and sums run over the interactions with film i.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.heuristic.cold_start import predict_cold_start_popularity

LONG_HALF_LIFE = 0.25  # in relative age
SHORT_HALF_LIFE = 0.02
EARLY_HALF_LIFE = 10  # in interactions of one rater
PRIOR_LIKE_COUNT = 0.5
RATER_MEAN_DAMPING = 3
FILM_RESIDUAL_DAMPING = 10


@dataclass(frozen=True)
class NonPersonalizedScorer(ABC):
    scores: np.ndarray

    @staticmethod
    @abstractmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        """Return a score for each film of `snapshot`."""

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Precompute the scores from `snapshot`."""
        return cls(cls.compute_scores(snapshot).astype(np.float32))

    def score(self, query: Query) -> np.ndarray:
        return self.scores


class DecayedPopularity(NonPersonalizedScorer):
    """Time-decayed likes, with a prior predicted from the film's attributes.

    score(i) = log(sum(positive * 0.5^(age / LONG_HALF_LIFE)) + PRIOR_LIKE_COUNT * predicted_i)
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        like_counts = snapshot.sum_per_film(_compute_decayed_likes(snapshot))
        if not like_counts.any():
            return like_counts
        predicted_popularity = predict_cold_start_popularity(snapshot, like_counts)
        return np.log(like_counts + PRIOR_LIKE_COUNT * predicted_popularity)


class CurrentActivity(NonPersonalizedScorer):
    """Recent interactions, whatever their rating.

    score(i) = log(PRIOR_LIKE_COUNT + sum(0.5^(age / SHORT_HALF_LIFE)))
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        decay = 0.5 ** (snapshot.relative_ages / SHORT_HALF_LIFE)
        return np.log(PRIOR_LIKE_COUNT + snapshot.sum_per_film(decay))


class EarlyLikes(NonPersonalizedScorer):
    """Likes near the start of raters' histories.

        score(i) = log(PRIOR_LIKE_COUNT + sum(decayed_like * 0.5^(n / EARLY_HALF_LIFE)))

    n is the number of the rater's preceding interactions.
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        position_weights = 0.5 ** (snapshot.preceding_counts / EARLY_HALF_LIFE)
        early_likes = snapshot.sum_per_film(_compute_decayed_likes(snapshot) * position_weights)
        return np.log(PRIOR_LIKE_COUNT + early_likes)


class RatingResidual(NonPersonalizedScorer):
    """The damped mean difference between a film's ratings and their raters' means.

    score(i) = sum(stars - rater_mean) / (rating_count_i + FILM_RESIDUAL_DAMPING)
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        stars = snapshot.interactions.stars
        is_rated = snapshot.interactions.is_rated
        rater_indexes = snapshot.rater_indexes
        global_mean = (stars * is_rated).sum() / max(is_rated.sum(), 1)
        rater_sums = np.bincount(rater_indexes, stars * is_rated) + RATER_MEAN_DAMPING * global_mean
        rater_means = rater_sums / (np.bincount(rater_indexes, is_rated) + RATER_MEAN_DAMPING)
        residual_sums = snapshot.sum_per_film((stars - rater_means[rater_indexes]) * is_rated)
        return residual_sums / (snapshot.sum_per_film(is_rated) + FILM_RESIDUAL_DAMPING)


def _compute_decayed_likes(snapshot: Snapshot) -> np.ndarray:
    return snapshot.interactions.is_positive * 0.5 ** (snapshot.relative_ages / LONG_HALF_LIFE)
