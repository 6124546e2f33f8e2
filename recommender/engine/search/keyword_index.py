"""Keyword ranking by BM25F, over terms and two-word phrases.

Robertson, Zaragoza and Taylor, "Simple BM25 Extension to Multiple Weighted Fields", 2004.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, diags

from recommender.engine.search.terms import TermSequences, find_sorted

# "summary" includes the credits that "story" omits, so that an actor's name matches weakly.
FIELD_WEIGHTS = {"story": 1.0, "title": 0.7, "genres": 0.7, "tags": 1.0, "summary": 0.2}
PHRASE_FIELDS = ("story", "title", "genres", "tags")
SATURATION = 0.7  # k1 in BM25
LENGTH_NORMALIZATION = 0.4  # b in BM25
MAX_RELATIVE_LENGTH = 4.0  # times a field's mean length
MIN_FILMS_PER_PHRASE = 2


class KeywordScores(NamedTuple):
    """Per film, the BM25 score of each kind of match."""

    terms: np.ndarray
    phrases: np.ndarray


@dataclass(frozen=True)
class KeywordIndex:
    term_weights: csr_matrix  # shape (term, film)
    phrase_keys: np.ndarray  # sorted: see `_compute_phrase_keys`
    phrase_weights: csr_matrix  # shape (phrase, film)

    @classmethod
    def fit(cls, fields: Mapping[str, TermSequences], shape: tuple[int, int]) -> Self:
        """Index `fields`, which has the keys of `FIELD_WEIGHTS`. `shape` is (film, term)."""
        frequencies = sum(
            FIELD_WEIGHTS[name] * _normalize_counts(field.count_terms(shape))
            for name, field in fields.items()
        )
        phrase_keys, phrase_counts = _count_phrases(fields, shape)
        return cls(
            _compute_bm25_weights(frequencies),
            phrase_keys,
            _compute_bm25_weights(_normalize_counts(phrase_counts)),
        )

    def score(self, term_indexes: np.ndarray) -> KeywordScores:
        """Score all films for a query's `term_indexes`, in reading order; -1 is an unknown term."""
        keys = _compute_phrase_keys(term_indexes, self.term_weights.shape[0])
        return KeywordScores(
            _sum_rows(self.term_weights, term_indexes),
            _sum_rows(self.phrase_weights, find_sorted(self.phrase_keys, keys)),
        )

    def get_idf(self, term_indexes: np.ndarray) -> np.ndarray:
        """Return the inverse document frequency of each of `term_indexes`."""
        row_starts = self.term_weights.indptr
        film_counts = row_starts[term_indexes + 1] - row_starts[term_indexes]
        return _compute_idf(film_counts, self.term_weights.shape[1])


def _sum_rows(matrix: csr_matrix, row_indexes: np.ndarray) -> np.ndarray:
    """Return the sum of the distinct rows in `row_indexes`, ignoring the index -1."""
    rows = matrix[np.unique(row_indexes[row_indexes >= 0])]
    return np.ones(rows.shape[0], np.float32) @ rows


def _compute_idf(film_counts: np.ndarray, catalog_size: int) -> np.ndarray:
    return np.log((catalog_size + 1) / (film_counts + 0.5))


def _normalize_counts(counts: csr_matrix) -> csr_matrix:
    """Return the (film, term) `counts` as frequencies, which are 1 in a row of average length.

    Against keyword stuffing, repeating a term earns nothing, and a row that is longer than
    `MAX_RELATIVE_LENGTH` loses weight quadratically.
    """
    lengths = counts.sum(axis=1).A1
    lengths /= lengths.sum().clip(1) / (np.count_nonzero(lengths) or 1)
    norms = 1 - LENGTH_NORMALIZATION + LENGTH_NORMALIZATION * lengths
    norms *= np.maximum(lengths / MAX_RELATIVE_LENGTH, 1)
    return diags(1 / norms) @ counts.sign()


def _compute_bm25_weights(frequencies: csr_matrix) -> csr_matrix:
    """Convert length-normalized (film, term) `frequencies` to (term, film) weights."""
    weights = csr_matrix(frequencies.T, dtype=np.float32)
    film_counts = weights.getnnz(axis=1)
    idf = _compute_idf(film_counts, weights.shape[1]).repeat(film_counts)
    weights.data *= idf * (SATURATION + 1) / (weights.data + SATURATION)
    return weights


def _compute_phrase_keys(term_indexes: np.ndarray, term_count: int) -> np.ndarray:
    """Return an integer for each two adjacent `term_indexes`; -1 if either is -1."""
    first, second = term_indexes[:-1], term_indexes[1:]
    return np.where((first >= 0) & (second >= 0), first * term_count + second, -1)


def _count_phrases(
    fields: Mapping[str, TermSequences], shape: tuple[int, int]
) -> tuple[np.ndarray, csr_matrix]:
    """Return the sorted keys of the phrases that films share, and the (film, phrase) counts."""
    film_count, term_count = shape
    film_indexes, keys = [], []
    for field in (fields[name] for name in PHRASE_FIELDS):
        is_same_film = np.diff(field.film_indexes) == 0
        film_indexes.append(field.film_indexes[1:][is_same_film])
        keys.append(_compute_phrase_keys(field.term_indexes, term_count)[is_same_film])
    phrase_keys, phrase_indexes = np.unique(np.concatenate(keys), return_inverse=True)
    phrases = TermSequences(np.concatenate(film_indexes), phrase_indexes)
    counts = phrases.count_terms((film_count, len(phrase_keys)))
    is_shared = counts.getnnz(axis=0) >= MIN_FILMS_PER_PHRASE
    return phrase_keys[is_shared], counts[:, is_shared]
