from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import FactorizedScorer

PRIOR_PREFERENCE = 0.2  # for every genre, so that an empty history ranks by popularity


@dataclass(frozen=True)
class GenrePopularity(FactorizedScorer):
    """Popularity within each genre, weighted by the user's genres. Matinee's own heuristic.

        score(i) = sum_g popularity[i, g] * (PRIOR_PREFERENCE + sum_j p_j * genres[j, g])

    A film's popularity in genre g is relative to the genre's most liked film.
    """

    genres: np.ndarray  # (film, genre), with rows of unit length
    popularity: np.ndarray  # (film, genre)

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Count the positive interactions in `snapshot` by film and genre."""
        genres = snapshot.films.normalized_genres
        like_counts = genres * snapshot.sum_per_film(snapshot.interactions.is_positive)[:, None]
        return cls(genres, genres * like_counts / like_counts.max(axis=0, initial=1))

    @property
    def target_vectors(self) -> np.ndarray:
        return self.popularity

    def compute_source_vectors(self, history: History) -> np.ndarray:
        return self.genres[history.film_indexes] * history.preference_weights[:, None]

    def score(self, query: Query) -> np.ndarray:
        return super().score(query) + PRIOR_PREFERENCE * self.popularity.sum(axis=1)
