"""Base classes for personalized scorers that are linear in the history."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

MIN_ENTRY_WEIGHT = 2e-4  # history entries with a smaller absolute weight are skipped
MAX_QUANTIZED_WEIGHT = 127
BLOCK_SIZE = 128  # rows of the item-item matrix per step, chosen to fit the CPU cache


class FactorizedScorer(ABC):
    """A dot-product scorer: score(i) = target_i . sum_j source_j.

    The user vector is the sum of the source vectors, so a new user needs no training.
    """

    @abstractmethod
    def compute_source_vectors(self, history: History) -> np.ndarray:
        """Return a vector for each entry of `history`."""

    @property
    @abstractmethod
    def target_vectors(self) -> np.ndarray:
        """A vector for each film. `score` is fastest if the matrix is column-major."""

    def score(self, query: Query) -> np.ndarray:
        source_vectors = self._get_source_vectors(query.history)
        user_vector = np.ones(len(source_vectors), np.float32) @ source_vectors
        return self.target_vectors @ user_vector

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        return self.target_vectors[film_indexes] @ self._get_source_vectors(query.history).T

    @cache_per_history
    def _get_source_vectors(self, history: History) -> np.ndarray:
        return self.compute_source_vectors(history).astype(np.float32, copy=False)


@dataclass(frozen=True)
class ItemItemScorer(ABC):
    """An item-item scorer over the head films: score(i) = sum_j entry_weight_j * W[j, i]."""

    head_ranks: np.ndarray  # each film's row and column in `item_weights`
    item_weights: np.ndarray  # W. The last row and column are zero, for films outside the head

    @staticmethod
    @abstractmethod
    def compute_item_weights(snapshot: Snapshot) -> np.ndarray:
        """Return W as a (head film, head film) matrix, scaled for quantization to int8."""

    @staticmethod
    @abstractmethod
    def compute_entry_weights(history: History) -> np.ndarray:
        """Return a weight for each entry of `history`."""

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Learn W from `snapshot`, with a zero diagonal."""
        head_size = len(snapshot.head_indexes)
        if head_size > 1:
            item_weights = cls.compute_item_weights(snapshot)
        else:
            item_weights = np.zeros((head_size, head_size))
        item_weights = np.pad(item_weights, (0, 1))
        np.fill_diagonal(item_weights, 0)
        # Quantized rather than pruned: the many small weights have a significant sum.
        quantized = item_weights.round().clip(-MAX_QUANTIZED_WEIGHT, MAX_QUANTIZED_WEIGHT)
        return cls(snapshot.head_ranks, np.ascontiguousarray(quantized, np.int8))

    def score(self, query: Query) -> np.ndarray:
        return self._score_head(query.history).take(self.head_ranks)

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        entry_indexes, rows, entry_weights = self._select_entries(query.history)
        flat_indexes = rows[:, None] * len(self.item_weights) + self.head_ranks[film_indexes]
        contributions = np.zeros((len(film_indexes), len(query.history)), np.float32)
        contributions[:, entry_indexes] = self.item_weights.take(flat_indexes).T * entry_weights
        return contributions

    def _score_head(self, history: History) -> np.ndarray:
        """Return a score for each column of `item_weights`."""
        _, rows, entry_weights = self._select_entries(history)
        return self._sum_rows(rows, entry_weights)

    def _sum_rows(self, rows: np.ndarray, entry_weights: np.ndarray) -> np.ndarray:
        """Return `entry_weights @ item_weights[rows]`."""
        scores = np.zeros(len(self.item_weights), np.float32)
        for start in range(0, len(rows), BLOCK_SIZE):
            block = slice(start, start + BLOCK_SIZE)
            block_weights = self.item_weights.take(rows[block], axis=0)
            scores += np.einsum("e,ef->f", entry_weights[block], block_weights)
        return scores

    @cache_per_history
    def _select_entries(self, history: History) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the indexes, matrix rows and weights of the entries that affect the score."""
        entry_weights = self.compute_entry_weights(history).astype(np.float32)
        rows = self.head_ranks[history.film_indexes]
        is_in_head = rows < len(self.item_weights) - 1
        entry_indexes = np.flatnonzero((abs(entry_weights) > MIN_ENTRY_WEIGHT) & is_in_head)
        return entry_indexes, rows[entry_indexes], entry_weights[entry_indexes]


class LogItemItemScorer(ItemItemScorer):
    """An item-item scorer that returns log(1 + max(sum, 0) / LOG_SCALE).

    The logarithm stops a few large weights, such as those between sequels, from dominating.
    It also fixes the scale of the scores, so the blend does not standardize them.
    """

    LOG_SCALE = 1.0

    def _score_head(self, history: History) -> np.ndarray:
        return np.log(1 + np.maximum(super()._score_head(history), 0) / self.LOG_SCALE)

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        contributions = super().compute_contributions(query, film_indexes)
        sums = contributions.sum(axis=1, keepdims=True).clip(0)
        return contributions * np.log1p(sums / self.LOG_SCALE) / (sums + 1e-9)
