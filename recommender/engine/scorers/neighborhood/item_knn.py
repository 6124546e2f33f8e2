from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import (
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

BLOCK_SIZE = 500  # films compared with all others per step


@dataclass(frozen=True)
class ItemKNN:
    """Item-based k-nearest neighbors.

        score(i) = sum_j p_j * s_ij
        stars(i) = film_mean_i + user_bias + sum_j s_ij * residual_j / (sum_j s_ij + damping)

    s_ij is 0 unless j is one of the neighbors of i. The second line uses rated films only.

    Sarwar, Karypis, Konstan and Riedl, "Item-Based Collaborative Filtering Recommendation
    Algorithms", 2001.
    """

    similarities: csr_matrix  # column i holds the neighbors of film i
    film_means: np.ndarray

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        *,
        similarity: SimilarityOption = "cosine",
        threshold: ThresholdOption = 0,
        neighbours: NeighborCountOption = 100,
    ) -> Self:
        """Find the neighbors of each film with at least `MIN_RATER_COUNT` ratings.

        Args:
            snapshot: The training data.
            similarity: The measure between two films' ratings.
            threshold: The similarity that a neighbor must exceed.
            neighbours: The maximum number of neighbors per film.
        """
        ratings = build_rating_matrix(snapshot)
        ratings = ratings @ diags(ratings.getnnz(axis=0) >= MIN_RATER_COUNT, dtype=np.float32)
        ratings_by_film = ratings.T.tocsr()
        film_count = ratings.shape[1]
        film_norms = compute_row_norms(ratings_by_film)
        blocks = [csr_matrix((0, film_count), dtype=np.float32)]
        for start in range(0, film_count, BLOCK_SIZE):
            block_ratings = ratings_by_film[start : start + BLOCK_SIZE]
            block = compute_similarities(block_ratings, ratings, film_norms, similarity, threshold)
            is_diagonal = block.indices == start + block.tocoo().row
            block.data[is_diagonal] = 0
            blocks.append(keep_top_k_per_row(block, neighbours))
        return cls(vstack(blocks).T.tocsr(), compute_film_means(snapshot))

    def score(self, query: Query) -> np.ndarray:
        return query.history.preference_weights @ self.similarities[query.history.film_indexes]

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        similarities = self.similarities[query.history.film_indexes][:, film_indexes]
        return similarities.toarray().T * query.history.preference_weights

    def predict_stars(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        user_bias, residuals = compute_bias_and_residuals(query.history, self.film_means)
        similarities = self.similarities[query.history.film_indexes]
        similarity_sums = query.history.is_rated @ similarities
        offsets = (residuals @ similarities) / (similarity_sums + SIMILARITY_DAMPING)
        return clip_stars((self.film_means + offsets)[film_indexes] + user_bias)
