from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.array_operations import compute_log_scales
from recommender.engine.data.features import build_film_features
from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import FactorizedScorer

RECENCY_HALF_LIFE = 15  # in ratings
MIN_ENTRY_WEIGHT = 1e-5
PRIOR_LIKE_COUNT = 6  # pseudo-likes at the base rates, added to every history
PERIOD_WEIGHT = 1 / 3  # a film has two period features, which are strongly correlated
BASE_RATE_SMOOTHING = 0.01  # likes per film, so that a new site uses the catalogue's frequencies


@dataclass(frozen=True)
class FeatureLift(FactorizedScorer):
    """The log lift of a film's genres and period in the user's likes. Matinee's own heuristic.

        score(i) = sum_f feature_weights[i, f] * log(user_rate_f / base_rate_f)

    user_rate_f is the frequency of feature f in the user's recency-weighted likes, shrunk towards
    the base rate. Likes that match the base rates score 0.
    """

    film_features: np.ndarray  # (film, feature)
    feature_weights: np.ndarray  # the same, normalized so that many genres earn no more than a few
    base_rates: np.ndarray  # each feature's frequency in all raters' likes

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Compute the base rates from the positive interactions in `snapshot`."""
        films = snapshot.films
        film_features = build_film_features(films).toarray()
        period_features = film_features[:, len(films.genre_names) :]
        feature_weights = np.c_[
            films.normalized_genres * films.genre_weights, PERIOD_WEIGHT * period_features
        ]
        like_counts = snapshot.sum_per_film(snapshot.interactions.is_positive) + BASE_RATE_SMOOTHING
        feature_counts = like_counts @ film_features + BASE_RATE_SMOOTHING
        base_rates = feature_counts / (like_counts.sum() + BASE_RATE_SMOOTHING)
        return cls(film_features, np.asfortranarray(feature_weights), base_rates)

    @property
    def target_vectors(self) -> np.ndarray:
        return self.feature_weights

    def compute_source_vectors(self, history: History) -> np.ndarray:
        recency_weights = history.compute_recency_weights(RECENCY_HALF_LIFE)
        like_weights = history.preference_weights.clip(0) * recency_weights
        entry_indexes = np.flatnonzero(like_weights > MIN_ENTRY_WEIGHT)
        entry_features = self.film_features[history.film_indexes[entry_indexes]]
        excess_lifts = like_weights[entry_indexes, None] * (entry_features / self.base_rates - 1)
        excess_lifts /= like_weights.sum() + PRIOR_LIKE_COUNT

        log_scales = compute_log_scales(excess_lifts.sum(axis=0))
        source_vectors = np.zeros((len(history), len(self.base_rates)), np.float32)
        source_vectors[entry_indexes] = excess_lifts * log_scales
        return source_vectors
