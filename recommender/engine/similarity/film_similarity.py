"""One similarity for all films, whether or not the site has ratings of them."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any
from weakref import proxy

import numpy as np
from scipy.sparse import csr_matrix, hstack, issparse

from recommender.engine.data.array_operations import gather_rows
from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.ensemble.signals import Signals
from recommender.engine.scorers.heuristic.bayesian_average import BayesianAverage
from recommender.engine.similarity.film_attributes import FilmAttributes

# By field of `FilmAttributes`, in standard deviations of a collaborative signal.
ATTRIBUTE_WEIGHTS = {
    "genres": 4.0,
    "subgenres": 1.5,
    "filmography": 1.5,
    "period": 1.5,
    "topics": 0.8,
    "embeddings": 3.0,
    "keywords": 6.0,
    "countries": 1.4,
    "directors": 1.6,
    "writers": 0.5,
    "cast": 1.5,
    "series": 1.5,
}
AUDIENCE_WEIGHTS = {"taste": 0.5, "ease": 0.12, "together": 0.12}  # by signal
AUDIENCE_PRIOR_RATING_COUNT = 5
CACHE_BYTES = 24_000_000  # per process

type FilmIndexes = Sequence[int] | np.ndarray


class FilmSimilarity:
    """similarity(i, j) = sum_a weight_a * (a_i . a_j) + evidence_i * evidence_j * audience(i, j)

    a ranges over the attributes, and audience is a sum of standardized collaborative signals. A
    film with n ratings has the evidence n / (n + AUDIENCE_PRIOR_RATING_COUNT).
    """

    def __init__(
        self, attributes: FilmAttributes, signals: Signals, average: BayesianAverage
    ) -> None:
        self.attributes = attributes
        self.signals = signals
        rating_counts = average.rating_counts.astype(np.float32)
        self.evidence = rating_counts / (rating_counts + AUDIENCE_PRIOR_RATING_COUNT)
        # Capturing `self` would create a reference cycle that only the garbage collector frees.
        weak_self = proxy(self)
        cache = lru_cache(CACHE_BYTES // (self.evidence.nbytes + 1))
        self.get_scores = cache(lambda seed_index: weak_self.compute_scores([seed_index]))

    def compute_scores(self, seed_indexes: FilmIndexes) -> np.ndarray:
        """Return every film's similarity to the mean of `seed_indexes`.

        `get_scores(seed_index)` is the LRU-cached result for one seed.
        """
        scores = self._compute_audience_term(seed_indexes) + self._compute_sparse_term(seed_indexes)
        for name, weight in ATTRIBUTE_WEIGHTS.items():
            if not issparse(matrix := getattr(self.attributes, name)):
                scores += matrix @ (weight * _compute_mean_row(matrix, seed_indexes))
        return scores

    def compute_terms(self, seed_index: int, film_indexes: np.ndarray) -> dict[str, np.ndarray]:
        """Return the terms that sum to the similarity of `film_indexes` to `seed_index`.

        The keys are those of `ATTRIBUTE_WEIGHTS`, and "audience".
        """
        terms = {}
        for name, weight in ATTRIBUTE_WEIGHTS.items():
            matrix = getattr(self.attributes, name)
            terms[name] = weight * (matrix[film_indexes] @ _compute_mean_row(matrix, [seed_index]))
        audience = self.get_scores(seed_index)[film_indexes] - sum(terms.values())
        has_evidence = self.evidence[seed_index] * self.evidence[film_indexes] > 0
        return terms | {"audience": audience * has_evidence}

    def build_vectors(self, film_indexes: np.ndarray) -> csr_matrix:
        """Return vectors whose dot products approximate the similarities among `film_indexes`.

        Of the collaborative signals, only LightFM has vectors. The filmography is omitted, because
        it repeats the genres, which clustering weights separately.
        """
        blocks = [
            np.sqrt(weight) * getattr(self.attributes, name)[film_indexes]
            for name, weight in ATTRIBUTE_WEIGHTS.items()
            if name != "filmography"
        ]
        taste_vectors = self.signals.taste.film_vectors[film_indexes]
        blocks.append(self.evidence[film_indexes, None] * taste_vectors)
        return hstack([csr_matrix(block) for block in blocks], "csr")

    @cached_property
    def _sparse_attributes(self) -> dict[str, csr_matrix]:
        matrices = {name: getattr(self.attributes, name) for name in ATTRIBUTE_WEIGHTS}
        return {name: matrix for name, matrix in matrices.items() if issparse(matrix)}

    @cached_property
    def _inverted_index(self) -> csr_matrix:
        """The weighted sparse attributes of all films, with shape (term, film)."""
        blocks = [
            ATTRIBUTE_WEIGHTS[name] * block for name, block in self._sparse_attributes.items()
        ]
        return hstack(blocks, "csr", np.float32).T.tocsr()

    def _compute_sparse_term(self, seed_indexes: FilmIndexes) -> np.ndarray:
        """Return the sparse attributes' part of the similarity, reading only the seeds' terms."""
        terms, values, offset = [], [], 0
        for matrix in self._sparse_attributes.values():
            _, columns, data = gather_rows(matrix, np.asarray(seed_indexes))
            terms.append(offset + columns)
            values.append(data)
            offset += matrix.shape[1]
        unique_terms, groups = np.unique(np.concatenate(terms), return_inverse=True)
        means = np.bincount(groups, np.concatenate(values)) / len(seed_indexes)
        return means.astype(np.float32) @ self._inverted_index[unique_terms]

    def _compute_audience_term(self, seed_indexes: FilmIndexes) -> np.ndarray:
        seed_evidence = self.evidence[seed_indexes]
        if not seed_evidence.any():
            return np.zeros_like(self.evidence)
        query = Query(History.from_columns(np.compress(seed_evidence > 0, seed_indexes)))
        scores = self.signals.compute_weighted_sum(query, AUDIENCE_WEIGHTS)
        return seed_evidence.mean() * self.evidence * scores


def _compute_mean_row(matrix: Any, row_indexes: FilmIndexes) -> np.ndarray:
    """Return the mean of `row_indexes` of the dense or CSR `matrix`, as a dense vector."""
    if not issparse(matrix):
        return matrix[row_indexes].mean(axis=0)
    _, columns, values = gather_rows(matrix, np.asarray(row_indexes))
    row = np.zeros(matrix.shape[1], np.float32)
    np.add.at(row, columns, values / len(row_indexes))
    return row
