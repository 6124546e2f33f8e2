"""Who made each film, as sparse matrices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.array_operations import gather_rows


@dataclass(frozen=True)
class Credits:
    """Each matrix has shape (film, person), and holds the billing position, counted from 1."""

    person_ids: np.ndarray  # database ids, ascending
    directors: csr_matrix
    writers: csr_matrix
    cast: csr_matrix

    @classmethod
    def build_empty(cls, film_count: int) -> Self:
        no_credits = csr_matrix((film_count, 0), dtype=np.int16)
        return cls(np.empty(0, np.int64), no_credits, no_credits, no_credits)

    def build_director_mask(self, person_index: int) -> np.ndarray:
        """Return a mask of the films that `person_index` directed."""
        mask = np.zeros(self.directors.shape[0], bool)
        _, film_indexes, _ = gather_rows(self._films_by_director, np.array([person_index]))
        mask[film_indexes] = True
        return mask

    def count_directed_films(self, person_indexes: np.ndarray, film_mask: np.ndarray) -> np.ndarray:
        """Return how many films in `film_mask` each of `person_indexes` directed."""
        rows, film_indexes, _ = gather_rows(self._films_by_director, person_indexes)
        return np.bincount(rows[film_mask[film_indexes]], minlength=len(person_indexes))

    @cached_property
    def _films_by_director(self) -> csr_matrix:
        return build_credit_indicators(self.directors).T.tocsr()


def build_credit_indicators(positions: csr_matrix, max_position: float = np.inf) -> csr_matrix:
    """Return a (film, person) matrix with 1 for each credit up to `max_position`."""
    indicators = positions.astype(np.float32)
    indicators.data = (indicators.data <= max_position).astype(np.float32)
    indicators.eliminate_zeros()
    return indicators
