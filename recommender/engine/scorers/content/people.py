"""Affinity for the people who made a film. Matinee's own heuristics."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix

from recommender.engine.data.array_operations import gather_rows
from recommender.engine.data.content_features import LEADING_CAST_SIZE
from recommender.engine.data.credits import Credits, build_credit_indicators
from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

RECENCY_HALF_LIFE = 10  # in ratings


@dataclass(frozen=True)
class PersonAffinity(ABC):
    """The user's preference for the films that share people with film i.

        score(i) = sign(t) * log(1 + |t|),  t = sum_j w_j * (links_i . links_j)

    w_j is p_j, raised for the latest entries. The logarithm makes each further film add less.
    """

    links: csr_matrix  # (film, person)

    LINK_SCALE = 1.0  # the product of the links of two films with the same people
    RECENCY_BOOST = 1.5

    @staticmethod
    @abstractmethod
    def select_people(credits: Credits) -> csr_matrix:
        """Return a (film, person) matrix with 1 for each credit that counts."""

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Store the credits in `snapshot`, with unit length for each film. Nothing is learned."""
        indicators = cls.select_people(snapshot.films.credits)
        scales = np.sqrt(cls.LINK_SCALE / indicators.getnnz(axis=1).clip(1))
        links = csr_matrix(indicators.multiply(scales[:, None]), dtype=np.float32)
        return cls(links[:, links.getnnz(axis=0) > 1])

    def score(self, query: Query) -> np.ndarray:
        entries, people, values = gather_rows(self.links, query.history.film_indexes)
        weights = values * self._compute_entry_weights(query.history)[entries]
        person_weights = np.bincount(people, weights, self.links.shape[1]).astype(np.float32)
        totals = np.atleast_1d(self._coordinate_links @ person_weights)  # a scalar for one film
        return np.copysign(np.log(1 + abs(totals)), totals)  # `log1p` is not vectorized

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        history = query.history
        entries_by_film = np.full(self.links.shape[0], -1, np.int32)
        entries_by_film[history.film_indexes] = np.arange(len(history))
        # Every path from one of the films, through a person, to an entry of the history.
        rows, people, values = gather_rows(self.links, film_indexes)
        links, other_films, other_values = gather_rows(self._films_by_person, people)
        paths = np.flatnonzero(entries_by_film[other_films] >= 0)
        links, entries = links[paths], entries_by_film[other_films[paths]]
        rows = rows[links]
        products = (
            values[links] * other_values[paths] * self._compute_entry_weights(history)[entries]
        )

        magnitudes = abs(np.bincount(rows, products)) + 1e-9
        products *= (np.log1p(magnitudes) / magnitudes)[rows]
        contributions = np.zeros((len(film_indexes), len(history)), np.float32)
        np.add.at(contributions, (rows, entries), products)
        return contributions

    @cached_property
    def _coordinate_links(self) -> coo_matrix:
        """`links` in the format whose product is fastest when rows have few elements."""
        return self.links.tocoo()

    @cached_property
    def _films_by_person(self) -> csr_matrix:
        return self.links.T.tocsr()

    @cache_per_history
    def _compute_entry_weights(self, history: History) -> np.ndarray:
        boosts = 1 + self.RECENCY_BOOST * history.compute_recency_weights(RECENCY_HALF_LIFE)
        return history.preference_weights * boosts


class DirectorAffinity(PersonAffinity):
    LINK_SCALE = 3.0
    RECENCY_BOOST = 0.5

    @staticmethod
    def select_people(credits: Credits) -> csr_matrix:
        return build_credit_indicators(credits.directors)


class CastAffinity(PersonAffinity):
    """Covers the leading cast, and the writers who did not also direct the film."""

    @staticmethod
    def select_people(credits: Credits) -> csr_matrix:
        writers = build_credit_indicators(credits.writers)
        writers -= writers.multiply(build_credit_indicators(credits.directors))
        return build_credit_indicators(credits.cast, LEADING_CAST_SIZE).maximum(writers)
