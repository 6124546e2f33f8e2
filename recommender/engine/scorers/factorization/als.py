from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from policy.rating_statistics import MIN_LIKED_STARS
from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import FactorizedScorer

AGE_HALF_LIFE = 0.5  # as a fraction of all interactions
MAX_PENALTY_PER_RATER = 0.1  # a larger penalty shrinks a small site's factors to zero
POSITIVE_CONFIDENCE = 5  # an unobserved film has confidence 1


@dataclass(frozen=True)
class ImplicitALS(FactorizedScorer):
    """Weighted matrix factorization of implicit feedback, fitted by the `implicit` library.

        score(i) = y_i . x,  x = (Y'CY + penalty * I)^-1 Y'Cp

    Y holds the film factors, C the user's confidences and p their binary preferences.

    Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets", 2008.
    """

    film_vectors: np.ndarray
    regularized_gram: np.ndarray  # Y'Y + penalty * I

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        *,
        factors: Annotated[int, (1, 256)] = 64,
        penalty: Annotated[float, (0.001, 1000)] = 75,
    ) -> Self:
        """Fit the film factors, giving recent interactions more confidence.

        Args:
            snapshot: The training data.
            factors: The number of latent factors.
            penalty: The L2 penalty, capped at `MAX_PENALTY_PER_RATER` per active rater.
        """
        from implicit.cpu.als import AlternatingLeastSquares
        from threadpoolctl import threadpool_limits

        age_weights = 2 * 0.5 ** (snapshot.relative_ages / AGE_HALF_LIFE)
        excess_confidences = _compute_excess_confidences(snapshot.interactions)
        confidences = snapshot.build_matrix(excess_confidences * age_weights)
        confidences.data += 1
        rater_count = np.count_nonzero(confidences.getnnz(axis=1))
        penalty = min(penalty, MAX_PENALTY_PER_RATER * (rater_count + 1))
        film_vectors = np.zeros((len(snapshot.films), factors), np.float32)
        if confidences.nnz:
            with threadpool_limits(1, "blas"):  # `implicit` manages its own threads
                model = AlternatingLeastSquares(factors, penalty, num_threads=1, random_state=0)
                model.fit(confidences, show_progress=False)
            film_vectors = model.item_factors
        return cls(film_vectors, film_vectors.T @ film_vectors + penalty * np.eye(factors))

    @property
    def target_vectors(self) -> np.ndarray:
        return self.film_vectors

    @property
    def film_embeddings(self) -> np.ndarray:
        return self.film_vectors

    def compute_source_vectors(self, history: History) -> np.ndarray:
        entry_vectors = self.film_vectors[history.film_indexes]
        excess_confidences = _compute_excess_confidences(history)
        excess_gram = entry_vectors.T @ (entry_vectors * excess_confidences[:, None])
        inverse_gram = np.linalg.inv(self.regularized_gram + excess_gram)
        confidences = (excess_confidences + history.confidence_weights) * (excess_confidences > 0)
        return entry_vectors * confidences[:, None] @ inverse_gram


def _compute_excess_confidences(history: History) -> np.ndarray:
    """Return each entry's confidence minus 1, which is 0 unless the film was liked."""
    is_liked = history.stars >= MIN_LIKED_STARS
    return (POSITIVE_CONFIDENCE - 1) * history.preference_weights * is_liked
