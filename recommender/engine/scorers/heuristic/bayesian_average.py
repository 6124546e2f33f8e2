from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from policy.film_standing import compute_quality
from policy.rating_statistics import MIN_RATER_COUNT, compute_bayesian_mean
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import PredictedRatingScorer

MIN_TOP_RATED_STARS = 3.5


@dataclass(frozen=True)
class BayesianAverage(PredictedRatingScorer):
    """The mean rating, shrunk towards the global mean. A standard estimator.

        score(i) = (rating_sum_i + C * global_mean) / (rating_count_i + C)

    C is `BAYESIAN_PRIOR_COUNT`.
    """

    rating_counts: np.ndarray
    rating_sums: np.ndarray
    like_counts: np.ndarray
    qualities: np.ndarray  # `compute_quality` of each film; 0 if it has no score elsewhere

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Take the published counts of `snapshot`, or else count its ratings and likes.

        A count below `MIN_RATER_COUNT` becomes 0.
        """
        if snapshot.published_counts:
            rating_counts, rating_sums, like_counts, _ = snapshot.published_counts
        else:
            interactions = snapshot.interactions
            rating_counts = snapshot.sum_per_film(interactions.is_rated)
            rating_sums = snapshot.sum_per_film(interactions.stars * interactions.is_rated)
            like_counts = snapshot.sum_per_film(interactions.is_liked)
        is_public = rating_counts >= MIN_RATER_COUNT
        rating_counts, rating_sums = rating_counts * is_public, rating_sums * is_public
        films = snapshot.films
        qualities = compute_quality(rating_sums, rating_counts, films.scores, films.votes)
        return cls(
            rating_counts=rating_counts,
            rating_sums=rating_sums,
            like_counts=like_counts * (like_counts >= MIN_RATER_COUNT),
            qualities=qualities * (films.scores > 0),
        )

    def score(self, query: Query) -> np.ndarray:
        return self._bayesian_means

    @cached_property
    def chart_scores(self) -> np.ndarray:
        """`qualities`, or the Bayesian mean of a film that has no score elsewhere."""
        return np.where(self.qualities > 0, self.qualities, self._bayesian_means)

    @cached_property
    def is_well_liked(self) -> np.ndarray:
        """Whether a film's quality, or else its mean rating, reaches `MIN_TOP_RATED_STARS`."""
        mean_ratings = self.rating_sums / self.rating_counts.clip(min=1)
        return np.where(self.qualities > 0, self.qualities, mean_ratings) >= MIN_TOP_RATED_STARS

    @cached_property
    def _bayesian_means(self) -> np.ndarray:
        global_mean = self.rating_sums.sum() / max(self.rating_counts.sum(), 1)
        return compute_bayesian_mean(self.rating_sums, self.rating_counts, global_mean)
