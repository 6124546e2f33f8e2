"""Metrics of one ranked list. docs/lab.md gives the formulas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import jensenshannon

from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.model import select_blockbusters
from recommender.engine.ranking.rows.serendipity import build_unexpected_mask

NEUTRAL_STARS = 3  # the rating with zero utility
HALF_LIFE_RANK = 5  # the rank that is viewed with probability 0.5
# Properties of `RankingMetrics`, and keys in stored reports.
RANKING_METRIC_NAMES = (
    "ndcg",
    "precision",
    "recall",
    "half_life",
    "novelty",
    "diversity",
    "serendipity",
    "calibration",
)


@dataclass(frozen=True)
class RankingMetrics:
    """A metric is NaN where it is undefined, such as recall without a relevant film."""

    ranked_indexes: np.ndarray  # film indexes, best first; at most `cutoff` of them
    cutoff: int
    history: History
    held_out: History
    training: Snapshot

    @property
    def ndcg(self) -> float:
        discounts = 1 / np.log2(np.arange(self.cutoff) + 2)
        dcg = discounts[: len(self.ranked_indexes)] @ self._is_hit
        return _divide_or_nan(dcg, discounts[: len(self._relevant_indexes)].sum())

    @property
    def precision(self) -> float:
        return self._is_hit.sum() / self.cutoff if self._relevant_indexes.size else np.nan

    @property
    def recall(self) -> float:
        return _divide_or_nan(self._is_hit.sum(), len(self._relevant_indexes))

    @property
    def half_life(self) -> float:
        """Half-life utility.

        Breese, Heckerman and Kadie, "Empirical Analysis of Predictive Algorithms for
        Collaborative Filtering", 1998.
        """
        utilities = (self.held_out.stars - NEUTRAL_STARS).clip(0)
        discounts = 0.5 ** (np.arange(self.cutoff) / (HALF_LIFE_RANK - 1))
        actual = (self.ranked_indexes[:, None] == self.held_out.film_indexes) @ utilities
        ideal = np.sort(utilities)[::-1][: self.cutoff]
        return _divide_or_nan(actual @ discounts[: len(actual)], ideal @ discounts[: len(ideal)])

    @property
    def novelty(self) -> float:
        """The mean self-information of the films, in bits."""
        rater_counts = self.training.rater_counts[self.ranked_indexes]
        probabilities = (rater_counts + 1) / (len(self.training.profiles) + 1)
        return _divide_or_nan(-np.log2(probabilities).sum(), len(probabilities))

    @property
    def diversity(self) -> float:
        """The mean pairwise cosine distance between the films' genres."""
        genres = self.training.films.normalized_genres[self.ranked_indexes]
        cosines = (genres @ genres.T)[np.triu_indices(len(genres), 1)]
        return 1 - _divide_or_nan(cosines.sum(), len(cosines))

    @property
    def serendipity(self) -> float:
        """Precision, counting only hits outside the user's usual genres and the blockbusters."""
        if not self._relevant_indexes.size:
            return np.nan
        hit_indexes = self.ranked_indexes[self._is_hit]
        if not hit_indexes.size:
            return 0
        is_unexpected = build_unexpected_mask(self.training.films, self.history)
        is_unexpected[select_blockbusters(self.training.rater_counts)] = False
        return is_unexpected[hit_indexes].sum() / self.cutoff

    @property
    def calibration(self) -> float:
        """1 minus the Jensen-Shannon divergence between the history's and the list's genres.

        After Steck, "Calibrated Recommendations", 2018, with a bounded divergence.
        """
        history_genres = self._count_genres(self.history.film_indexes)
        list_genres = self._count_genres(self.ranked_indexes)
        if not (history_genres.any() and list_genres.any()):
            return np.nan
        with np.errstate(invalid="ignore"):  # rounding can make a zero divergence negative
            return 1 - np.nan_to_num(jensenshannon(history_genres, list_genres, base=2)) ** 2

    def _count_genres(self, film_indexes: np.ndarray) -> np.ndarray:
        """Return the number of films per genre, dividing each film equally among its genres."""
        genres = self.training.films.genres[film_indexes]
        return (genres / genres.sum(axis=1, keepdims=True).clip(1)).sum(axis=0)

    @cached_property
    def _relevant_indexes(self) -> np.ndarray:
        return self.held_out.film_indexes[self.held_out.is_positive]

    @cached_property
    def _is_hit(self) -> np.ndarray:
        return (self.ranked_indexes[:, None] == self._relevant_indexes).any(axis=1)


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan
