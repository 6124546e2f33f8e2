"""Infers genres from a description's terms, which ranks films whose summary tells no story."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.search.terms import find_sorted

PRIOR_FILM_COUNT = 20  # smooths a term's genre shares towards those of the catalog
MIN_FILMS_PER_TERM = 3


@dataclass(frozen=True)
class GenreClassifier:
    """Naive Bayes: score(film) = sum over terms of log P(genres | term) / P(genres)."""

    term_indexes: np.ndarray  # sorted; the terms that have a row in `log_ratios`
    log_ratios: np.ndarray  # shape (term, genre + 1); the last column is the intercept
    film_genres: np.ndarray  # shape (genre + 1, film); the last row: has any genre

    @classmethod
    def fit(cls, term_counts: csr_matrix, genres: np.ndarray) -> Self:
        """Learn from the (film, term) `term_counts` and the (film, genre) weights `genres`."""
        is_example = genres.any(axis=1) & (term_counts.getnnz(axis=1) > 0)
        occurrences = (term_counts[is_example] > 0).astype(np.float32)
        film_counts = occurrences.getnnz(axis=0)
        term_indexes = np.flatnonzero(film_counts >= MIN_FILMS_PER_TERM)
        base_rates = (genres[is_example].sum(axis=0) + 1) / (is_example.sum() + 2)
        genre_counts = (occurrences.T @ genres[is_example])[term_indexes]
        shares = genre_counts + PRIOR_FILM_COUNT * base_rates
        shares /= film_counts[term_indexes, None] + PRIOR_FILM_COUNT
        absent_ratios = np.log((1 - shares) / (1 - base_rates))
        log_ratios = np.c_[np.log(shares / base_rates) - absent_ratios, absent_ratios.sum(axis=1)]
        film_genres = np.c_[genres, genres.any(axis=1)].T
        return cls(
            term_indexes,
            log_ratios.astype(np.float32),
            np.ascontiguousarray(film_genres, np.float32),
        )

    def score(self, term_indexes: np.ndarray) -> np.ndarray:
        """Return the log-likelihood ratio of each film's genres; 0 for a film without any."""
        rows = np.unique(find_sorted(self.term_indexes, term_indexes))
        return self.log_ratios[rows[rows >= 0]].sum(axis=0) @ self.film_genres
