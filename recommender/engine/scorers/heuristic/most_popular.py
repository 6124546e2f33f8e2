import numpy as np

from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.heuristic.non_personalized import NonPersonalizedScorer


class MostPopular(NonPersonalizedScorer):
    """The standard popularity baseline: score(i) = log(1 + positive_count_i), over all time."""

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        return np.log1p(snapshot.sum_per_film(snapshot.interactions.is_positive))
