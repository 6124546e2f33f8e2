"""Training examples for the sequential scorers.

An *anchor* is an index into `Snapshot.interactions`. A *window* holds the same rater's
interactions just before or after an anchor.
"""

import numpy as np
from scipy.sparse import csr_matrix, vstack

from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot

SHORT_TERM_HALF_LIFE = 3  # in ratings
NEXT_ITEM_HORIZON = 10  # the number of following interactions that count as "next"
MAX_WINDOW_LENGTH = 60
MAX_ANCHOR_COUNT = 400_000
BLOCK_SIZE = 4096  # anchors per step, chosen to fit the CPU cache


def compute_short_term_weights(history: History) -> np.ndarray:
    """Return entry weights that favor the latest entries and sum to at most 1."""
    recency_weights = history.compute_recency_weights(SHORT_TERM_HALF_LIFE)
    return recency_weights / max(recency_weights.sum(), 1) * history.engagement_weights


def sample_anchors(snapshot: Snapshot) -> np.ndarray:
    """Return up to `MAX_ANCHOR_COUNT` random anchors, sorted for memory locality."""
    permutation = np.random.default_rng(0).permutation(len(snapshot.interactions))
    return np.sort(permutation[:MAX_ANCHOR_COUNT])


def build_preceding_windows(
    snapshot: Snapshot, anchors: np.ndarray, values: np.ndarray, half_life: int
) -> csr_matrix:
    """Return `build_windows` for the interactions before each anchor, latest first."""
    offsets = -1 - np.arange(min(5 * half_life, MAX_WINDOW_LENGTH))
    return build_windows(snapshot, anchors, offsets, values, half_life)


def build_following_windows(
    snapshot: Snapshot, anchors: np.ndarray, values: np.ndarray
) -> csr_matrix:
    """Return `build_windows` for `NEXT_ITEM_HORIZON` interactions, starting at each anchor."""
    return build_windows(snapshot, anchors, np.arange(NEXT_ITEM_HORIZON), values)


def build_windows(
    snapshot: Snapshot,
    anchors: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    half_life: float = np.inf,
) -> csr_matrix:
    """Return an (anchor, head film) matrix of the `values` at `offsets` from each anchor.

    Args:
        snapshot: The training data.
        anchors: The interaction for each row.
        offsets: Relative indexes. Those outside the anchor's rater's history are skipped.
        values: A value for each interaction of `snapshot`.
        half_life: The value at `offsets[n]` is multiplied by 0.5^(n / half_life).
    """
    head_size = len(snapshot.head_indexes)
    head_ranks = snapshot.head_ranks[snapshot.interactions.film_indexes]
    values = (values * (head_ranks < head_size)).astype(np.float32)
    decay = (0.5 ** (np.arange(len(offsets)) / half_life)).astype(np.float32)

    def build_block(block_anchors: np.ndarray) -> csr_matrix:
        interaction_indexes = block_anchors[:, None] + offsets
        block_values = values.take(interaction_indexes, mode="clip") * decay
        is_stored = block_values != 0
        is_stored &= offsets >= -snapshot.preceding_counts[block_anchors, None]
        is_stored &= offsets <= snapshot.following_counts[block_anchors, None]
        columns = head_ranks[interaction_indexes[is_stored]]
        indptr = np.append(0, is_stored.sum(axis=1).cumsum())
        shape = (len(block_anchors), head_size)
        return csr_matrix((block_values[is_stored], columns, indptr), shape)

    blocks = np.array_split(anchors, len(anchors) // BLOCK_SIZE + 1)
    return vstack([build_block(block_anchors) for block_anchors in blocks])
