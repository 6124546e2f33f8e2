from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import (
    BIAS_DAMPING,
    build_rating_matrix,
    clip_stars,
    compute_film_means,
    compute_global_mean,
)
from recommender.engine.scorers.common.ridge import (
    build_design_matrix,
    compute_ridge_contributions,
    solve_ridge_per_row,
)

ITERATION_COUNT = 10


@dataclass(frozen=True)
class BiasedSVD:
    """Biased matrix factorization of the observed ratings.

        stars(i) = global_mean + user_bias + film_bias_i + q_i . u
        score(i) = film_bias_i + q_i . u

    The user's bias and factors u come from a ridge regression on their ratings.

    Koren, Bell and Volinsky, "Matrix Factorization Techniques for Recommender Systems", 2009.
    """

    global_mean: np.ndarray
    film_vectors: np.ndarray  # rows of [bias, *factors]
    penalties: np.ndarray  # one for each column of `film_vectors`

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        *,
        factors: Annotated[int, (1, 256)] = 32,
        penalty: Annotated[float, (0.001, 1000)] = 15,
    ) -> Self:
        """Fit the film biases and factors by alternating least squares.

        Args:
            snapshot: The training data.
            factors: The number of latent factors.
            penalty: The L2 penalty on the factors. The biases use `BIAS_DAMPING`.
        """
        ratings_by_rater = build_rating_matrix(snapshot)
        ratings_by_film = ratings_by_rater.T.tocsr()
        global_mean = compute_global_mean(snapshot)
        penalties = np.r_[BIAS_DAMPING, np.full(factors, float(penalty))]

        def solve_rows(ratings: csr_matrix, column_vectors: np.ndarray) -> np.ndarray:
            residuals = ratings.data - global_mean - column_vectors[ratings.indices, 0]
            design = build_design_matrix(column_vectors)
            return solve_ridge_per_row(ratings, residuals, design, penalties)

        rng = np.random.default_rng(0)
        film_vectors = rng.normal(0, 0.1, (len(snapshot.films), len(penalties)))
        film_vectors[:, 0] = compute_film_means(snapshot) - global_mean
        for _ in range(ITERATION_COUNT):
            film_vectors = solve_rows(ratings_by_film, solve_rows(ratings_by_rater, film_vectors))
        return cls(np.array(global_mean), film_vectors, penalties)

    @property
    def film_embeddings(self) -> np.ndarray:
        return self.film_vectors[:, 1:]

    def score(self, query: Query) -> np.ndarray:
        user_factors = self._fold_in(query.history)[:, 1:].sum(axis=0, dtype=np.float32)
        return self.film_vectors @ np.r_[np.float32(1), user_factors]

    def predict_stars(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        user_bias = self._fold_in(query.history)[:, 0].sum()
        return clip_stars(self.global_mean + user_bias + self.score(query)[film_indexes])

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        return self.film_embeddings[film_indexes] @ self._fold_in(query.history)[:, 1:].T

    @cache_per_history
    def _fold_in(self, history: History) -> np.ndarray:
        """Return a row for each entry. The rows sum to the user's [bias, *factors]."""
        entry_vectors = self.film_vectors[history.film_indexes]
        residuals = history.stars - self.global_mean - entry_vectors[:, 0]
        design = build_design_matrix(entry_vectors) * history.is_rated[:, None]
        return compute_ridge_contributions(design, residuals, self.penalties)
