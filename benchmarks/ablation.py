"""Print the change in nDCG@10 on a site's own data when each signal is removed.

./run shell -v0 -c "from benchmarks import ablation; ablation.main()"
"""

import numpy as np

from recommender.engine.data.query import UserSegment
from recommender.engine.ensemble import signal_weights
from recommender.engine.ensemble.signals import SIGNAL_NAMES, Signals
from recommender.training import snapshot_loader

TOP_K = 10
RANK_DISCOUNTS = 1 / np.log2(np.arange(2, TOP_K + 2))
SEGMENT_LABELS = {
    UserSegment.NO_HISTORY: "visitor",
    UserSegment.FIRST_FILMS: "first films",
    UserSegment.NEW_USER: "newcomer",
    UserSegment.IN_SESSION: "sitting",
    UserSegment.RETURNING: "return",
}


def compute_ndcgs(scores: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """Return each case's nDCG. Both arguments are indexed by case and candidate film."""
    is_relevant = hits > 0
    top_indexes = np.argsort(-scores)[:, :TOP_K]
    dcg = np.take_along_axis(is_relevant, top_indexes, axis=1) @ RANK_DISCOUNTS
    return dcg / RANK_DISCOUNTS.cumsum()[is_relevant.sum(axis=1).clip(1, TOP_K) - 1]


def cross_validate_ndcg(values: np.ndarray, hits: np.ndarray, segment: UserSegment) -> float:
    """Return the mean nDCG of two-fold cross-validation of the signal weights.

    `values` is indexed by case, candidate film and signal, and `hits` by case and candidate film.
    """
    even, odd = slice(0, None, 2), slice(1, None, 2)
    fold_scores = []
    for test, train in ((even, odd), (odd, even)):
        weights = signal_weights.fit_segment_weights((values[train], hits[train]), segment)
        fold_scores.append(compute_ndcgs(values[test] @ weights, hits[test]))
    return float(np.concatenate(fold_scores).mean())


def main() -> None:
    snapshot = snapshot_loader.load_snapshot()
    training_snapshot, cases_by_segment = signal_weights.build_replay(snapshot)
    signals = Signals.fit(training_snapshot)
    print("context", "cases", *SIGNAL_NAMES, sep="\t")
    for segment, cases in cases_by_segment.items():
        values, hits = signal_weights.build_training_examples(signals, cases, segment)
        if len(values) < 2:  # each fold needs a case
            continue
        full_ndcg = cross_validate_ndcg(values, hits, segment)
        relative_changes = [
            cross_validate_ndcg(values * signal_mask, hits, segment) / full_ndcg - 1
            for signal_mask in ~np.eye(len(SIGNAL_NAMES), dtype=bool)
        ]
        cells = [f"{change:+.1%}" for change in relative_changes]
        print(SEGMENT_LABELS[segment], len(values), *cells, sep="\t")
