"""The predecessor of each sequel within its franchise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.snapshot import Snapshot

# A sequel is standalone if a smaller fraction of its raters has watched its predecessor.
MIN_RATER_OVERLAP = 0.2
# Without raters, it is standalone if it came much later, or is better known than its predecessor.
MAX_YEAR_GAP = 10
MIN_VOTE_RATIO = 0.8


@dataclass(frozen=True)
class Sequels:
    predecessor_indexes: np.ndarray  # per film; -1 if it has none
    requires_predecessor: np.ndarray  # per film; false for a standalone sequel

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        films, log_votes = snapshot.films, snapshot.log_votes
        predecessor_indexes = np.full(len(films), -1)
        requires_predecessor = np.zeros(len(films), bool)
        raters_by_film = snapshot.build_matrix(np.ones(len(snapshot.interactions))).T.tocsr()
        is_in_series = np.bincount(films.series_indexes)[films.series_indexes] > 1
        for sequel in np.flatnonzero(films.is_sequel_candidate & is_in_series).tolist():
            predecessor = _find_predecessor(sequel, films, log_votes)
            if predecessor is None:
                continue
            predecessor_indexes[sequel] = predecessor
            raters = raters_by_film[sequel].indices
            if raters.size >= MIN_RATER_COUNT:
                overlap = np.isin(raters, raters_by_film[predecessor].indices).mean()
                requires_predecessor[sequel] = overlap >= MIN_RATER_OVERLAP
            else:
                year_gap = films.years[sequel] - films.years[predecessor]
                vote_ratio = np.exp(log_votes[predecessor] - log_votes[sequel])
                requires_predecessor[sequel] = (
                    year_gap <= MAX_YEAR_GAP and vote_ratio >= MIN_VOTE_RATIO
                )
        return cls(predecessor_indexes, requires_predecessor)

    def compute_paired_scores(
        self, film_indexes: np.ndarray, scores: np.ndarray, pending_mask: np.ndarray
    ) -> np.ndarray:
        """Return `scores[film_indexes]`, lowered for sequels whose predecessor is pending.

        A sequel that requires a predecessor in `pending_mask` takes two slots of a row, so its
        score s is capped by the pair's: min(s, log((e^s + e^p) / 2)) for a predecessor score p.
        """
        film_scores = scores[film_indexes]
        predecessors = self.predecessor_indexes[film_indexes]
        pair_scores = np.logaddexp(film_scores, scores[predecessors]) - np.log(2)
        is_paired = self.requires_predecessor[film_indexes] & pending_mask[predecessors]
        return np.where(is_paired, np.minimum(film_scores, pair_scores), film_scores)


def _find_predecessor(sequel_index: int, films: FilmArrays, log_votes: np.ndarray) -> int | None:
    """Return the latest earlier film in the series of `sequel_index`, skipping minor spin-offs."""
    is_earlier = (films.years > 0) & (films.years < films.years[sequel_index])
    is_same_series = films.series_indexes == films.series_indexes[sequel_index]
    candidates = np.flatnonzero(is_earlier & is_same_series)
    if not candidates.size:
        return None
    min_log_votes = min(log_votes[sequel_index] - np.log(2), log_votes[candidates].max())
    candidates = candidates[log_votes[candidates] >= min_log_votes]
    order = np.lexsort((log_votes[candidates], films.years[candidates]))
    return int(candidates[order[-1]])
