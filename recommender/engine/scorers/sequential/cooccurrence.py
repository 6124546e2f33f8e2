import numpy as np

from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import LogItemItemScorer
from recommender.engine.scorers.sequential.sequence_windows import (
    SHORT_TERM_HALF_LIFE,
    build_preceding_windows,
    build_windows,
    compute_short_term_weights,
    sample_anchors,
)

SMOOTHING_COUNT = 50
UNIFORM_WEIGHT = 2  # the weight of a film that co-occurs as often as the average head film


class Cooccurrence(LogItemItemScorer):
    """How often two films are rated in close succession. Matinee's own heuristic.

        W[j, i] = UNIFORM_WEIGHT * head_size * C[j, i] / (sum_k C[j, k] + SMOOTHING_COUNT)
        score(i) = log(1 + sum_j short_term_weight_j * W[j, i])

    C counts pairs in either order, decayed by their distance in the rater's history.
    """

    @staticmethod
    def compute_item_weights(snapshot: Snapshot) -> np.ndarray:
        anchors = sample_anchors(snapshot)
        ones = np.ones(len(snapshot.interactions))
        anchor_films = build_windows(snapshot, anchors, np.arange(1), ones)
        preceding_films = build_preceding_windows(snapshot, anchors, ones, SHORT_TERM_HALF_LIFE)
        pair_counts = (anchor_films.T @ preceding_films).toarray()
        pair_counts = pair_counts + pair_counts.T
        row_totals = pair_counts.sum(axis=1, keepdims=True)
        return UNIFORM_WEIGHT * len(pair_counts) * pair_counts / (row_totals + SMOOTHING_COUNT)

    @staticmethod
    def compute_entry_weights(history: History) -> np.ndarray:
        return compute_short_term_weights(history)
