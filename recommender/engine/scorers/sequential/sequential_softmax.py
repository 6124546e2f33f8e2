from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack

from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.sequential.sequence_windows import (
    build_preceding_windows,
    build_windows,
)

# In ratings, for each view of a history: the last film, the last few, and long-term preferences.
VIEW_HALF_LIVES = (1, 6, 25)
TARGET_HORIZON = 20  # longer than `NEXT_ITEM_HORIZON`, because returning users are also served
FACTOR_COUNT = 64
BATCH_SIZE = 256
MIN_BATCH_COUNT = 300
MAX_BATCH_COUNT = 1000
MAX_EPOCHS = 10
WEIGHT_DECAY = 20  # per epoch
LEARNING_RATE = 0.1
MIN_ENTRY_WEIGHT = 1e-5


@dataclass(frozen=True)
class SequentialSoftmax:
    """A factorized next-item model, trained with a full softmax over the head films.

        score(i) = target_i . sum_v sum_j w_vj * source_vj

    Each view v weights the history with its own half-life: by engagement in the first two views,
    and by signed rating in the third. The views and the loss are Matinee's own.

    After He and McAuley, "Fusing Similarity Models with Markov Chains for Sparse Sequential
    Recommendation", 2016.
    """

    head_ranks: np.ndarray  # each film's vector index. The last is zero, for films outside the head
    source_vectors: np.ndarray  # (view, head rank, factor)
    target_vectors: np.ndarray  # (head rank, factor)

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Fit the vectors by Adagrad on random anchors from `snapshot`."""
        head_size = len(snapshot.head_indexes)
        vectors = np.zeros((len(VIEW_HALF_LIVES) + 1, head_size + 1, FACTOR_COUNT), np.float32)
        if head_size:
            vectors[:, :-1] = _train_vectors(snapshot).reshape(len(vectors), -1, FACTOR_COUNT)
        return cls(snapshot.head_ranks, vectors[:-1], vectors[-1])

    def score(self, query: Query) -> np.ndarray:
        _, entry_vectors = self._embed_entries(query.history)
        return (self.target_vectors @ entry_vectors.sum(axis=0)).take(self.head_ranks)

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        entry_indexes, entry_vectors = self._embed_entries(query.history)
        target_vectors = self.target_vectors[self.head_ranks[film_indexes]]
        contributions = np.zeros((len(film_indexes), len(query.history)), np.float32)
        contributions[:, entry_indexes] = target_vectors @ entry_vectors.T
        return contributions

    @cache_per_history
    def _embed_entries(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        """Return the indexes and vectors of the entries with a weight above `MIN_ENTRY_WEIGHT`."""
        view_weights = [
            values
            * history.compute_recency_weights(half_life)
            * _compute_normalizer(len(history), half_life)
            for values, half_life in _build_views(history)
        ]
        weights = np.array(view_weights, np.float32)
        entry_indexes = np.flatnonzero(abs(weights).max(axis=0) > MIN_ENTRY_WEIGHT)
        head_ranks = self.head_ranks[history.film_indexes[entry_indexes]]
        vectors = self.source_vectors.take(head_ranks, axis=1)
        return entry_indexes, np.einsum("ve,vef->ef", weights[:, entry_indexes], vectors)


def _build_views(history: History) -> list[tuple[np.ndarray, int]]:
    """Return (entry values, half-life) for each view."""
    signed_ratings = history.confidence_weights * (history.stars - 3) / 2
    values = (history.engagement_weights, history.engagement_weights, signed_ratings)
    return list(zip(values, VIEW_HALF_LIVES, strict=True))


def _compute_normalizer(history_length: np.ndarray | int, half_life: int) -> np.ndarray:
    """Return 1 / sqrt(the sum of the recency weights of `history_length` entries)."""
    history_length = np.maximum(history_length, 1)
    return np.sqrt((1 - 0.5 ** (1 / half_life)) / (1 - 0.5 ** (history_length / half_life)))


def _train_vectors(snapshot: Snapshot) -> np.ndarray:
    """Return the head films' source vectors for each view, then their target vectors, stacked."""
    rng = np.random.default_rng(0)
    interactions = snapshot.interactions
    head_size = len(snapshot.head_indexes)
    head_ranks = snapshot.head_ranks[interactions.film_indexes]
    batches_per_epoch = len(interactions) / BATCH_SIZE
    batch_count = min(
        np.clip(batches_per_epoch, MIN_BATCH_COUNT, MAX_BATCH_COUNT),
        MAX_EPOCHS * batches_per_epoch,
    )
    anchors = rng.choice(len(interactions), BATCH_SIZE * int(np.ceil(batch_count)))
    inputs = _build_inputs(snapshot, anchors)
    relevance = np.maximum(interactions.is_positive, interactions.engagement_weights / 2)
    labels = build_windows(snapshot, anchors, np.arange(TARGET_HORIZON), relevance / 2)

    sources = _AdagradParameter(np.zeros((inputs.shape[1], FACTOR_COUNT)))
    targets = _AdagradParameter(rng.normal(0, 0.05, (head_size, FACTOR_COUNT)))
    biases = _AdagradParameter(np.log1p(np.asarray(labels.sum(axis=0)).ravel()))
    weight_decay = WEIGHT_DECAY * min(1 / batches_per_epoch, 1)
    for start in range(0, len(anchors), BATCH_SIZE):
        batch = slice(start, start + BATCH_SIZE)
        batch_inputs = inputs[batch]
        user_vectors = batch_inputs @ sources.values
        logits = user_vectors @ targets.values.T
        logits += biases.values
        watched_indexes = _find_watched_logits(
            anchors[batch], snapshot.preceding_counts, head_ranks, head_size
        )
        gradients = _compute_logit_gradients(logits, labels[batch], watched_indexes)
        sources.apply_gradient(batch_inputs.T @ (gradients @ targets.values), weight_decay)
        targets.apply_gradient(gradients.T @ user_vectors, weight_decay)
        biases.apply_gradient(gradients.sum(axis=0), 0)
    return np.vstack([sources.values, targets.values])


def _build_inputs(snapshot: Snapshot, anchors: np.ndarray) -> csr_matrix:
    """Return a row for each anchor, with a column for each pair of view and head film."""
    views = []
    for values, half_life in _build_views(snapshot.interactions):
        view = build_preceding_windows(snapshot, anchors, values, half_life)
        normalizers = _compute_normalizer(snapshot.preceding_counts[anchors], half_life)
        view.data *= normalizers.repeat(view.getnnz(axis=1))
        views.append(view)
    return hstack(views, "csr")


def _find_watched_logits(
    anchors: np.ndarray, preceding_counts: np.ndarray, head_ranks: np.ndarray, head_size: int
) -> np.ndarray:
    """Return the flat indexes, in an (anchor, head film) matrix, of films before each anchor.

    `preceding_counts` and `head_ranks` have a value for each interaction.
    """
    counts = preceding_counts[anchors]
    interaction_indexes = np.arange(counts.sum()) + (anchors - counts.cumsum()).repeat(counts)
    columns = head_ranks[interaction_indexes]
    rows = np.arange(len(anchors)).repeat(counts)
    return (columns + head_size * rows)[columns < head_size]


def _compute_logit_gradients(
    logits: np.ndarray, labels: csr_matrix, watched_indexes: np.ndarray
) -> np.ndarray:
    """Return the gradient of the softmax loss. It overwrites `logits`, to avoid a copy."""
    logits -= logits.max(axis=1, keepdims=True)
    gradients = np.exp(logits, out=logits)
    gradients.put(watched_indexes, 0)  # films already watched are not candidates
    positives = labels.tocoo()
    label_sums = np.bincount(positives.row, positives.data, BATCH_SIZE)
    row_weights = np.sqrt(label_sums).astype(np.float32)
    gradients *= (row_weights / (gradients.sum(axis=1) + 1e-9))[:, None]
    gradients[positives.row, positives.col] -= positives.data / row_weights[positives.row]
    return gradients


class _AdagradParameter:
    def __init__(self, values: np.ndarray) -> None:
        self.values = values.astype(np.float32)
        self.squared_gradient_sums = np.full_like(self.values, 0.01)
        self.buffer = np.empty_like(self.values)

    def apply_gradient(self, gradient: np.ndarray, weight_decay: float) -> None:
        """Take one Adagrad step. It overwrites `gradient`."""
        gradient += np.multiply(self.values, weight_decay, out=self.buffer)
        self.squared_gradient_sums += np.square(gradient, out=self.buffer)
        gradient /= np.sqrt(self.squared_gradient_sums, out=self.buffer)
        gradient *= LEARNING_RATE
        self.values -= gradient
