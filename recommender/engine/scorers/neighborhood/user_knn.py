from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import (
    BIAS_DAMPING,
    build_rating_matrix,
    clip_stars,
    compute_bias_and_residuals,
    compute_film_means,
)
from recommender.engine.scorers.neighborhood.similarity import (
    SIMILARITY_DAMPING,
    NeighborCountOption,
    SimilarityOption,
    ThresholdOption,
    compute_row_norms,
    compute_similarities,
    keep_top_k_per_row,
)

NEUTRAL_STARS = 2.5


class _NeighborRatings(NamedTuple):
    """Parallel arrays with an element for each rating by a neighbor."""

    film_indexes: np.ndarray
    rater_indexes: np.ndarray
    similarities: np.ndarray
    stars: np.ndarray


@dataclass(frozen=True)
class UserKNN:
    """User-based k-nearest neighbors.

        score(i) = sum_v s_v * (r_vi - NEUTRAL_STARS)
        stars(i) = film_mean_i + user_bias + sum_v s_v * residual_vi / (sum_v s_v + damping)

    v ranges over the neighbors who rated i, and s_v is their similarity to the user.
    This is the only scorer that stores individual ratings. It stores no rater ids.

    Resnick, Iacovou, Suchak, Bergstrom and Riedl, "GroupLens: An Open Architecture for
    Collaborative Filtering of Netnews", 1994.
    """

    ratings_by_rater: csr_matrix
    ratings_by_film: csr_matrix
    rater_norms: np.ndarray
    rater_biases: np.ndarray
    film_means: np.ndarray
    similarity_measure: np.ndarray
    threshold: np.ndarray
    neighbor_count: np.ndarray

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        *,
        similarity: SimilarityOption = "cosine",
        threshold: ThresholdOption = 0,
        neighbours: NeighborCountOption = 100,
    ) -> Self:
        """Index the ratings. Neighbors are found on each request.

        Args:
            snapshot: The training data.
            similarity: The measure between two raters' ratings.
            threshold: The similarity that a neighbor must exceed.
            neighbours: The maximum number of neighbors per query.
        """
        ratings = build_rating_matrix(snapshot)
        film_means = compute_film_means(snapshot)
        deviation_sums = ratings @ np.ones(len(film_means)) - ratings.sign() @ film_means
        return cls(
            ratings_by_rater=ratings,
            ratings_by_film=ratings.T.tocsr(),
            rater_norms=compute_row_norms(ratings),
            rater_biases=deviation_sums / (ratings.getnnz(axis=1) + BIAS_DAMPING),
            film_means=film_means,
            similarity_measure=np.array(similarity),
            threshold=np.array(threshold),
            neighbor_count=np.array(neighbours),
        )

    def score(self, query: Query) -> np.ndarray:
        ratings = self._find_neighbor_ratings(query.history)
        weighted_stars = ratings.similarities * (ratings.stars - NEUTRAL_STARS)
        return self._sum_per_film(ratings.film_indexes, weighted_stars)

    def predict_stars(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        ratings = self._find_neighbor_ratings(query.history)
        deviations = ratings.stars - self.film_means[ratings.film_indexes]
        residuals = deviations - self.rater_biases[ratings.rater_indexes]
        residual_sums = self._sum_per_film(ratings.film_indexes, ratings.similarities * residuals)
        similarity_sums = self._sum_per_film(ratings.film_indexes, ratings.similarities)
        offsets = residual_sums / (similarity_sums + SIMILARITY_DAMPING)
        user_bias, _ = compute_bias_and_residuals(query.history, self.film_means)
        return clip_stars((self.film_means + offsets)[film_indexes] + user_bias)

    def _find_neighbor_ratings(self, history: History) -> _NeighborRatings:
        similarities = compute_similarities(
            rows=csr_matrix(history.stars[None]),
            columns=self.ratings_by_film[history.film_indexes],
            column_norms=self.rater_norms,
            measure=str(self.similarity_measure),
            threshold=float(self.threshold),
        )
        neighbors = keep_top_k_per_row(similarities, int(self.neighbor_count))
        ratings = self.ratings_by_rater[neighbors.indices].tocoo()
        return _NeighborRatings(
            film_indexes=ratings.col,
            rater_indexes=neighbors.indices[ratings.row],
            similarities=neighbors.data[ratings.row],
            stars=ratings.data,
        )

    def _sum_per_film(self, film_indexes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sum `values` by film, with 0 for a film rated by fewer than `MIN_RATER_COUNT` neighbors.

        A nonzero score for such a film would disclose what one neighbor has watched.
        """
        film_count = len(self.film_means)
        is_public = np.bincount(film_indexes, minlength=film_count) >= MIN_RATER_COUNT
        return np.bincount(film_indexes, values, film_count) * is_public
