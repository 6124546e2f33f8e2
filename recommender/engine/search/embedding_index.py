"""Cosine similarity between a query's sentence embedding and those of the films."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MAX_DIMENSION_COUNT = 256


@dataclass(frozen=True)
class EmbeddingIndex:
    """The embeddings, reduced to their main singular directions to save memory and time."""

    projection: np.ndarray  # shape (model dimension, reduced dimension)
    vectors: np.ndarray  # shape (film, reduced dimension), column-major

    @classmethod
    def fit(cls, embeddings: np.ndarray) -> Self:
        """Index the unit rows of `embeddings`. A zero row is given the mean of the others."""
        is_embedded = embeddings.any(axis=1)
        mean = embeddings.sum(axis=0) / max(int(is_embedded.sum()), 1)
        _, directions = np.linalg.eigh(embeddings.T @ embeddings)
        projection = directions[:, -MAX_DIMENSION_COUNT:].astype(np.float32)
        vectors = embeddings @ projection
        vectors[~is_embedded] = mean @ projection
        return cls(np.ascontiguousarray(projection), np.asfortranarray(vectors, np.float32))

    def score(self, query_embedding: np.ndarray) -> np.ndarray:
        return self.vectors @ (query_embedding.astype(np.float32) @ self.projection)
