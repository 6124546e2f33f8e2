"""Ridge regression solvers: w = (X'X + diag(penalties))^-1 X'y."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_matrix

BLOCK_SIZE = 50_000  # observations per dense batch


def build_design_matrix(vectors: np.ndarray) -> np.ndarray:
    """Return `vectors`, rows of [bias, *factors], with each bias replaced by 1.

    The coefficient of that column is then the bias of the other side of the factorization.
    """
    return np.c_[np.ones(len(vectors), vectors.dtype), vectors[:, 1:]]


def compute_ridge_contributions(
    design: np.ndarray, targets: np.ndarray, penalties: np.ndarray | float
) -> np.ndarray:
    """Return a row for each observation. The rows sum to the ridge coefficients.

    `penalties` is a scalar, or has a value for each column of `design`.
    """
    gram = design.T @ design + penalties * np.eye(design.shape[1])
    return (design * targets[:, None]) @ np.linalg.inv(gram)


def solve_ridge_per_row(
    observations: csr_matrix, targets: np.ndarray, design: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Solve one regression for each row of `observations`, and return the coefficients.

    Args:
        observations: A row's stored columns select the rows of `design` for its regression.
        targets: A value for each stored element of `observations`.
        design: A row of features for each column of `observations`.
        penalties: A value for each feature.
    """
    # Rescaling the features makes every penalty 1.
    scales = (penalties**-0.5).astype(np.float32)
    design = design.astype(np.float32) * scales
    feature_count = len(scales)
    coefficients = np.zeros((observations.shape[0], feature_count), np.float32)
    for rows, row_length in _group_rows_by_length(observations):
        element_indexes = observations.indptr[rows, None] + np.arange(row_length)
        inputs = design[observations.indices[element_indexes]]
        outputs = targets[element_indexes, None].astype(np.float32)
        if row_length < feature_count:  # the dual form has the smaller system
            solution = inputs.mT @ np.linalg.solve(_add_identity(inputs @ inputs.mT), outputs)
        else:
            solution = np.linalg.solve(_add_identity(inputs.mT @ inputs), inputs.mT @ outputs)
        coefficients[rows] = solution[..., 0]
    return coefficients * scales


def _group_rows_by_length(matrix: csr_matrix) -> Iterator[tuple[np.ndarray, int]]:
    """Yield (row indexes, length) for non-empty rows. Equal lengths can be solved as a batch."""
    row_lengths = np.diff(matrix.indptr)
    order = np.argsort(row_lengths, kind="stable")
    distinct_lengths, starts = np.unique(row_lengths[order], return_index=True)
    for length, rows in zip(distinct_lengths.tolist(), np.split(order, starts)[1:], strict=True):
        if length:
            for block in np.array_split(rows, 1 + len(rows) * length // BLOCK_SIZE):
                yield block, length


def _add_identity(grams: np.ndarray) -> np.ndarray:
    return grams + np.eye(grams.shape[-1], dtype=grams.dtype)
