from dataclasses import dataclass
from typing import Self

import numpy as np

from policy.rating_statistics import MIN_RATER_COUNT
from policy.trending_window import build_recent_mask
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot


@dataclass(frozen=True)
class Trending:
    """Likes in a recent time window. Matinee's own heuristic.

        score(i) = log(1 + recent_like_count_i)

    `policy.trending_window` defines the window.
    """

    recent_likes: np.ndarray
    latest_timestamp: float = 0  # Unix time of the latest interaction

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Take the published counts of `snapshot`, or else count its recent likes.

        A count below `MIN_RATER_COUNT` becomes 0.
        """
        interactions = snapshot.interactions
        latest_timestamp = float(np.nanmax(interactions.timestamps, initial=0))
        if snapshot.published_counts:
            return cls(snapshot.published_counts.recent_like_counts, latest_timestamp)
        dataset_ids = snapshot.dataset_ids[snapshot.rater_indexes]
        is_recent = build_recent_mask(interactions.timestamps, dataset_ids)
        like_counts = snapshot.sum_per_film(is_recent & interactions.is_liked)
        return cls(like_counts * (like_counts >= MIN_RATER_COUNT), latest_timestamp)

    def score(self, query: Query) -> np.ndarray:
        return np.log1p(self.recent_likes)
