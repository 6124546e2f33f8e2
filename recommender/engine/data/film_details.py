"""The film metadata that only training reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.array_operations import normalize_rows

TOPIC_COUNT = 48
MIN_FILMS_PER_TERM = 3
MAX_TERM_FRACTION = 0.2  # a commoner term is boilerplate, such as "directed" or "stars"


@dataclass(frozen=True)
class FilmDetails:
    """Parallel sequences with one element per film."""

    titles: Sequence[str]
    summaries: Sequence[str]
    tags: Sequence[Sequence[str]]
    countries: Sequence[Sequence[str]]
    runtimes: np.ndarray  # in minutes; 0 if unknown
    # Unit vectors of the story texts. A film without one has zeros; if none has, the width is 0.
    embeddings: np.ndarray
    encoder_digest: str = ""  # identifies the language model that computed `embeddings`

    @classmethod
    def build_empty(cls, film_count: int) -> Self:
        return cls(
            titles=[""] * film_count,
            summaries=[""] * film_count,
            tags=[[]] * film_count,
            countries=[[]] * film_count,
            runtimes=np.zeros(film_count),
            embeddings=np.zeros((film_count, 0), np.float32),
        )

    def reduce_embeddings(self, component_count: int) -> np.ndarray:
        """Return unit vectors of the first `component_count` principal components, or zeros."""
        is_embedded = self.embeddings.any(axis=1)
        if not is_embedded.any():
            return np.zeros((len(is_embedded), 0), np.float32)
        centered = (self.embeddings - self.embeddings[is_embedded].mean(axis=0)) * is_embedded[
            :, None
        ]
        _, directions = np.linalg.eigh(centered.T @ centered)
        return normalize_rows(centered @ directions[:, -component_count:])

    @cached_property
    def summary_topics(self) -> np.ndarray:
        """Per film, the topic vector of every term in its summary, including names."""
        from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

        no_topics = np.zeros((len(self.summaries), 0), np.float32)
        if not any(self.summaries):
            return no_topics
        vectorizer = HashingVectorizer(
            stop_words="english", norm=None, alternate_sign=False, dtype=np.float32
        )
        counts = vectorizer.transform(self.summaries)
        film_counts = counts.getnnz(axis=0)
        max_film_count = MAX_TERM_FRACTION * len(self.summaries)
        counts = counts[:, (film_counts >= MIN_FILMS_PER_TERM) & (film_counts <= max_film_count)]
        if not counts.nnz:
            return no_topics
        weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
        return compute_topic_vectors(weights, TOPIC_COUNT)


def compute_topic_vectors(term_weights: csr_matrix, topic_count: int) -> np.ndarray:
    """Return a unit vector per row by latent semantic analysis; zero for a row without terms.

    Deerwester et al., "Indexing by Latent Semantic Analysis", 1990.
    """
    from sklearn.utils.extmath import randomized_svd

    if not term_weights.nnz:
        return np.zeros((term_weights.shape[0], 0), np.float32)
    topic_count = min(topic_count, *term_weights.shape)
    _, _, topics = randomized_svd(term_weights, topic_count, n_iter=3, random_state=0)
    vectors = term_weights @ topics.T
    has_terms = term_weights.getnnz(axis=1) > 0
    return normalize_rows(vectors - vectors[has_terms].mean(axis=0)) * has_terms[:, None]
