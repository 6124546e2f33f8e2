from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.features import get_profile_features
from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import FactorizedScorer
from recommender.engine.scorers.factorization.lightfm_hybrid import LightFMScorer

HISTORY_WEIGHT = 8  # the mean rater's scores have weight 1
RECENCY_HALF_LIFE = 20  # in ratings
MIN_RECENCY_WEIGHT = 0.3
PRIOR_LIKE_COUNT = 8


@dataclass(frozen=True)
class StandaloneLightFM(FactorizedScorer):
    """`LightFMScorer` as a complete method, without the blend's other signals.

        score(i) = mean_user_score_i + demographic_score_i + HISTORY_WEIGHT * q_i . u
        u = sum_j d_j * p_j * q_j / |q_j| / (sum_j d_j * |p_j| + PRIOR_LIKE_COUNT)

    d_j is a recency weight. LightFM cannot embed a user between trainings, so Matinee's own
    estimate u replaces the user embedding.

    Kula, "Metadata Embeddings for User and Item Cold-start Recommendations", 2015.
    """

    lightfm: LightFMScorer
    film_vectors: np.ndarray  # q, scaled to a mean length of about 1

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Fit `LightFMScorer` on `snapshot`, and rescale its film embeddings."""
        lightfm = LightFMScorer.fit(snapshot)
        reference_norms = lightfm.film_norms[snapshot.reference_indexes]
        mean_norm = float(np.concatenate([reference_norms, [1]], dtype=float).mean())
        return cls(lightfm, lightfm.film_embeddings / mean_norm)

    @property
    def target_vectors(self) -> np.ndarray:
        return self.film_vectors

    @property
    def film_embeddings(self) -> np.ndarray:
        return self.film_vectors

    def compute_source_vectors(self, history: History) -> np.ndarray:
        recency_weights = history.compute_recency_weights(RECENCY_HALF_LIFE)
        decay = MIN_RECENCY_WEIGHT + (1 - MIN_RECENCY_WEIGHT) * recency_weights
        total_weight = abs(history.preference_weights) @ decay + PRIOR_LIKE_COUNT
        entry_weights = HISTORY_WEIGHT * decay / total_weight
        return self.lightfm.compute_source_vectors(history) * entry_weights[:, None]

    def score(self, query: Query) -> np.ndarray:
        demographic_scores = self.lightfm.score_user_features(get_profile_features(query.profile))
        return self.lightfm.mean_user_scores + demographic_scores + super().score(query)
