from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix, hstack

from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import (
    BIAS_DAMPING,
    PredictedRatingScorer,
    build_rating_matrix,
    compute_film_means,
)
from recommender.engine.scorers.neural.torch_training import (
    Parameters,
    Tensor,
    select_rows,
    sum_embeddings,
    train_parameters,
)

EMBEDDING_SIZE = 32
HIDDEN_SIZE = 64
RATINGS_PER_BATCH = 8000  # approximate, because a batch holds whole histories
TARGET_FRACTION = 0.25  # of a batch's ratings, which are predicted from the others
EPOCH_COUNT = 30
MIN_STEP_COUNT = 20
MAX_STEP_COUNT = 4000
LEARNING_RATE = 0.007
WEIGHT_DECAY = 0.4


@dataclass(frozen=True)
class NeuralRatingModel(PredictedRatingScorer):
    """A multilayer perceptron that predicts a rating from a user and a film embedding.

        score(i) = film_mean_i + user_bias + output_weights . relu([u, q_i] @ hidden_weights)

    Unlike in the paper, u is pooled from the user's ratings, so a new user needs no training.

    After He, Liao, Zhang, Nie, Hu and Chua, "Neural Collaborative Filtering", 2017.
    """

    film_means: np.ndarray
    input_embeddings: np.ndarray  # a row for each column of `_build_user_features`
    film_vectors: np.ndarray
    hidden_weights: np.ndarray  # [the block for the user, the block for the film]
    output_weights: np.ndarray

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Minimize the squared error on randomly masked ratings of `snapshot`."""
        ratings = build_rating_matrix(snapshot)
        film_means = compute_film_means(snapshot)
        rater_count, film_count = ratings.shape
        batch_size = min(RATINGS_PER_BATCH * rater_count // max(ratings.nnz, 1) + 1, rater_count)
        rng = np.random.default_rng(0)

        def compute_batch_loss(parameters: Parameters) -> Tensor:
            batch = ratings[rng.choice(rater_count, batch_size, replace=False)].tocoo()
            is_target = rng.random(batch.nnz) < TARGET_FRACTION
            is_input = ~is_target
            input_ratings = csr_matrix(
                (batch.data[is_input], (batch.row[is_input], batch.col[is_input])), batch.shape
            )
            user_biases, user_features = _build_user_features(input_ratings, film_means)
            user_vectors = sum_embeddings(parameters["input_embeddings"], user_features)

            rows = batch.row[is_target]
            film_indexes = batch.col[is_target]
            predictions = _predict_residuals(
                select_rows(user_vectors, rows),
                select_rows(parameters["film_vectors"], film_indexes),
                parameters["hidden_weights"],
                parameters["output_weights"],
            )
            residuals = batch.data[is_target] - film_means[film_indexes] - user_biases[rows]
            errors = predictions - predictions.new_tensor(residuals)
            return errors.square().sum() / max(len(film_indexes), 1)

        shapes = {
            "input_embeddings": (2 * film_count + 1, EMBEDDING_SIZE),
            "film_vectors": (film_count, EMBEDDING_SIZE),
            "hidden_weights": (2, EMBEDDING_SIZE, HIDDEN_SIZE),
            "output_weights": (HIDDEN_SIZE,),
        }
        step_count = MIN_STEP_COUNT + EPOCH_COUNT * ratings.nnz // RATINGS_PER_BATCH
        step_count = min(step_count, MAX_STEP_COUNT) if rater_count else 0
        trained = train_parameters(
            shapes, compute_batch_loss, step_count, LEARNING_RATE, WEIGHT_DECAY
        )
        return cls(film_means, **trained)

    @property
    def film_embeddings(self) -> np.ndarray:
        return self.film_vectors

    def score(self, query: Query) -> np.ndarray:
        rated = query.history[query.history.is_rated]
        ratings = csr_matrix(
            (rated.stars, rated.film_indexes, [0, len(rated)]), (1, len(self.film_means))
        )
        user_bias, user_features = _build_user_features(ratings, self.film_means)
        user_vector = user_features @ self.input_embeddings
        residuals = _predict_residuals(
            user_vector, self.film_vectors, self.hidden_weights, self.output_weights
        )
        return self.film_means + user_bias + residuals


def _predict_residuals(
    user_vectors: Any, film_vectors: Any, hidden_weights: Any, output_weights: Any
) -> Any:
    """Run the network on tensors or arrays. The sum equals one layer over the concatenation."""
    hidden = user_vectors @ hidden_weights[0] + film_vectors @ hidden_weights[1]
    return hidden.clip(0) @ output_weights


def _build_user_features(
    ratings: csr_matrix, film_means: np.ndarray
) -> tuple[np.ndarray, csr_matrix]:
    """Return each row's user bias, and its features: rated films, residuals and a constant."""
    user_count = ratings.shape[0]
    rating_counts = np.diff(ratings.indptr)
    rows = np.arange(user_count).repeat(rating_counts)
    deviations = ratings.data - film_means[ratings.indices]
    user_biases = np.bincount(rows, deviations, user_count) / (rating_counts + BIAS_DAMPING)
    scales = (rating_counts[rows] + BIAS_DAMPING) ** -0.5
    blocks = [
        csr_matrix((values, ratings.indices, ratings.indptr), ratings.shape)
        for values in (scales, scales * (deviations - user_biases[rows]))
    ]
    constant = csr_matrix(np.ones((user_count, 1)))
    return user_biases, hstack([*blocks, constant], "csr", np.float32)
