"""Similarity between film embeddings."""

from enum import StrEnum, auto
from typing import Any

import numpy as np
from scipy.sparse import issparse

from recommender.engine.model import RecommenderModel
from recommender.engine.scorers import EmbeddingScorer

NORM_EXPONENT = 0.3  # of the reputation score, for the length of a film's vector
REPUTATION_SCALE = 0.3  # of the reputation score, as a coordinate for the distance


class SimilarityMeasure(StrEnum):
    COSINE = auto()
    DOT = auto()
    EUCLIDEAN = auto()  # the negated distance


def compute_embedding_similarity(
    model: RecommenderModel, film_index: int, measure: SimilarityMeasure
) -> np.ndarray:
    """Return every film's similarity to `film_index` under `measure`; higher is more similar.

    It uses the first selected method with a nonzero vector for the film, or else the default.
    """
    for scorer in model.ensemble.scorers:
        if isinstance(scorer, EmbeddingScorer):
            matrix = scorer.film_embeddings
            vector = matrix[[film_index]].toarray()[0] if issparse(matrix) else matrix[film_index]
            if vector.any():
                return _compare_embeddings(matrix, vector, measure)
    return _compare_default_vectors(model, film_index, measure)


def _compare_embeddings(
    embeddings: Any, vector: np.ndarray, measure: SimilarityMeasure
) -> np.ndarray:
    """Apply `measure` to `vector` and each row of the dense or sparse `embeddings`."""
    dot_products = embeddings @ vector
    if measure is SimilarityMeasure.DOT:
        return dot_products
    squares = embeddings.power(2) if issparse(embeddings) else embeddings**2
    squared_norms = squares @ np.ones_like(vector)
    if measure is SimilarityMeasure.COSINE:
        return dot_products / (np.sqrt(squared_norms * (vector @ vector)) + 1e-12)
    return -np.sqrt((squared_norms + vector @ vector - 2 * dot_products).clip(0))


def _compare_default_vectors(
    model: RecommenderModel, film_index: int, measure: SimilarityMeasure
) -> np.ndarray:
    """Apply `measure` to unit vectors whose cosine is `model.similarity`, scaled to at most 1.

    Reputation sets their length for the dot product, and is one more coordinate for the distance.
    """
    similarities = model.similarity.get_scores(film_index)
    cosines = similarities / similarities.max(initial=1)
    if measure is SimilarityMeasure.COSINE:
        return cosines
    reputations = model.reputation_scores
    if measure is SimilarityMeasure.DOT:
        return cosines * np.exp(NORM_EXPONENT * (reputations + reputations[film_index]))
    offsets = REPUTATION_SCALE * (reputations - reputations[film_index])
    return -np.sqrt(2 - 2 * cosines + offsets**2)
