from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.array_operations import take_rows
from recommender.engine.data.content_features import build_content_features
from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

COVARIANCE_RIDGE = 0.15
PRIOR_ENTRY_COUNT = 10  # pseudo-entries of the typical film, added to each view
# (half-life in ratings, weight) for the long-term and the short-term view of a history.
VIEWS = ((150, 1.0), (10, 0.3))


@dataclass(frozen=True)
class ContentProfile:
    """Linear discriminant analysis of the user's films against those that everyone watches.

        score(i) = x_i' (S + COVARIANCE_RIDGE * I)^-1 sum_j w_j x_j

    x holds a film's content features, centered on everyone's films, whose covariance is S. w_j is
    max(p_j, 0), weighted by recency and normalized. The score approximates the log of how much
    likelier this user is than others to watch and like the film.

    Hariharan, Malik and Ramanan, "Discriminative Decorrelation for Clustering and
    Classification", 2012.
    """

    film_embeddings: np.ndarray  # x, whitened so that the formula is a dot product

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Whiten the content features of the films in `snapshot`."""
        features = build_content_features(snapshot)
        covariance = (features.T * snapshot.attention_shares) @ features
        variances, directions = np.linalg.eigh(covariance)
        whitening = directions / np.sqrt(variances + COVARIANCE_RIDGE)
        # Column-major, which halves the time of a product with a vector.
        return cls(np.asfortranarray(features @ whitening.astype(np.float32)))

    def score(self, query: Query) -> np.ndarray:
        entry_vectors, entry_weights = self._embed_entries(query.history)
        return self.film_embeddings @ (entry_weights @ entry_vectors)

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        entry_vectors, entry_weights = self._embed_entries(query.history)
        return self.film_embeddings[film_indexes] @ entry_vectors.T * entry_weights

    @cache_per_history
    def _embed_entries(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        """Return the vector and the weight of each entry of `history`."""
        # A disliked film counts for nothing: the user still chose to watch one of its kind.
        like_weights = history.preference_weights.clip(0)
        entry_weights = np.zeros(len(history), np.float32)
        for half_life, view_weight in VIEWS:
            weights = like_weights * history.compute_recency_weights(half_life)
            entry_weights += view_weight * weights / (weights.sum() + PRIOR_ENTRY_COUNT)
        return take_rows(self.film_embeddings, history.film_indexes), entry_weights
