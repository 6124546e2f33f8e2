import numpy as np

from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.heuristic.non_personalized import NonPersonalizedScorer


class RecentlyAdded(NonPersonalizedScorer):
    """The latest additions to the catalogue. Matinee's own heuristic.

        score(i) = the rank of (added_at_i, year_i, rater_count_i), ascending

    A dataset's films share one `added_at`, so their release year orders them.
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        films = snapshot.films
        return np.lexsort((snapshot.rater_counts, films.years, films.added_at)).argsort()
