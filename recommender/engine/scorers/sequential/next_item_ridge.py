import numpy as np

from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import MAX_QUANTIZED_WEIGHT, ItemItemScorer
from recommender.engine.scorers.sequential.sequence_windows import (
    SHORT_TERM_HALF_LIFE,
    build_following_windows,
    build_preceding_windows,
    compute_short_term_weights,
    sample_anchors,
)

L2_PENALTY = 1500


class NextItemRidge(ItemItemScorer):
    """A ridge regression from the latest films to the next positive ones. Matinee's own design.

        B = (X'X + L2_PENALTY * I)^-1 X'Y,  W proportional to asinh(B / std(B))
        score(i) = sum_j short_term_weight_j * W[j, i]

    X holds the decayed films before each anchor, and Y the positive interactions from it on.
    """

    @staticmethod
    def compute_item_weights(snapshot: Snapshot) -> np.ndarray:
        from scipy.linalg import cho_factor, cho_solve

        anchors = sample_anchors(snapshot)
        ones = np.ones(len(snapshot.interactions))
        inputs = build_preceding_windows(snapshot, anchors, ones, SHORT_TERM_HALF_LIFE)
        identity = np.eye(len(snapshot.head_indexes), dtype=np.float32)
        gram = (inputs.T @ inputs).toarray() + L2_PENALTY * identity
        targets = build_following_windows(snapshot, anchors, snapshot.interactions.is_positive)
        weights = cho_solve(cho_factor(gram), (inputs.T @ targets).toarray())
        np.fill_diagonal(weights, 0)
        # asinh compresses the very large weights between sequels.
        weights = np.arcsinh(weights / (weights.std() + 1e-9))
        return weights * MAX_QUANTIZED_WEIGHT / (abs(weights).max() + 1e-9)

    @staticmethod
    def compute_entry_weights(history: History) -> np.ndarray:
        return compute_short_term_weights(history)
