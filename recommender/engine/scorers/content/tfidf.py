"""TF-IDF over genres, tags, people and summaries. It needs no ratings from other users.

Salton and Buckley, "Term-Weighting Approaches in Automatic Text Retrieval", 1988.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack

from recommender.engine.data.credits import build_credit_indicators
from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

MAX_RECENT_LIKES = 50


@dataclass(frozen=True)
class TfIdf:
    """Similarity to the user's mean film: score(i) = mean_j(p_j * cosine(i, j))."""

    term_weights: csr_matrix  # (film, term), with rows of unit length

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Vectorize the films of `snapshot`."""
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.preprocessing import normalize

        credits = snapshot.films.credits
        field_counts = [
            csr_matrix(snapshot.films.genre_weights),
            snapshot.tags,
            build_credit_indicators(credits.directors + credits.writers + credits.cast),
            _count_terms(snapshot.details.summaries),
        ]
        shared_counts = [counts[:, counts.getnnz(axis=0) > 1] for counts in field_counts]
        # Each field is normalized separately, or a long summary would outweigh the director.
        field_weights = [
            TfidfTransformer().fit_transform(counts) for counts in shared_counts if counts.nnz
        ]
        if not field_weights:
            return cls(csr_matrix((len(snapshot.films), 0), dtype=np.float32))
        return cls(csr_matrix(normalize(hstack(field_weights, "csr", np.float32))))

    @property
    def film_embeddings(self) -> csr_matrix:
        return self.term_weights

    def score(self, query: Query) -> np.ndarray:
        history = query.history
        user_vector = _compute_entry_weights(history) @ self.term_weights[history.film_indexes]
        return self.term_weights @ user_vector

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        cosines = self._compute_cosines(film_indexes, query.history.film_indexes)
        return cosines * _compute_entry_weights(query.history)

    def _compute_cosines(
        self, film_indexes: np.ndarray | slice, other_indexes: np.ndarray
    ) -> np.ndarray:
        return (self.term_weights[film_indexes] @ self.term_weights[other_indexes].T).toarray()


class TfIdfNearest(TfIdf):
    """Similarity to the nearest recent like: score(i) = max_j(p_j * cosine(i, j)).

    j ranges over the latest `MAX_RECENT_LIKES` entries with p_j > 0.
    """

    def score(self, query: Query) -> np.ndarray:
        _, similarities = self._compare_with_recent_likes(query.history, slice(None))
        return similarities.max(axis=1, initial=0)

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        entry_indexes, similarities = self._compare_with_recent_likes(query.history, film_indexes)
        contributions = np.zeros((len(film_indexes), len(query.history)), np.float32)
        if entry_indexes.size:
            nearest_entries = entry_indexes[similarities.argmax(axis=1)]
            contributions[np.arange(len(film_indexes)), nearest_entries] = similarities.max(axis=1)
        return contributions

    def _compare_with_recent_likes(
        self, history: History, film_indexes: np.ndarray | slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the likes' entry indexes, and the weighted (film, like) similarities."""
        entry_indexes = np.flatnonzero(history.preference_weights > 0)[-MAX_RECENT_LIKES:]
        cosines = self._compute_cosines(film_indexes, history.film_indexes[entry_indexes])
        return entry_indexes, cosines * history.preference_weights[entry_indexes]


def _compute_entry_weights(history: History) -> np.ndarray:
    return history.preference_weights / max(len(history), 1)


def _count_terms(documents: Sequence[str]) -> csr_matrix:
    from sklearn.feature_extraction.text import HashingVectorizer

    vectorizer = HashingVectorizer(
        norm=None, alternate_sign=False, n_features=2**22, stop_words="english"
    )
    return vectorizer.transform(documents) if documents else csr_matrix((0, 0))
