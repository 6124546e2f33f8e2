"""Sparse similarities between rating vectors, for the k-nearest-neighbor scorers."""

from typing import Annotated, Literal

import numpy as np
from scipy.sparse import csr_matrix

# Not `type` statements: the specification parser inspects these annotations at run time.
SimilarityOption = Literal["cosine", "pearson"]
ThresholdOption = Annotated[float, (0, 1)]
NeighborCountOption = Annotated[int, (3, 1000)]

# The overlap at which a similarity is halved. Pearson's needs more: any two points give 1 or -1.
OVERLAP_SHRINKAGE = {"cosine": 5, "pearson": 50}
SIMILARITY_DAMPING = 0.3  # added to the denominator of a similarity-weighted mean


def compute_similarities(
    rows: csr_matrix, columns: csr_matrix, column_norms: np.ndarray, measure: str, threshold: float
) -> csr_matrix:
    """Return the similarity of each row of `rows` to each column of `columns`.

    A similarity s with n ratings in common becomes s * n / (n + OVERLAP_SHRINKAGE[measure]).

    Args:
        rows: Rating vectors. Ratings must be positive, so that all of the products computed
            here have the same sparsity pattern.
        columns: Rating vectors, as columns.
        column_norms: The Euclidean norm of each of `columns`.
        measure: "cosine", or "pearson", which uses only the ratings in common.
        threshold: The value that s must exceed to be stored.
    """
    row_mask = rows.sign()
    column_mask = columns.sign()
    pairs = _multiply_sorted(row_mask, column_mask)
    overlaps = pairs.data
    numerators = _multiply_sorted(rows, columns).data
    if measure == "cosine":
        row_norms = compute_row_norms(rows).repeat(np.diff(pairs.indptr))
        denominators = row_norms * column_norms[pairs.indices]
    else:
        sum_x = _multiply_sorted(rows, column_mask).data
        sum_y = _multiply_sorted(row_mask, columns).data
        sum_xx = _multiply_sorted(rows.power(2), column_mask).data
        sum_yy = _multiply_sorted(row_mask, columns.power(2)).data
        numerators = numerators - sum_x * sum_y / overlaps
        denominators = np.sqrt(
            (sum_xx - sum_x * sum_x / overlaps).clip(0)
            * (sum_yy - sum_y * sum_y / overlaps).clip(0)
        )
    values = np.divide(
        numerators, denominators, out=np.zeros_like(numerators), where=denominators > 1e-3
    )
    pairs.data = values * (values > threshold) * overlaps / (overlaps + OVERLAP_SHRINKAGE[measure])
    pairs.eliminate_zeros()
    return pairs


def compute_row_norms(matrix: csr_matrix) -> np.ndarray:
    return np.sqrt(matrix.power(2) @ np.ones(matrix.shape[1], np.float32))


def keep_top_k_per_row(matrix: csr_matrix, count: int) -> csr_matrix:
    """Return `matrix` with only the `count` largest values of each row. `matrix` is modified."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -count)[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix.copy()  # releases the memory of the removed values


def _multiply_sorted(left: csr_matrix, right: csr_matrix) -> csr_matrix:
    """Return the product with sorted indices. Converting twice is faster than `sort_indices`."""
    return (left @ right).tocsc().tocsr()
