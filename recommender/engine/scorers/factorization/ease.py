import numpy as np

from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import MAX_QUANTIZED_WEIGHT, LogItemItemScorer

L2_PENALTY = 400
QUANTIZATION_STEP = 5e-4
BLOCK_SIZE = 4096  # raters per dense batch
MAX_INT16_ADDENDS = np.iinfo(np.int16).max // MAX_QUANTIZED_WEIGHT


class EASE(LogItemItemScorer):
    """A linear autoencoder over signed preferences, with a closed-form solution.

        P = (X'X + L2_PENALTY * I)^-1,  W[j, i] = -P[j, i] / P[i, i]
        score(i) = log(1 + max(sum_j p_j * W[j, i], 0) / 0.03)

    X is the (rater, head film) matrix of preference weights. The logarithm is Matinee's addition.

    Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", 2019.
    """

    LOG_SCALE = 0.03 / QUANTIZATION_STEP

    @staticmethod
    def compute_item_weights(snapshot: Snapshot) -> np.ndarray:
        preferences = snapshot.build_matrix(snapshot.interactions.preference_weights)
        preferences = preferences[:, snapshot.head_indexes]
        gram = L2_PENALTY * np.eye(len(snapshot.head_indexes), dtype=np.float32)
        for start in range(0, preferences.shape[0], BLOCK_SIZE):
            block = preferences[start : start + BLOCK_SIZE].toarray()
            gram += block.T @ block
        inverse = _invert_positive_definite(gram)
        return -inverse / np.diag(inverse) / QUANTIZATION_STEP

    @staticmethod
    def compute_entry_weights(history: History) -> np.ndarray:
        return history.preference_weights

    def _sum_rows(self, rows: np.ndarray, entry_weights: np.ndarray) -> np.ndarray:
        """Add the rows of each distinct weight as integers, which is twice as fast as floats."""
        scores = np.zeros(len(self.item_weights), np.float32)
        for weight in np.unique(entry_weights):
            group = rows[entry_weights == weight]
            for start in range(0, len(group), MAX_INT16_ADDENDS):
                block = self.item_weights.take(group[start : start + MAX_INT16_ADDENDS], axis=0)
                scores += weight * block.sum(axis=0, dtype=np.int16)
        return scores


def _invert_positive_definite(matrix: np.ndarray) -> np.ndarray:
    """Invert `matrix` by single-precision Cholesky, three times as fast as `np.linalg.inv`."""
    from scipy.linalg import cho_factor, lapack

    upper_triangle, _ = lapack.spotri(cho_factor(matrix)[0], overwrite_c=True)
    return np.where(np.tri(len(matrix), dtype=bool), upper_triangle.T, upper_triangle)
