import numpy as np

from recommender.engine.data.sequels import Sequels
from recommender.engine.ranking.reranking import draft_first_ranking


def test_draft_alternates_between_rankings_for_contested_films():
    ranking = np.arange(6)
    assert draft_first_ranking(ranking, ranking, 3) == [0, 2, 4]
    assert draft_first_ranking(ranking, np.array([0, 5]), 3) == [0, 1, 2]
    assert draft_first_ranking(ranking[:0], ranking, 3) == []


def test_sequel_score_is_lowered_only_while_its_predecessor_is_pending():
    sequels = Sequels(
        predecessor_indexes=np.array([-1, 0]), requires_predecessor=np.array([False, True])
    )
    film_indexes, scores = np.arange(2), np.array([0.0, 3.0])

    pending = sequels.compute_paired_scores(film_indexes, scores, np.array([True, True]))
    assert pending[0] == 0 < pending[1] < 3
    watched = sequels.compute_paired_scores(film_indexes, scores, np.array([False, True]))
    assert watched.tolist() == [0, 3]
