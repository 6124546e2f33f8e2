"""Array operations shared by the scorers and the ranking code."""

import numpy as np
from scipy.sparse import csr_matrix

SAMPLE_STRIDE = 11


def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale each row of `matrix` to unit L2 norm. Zero rows remain zero."""
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)


def compute_log_scales(totals: np.ndarray) -> np.ndarray:
    """Return log(1 + `totals`) / `totals`, which scales each total's parts to sum to that log."""
    return np.divide(np.log1p(totals), totals, np.ones_like(totals), where=totals != 0)


def take_rows(matrix: np.ndarray, row_indexes: np.ndarray) -> np.ndarray:
    """Return `matrix[row_indexes]` for a column-major `matrix`, reading it in memory order."""
    return matrix.T.take(row_indexes, axis=1).T


def gather_rows(
    matrix: csr_matrix, row_indexes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and values of the stored elements of `matrix[row_indexes]`.

    SciPy's indexing builds and validates a matrix, which costs more than reading a few rows.
    """
    starts = matrix.indptr[row_indexes]
    lengths = matrix.indptr[row_indexes + 1] - starts
    rows = np.arange(len(row_indexes)).repeat(lengths)
    positions = np.arange(len(rows)) + (starts + lengths - lengths.cumsum())[rows]
    return rows, matrix.indices[positions], matrix.data[positions]


def select_top_k(scores: np.ndarray, candidate_mask: np.ndarray, k: int) -> np.ndarray:
    """Return the indexes of the `k` highest `scores` within `candidate_mask`, highest first.

    Ties are ordered by ascending index.
    """
    # The k-th highest score of a sample is a lower bound on the k-th highest overall, so it
    # eliminates most candidates cheaply.
    sample = scores[::SAMPLE_STRIDE][candidate_mask[::SAMPLE_STRIDE]]
    if 0 < k <= len(sample):
        candidate_mask = candidate_mask & (scores >= np.partition(sample, -k)[-k])
    indexes = np.flatnonzero(candidate_mask)
    if 0 < k < len(indexes):
        candidate_scores = scores[indexes]
        indexes = indexes[candidate_scores >= np.partition(candidate_scores, -k)[-k]]
    return indexes[np.argsort(-scores[indexes], kind="stable")[:k]]
