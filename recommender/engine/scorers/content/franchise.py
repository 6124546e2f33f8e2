from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

RECENCY_HALF_LIFE = 8  # in ratings


@dataclass(frozen=True)
class FranchiseAffinity:
    """Recent engagement with the film's series. Matinee's own heuristic.

        score(i) = 2 * t / (1 + t),  t = sum(e_j * recency_j) over the j in the series of i

    The score saturates, so each further film of a series adds less.
    """

    series_indexes: np.ndarray

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Store the series of each film in `snapshot`. Nothing is learned."""
        return cls(snapshot.films.series_indexes)

    def score(self, query: Query) -> np.ndarray:
        entry_scores = self._score_entries(query.history)
        return self._sum_per_series(query.history, entry_scores).take(self.series_indexes)

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        entry_series = self.series_indexes[query.history.film_indexes]
        is_same_series = self.series_indexes[film_indexes, None] == entry_series
        return is_same_series * self._score_entries(query.history).astype(np.float32)

    @cache_per_history
    def _score_entries(self, history: History) -> np.ndarray:
        """Return each entry's part of the score of its series."""
        weights = history.engagement_weights * history.compute_recency_weights(RECENCY_HALF_LIFE)
        series_totals = self._sum_per_series(history, weights)
        return 2 * weights / (1 + series_totals[self.series_indexes[history.film_indexes]])

    def _sum_per_series(self, history: History, weights: np.ndarray) -> np.ndarray:
        entry_series = self.series_indexes[history.film_indexes]
        return np.bincount(entry_series, weights, len(self.series_indexes))
