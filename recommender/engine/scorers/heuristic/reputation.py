"""The blend's signals of how well known and liked a film is. Matinee's own heuristics."""

import numpy as np

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.content_features import compute_track_records
from recommender.engine.data.origins import compute_audience_ratios, compute_origin_indexes
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.content.release_recency import ReleaseRecency
from recommender.engine.scorers.heuristic.non_personalized import (
    DecayedPopularity,
    NonPersonalizedScorer,
)

NEW_FILM_DISCOUNT = 1.7  # in log(votes)
UNRATED_FILM_DISCOUNT = 1.0
SATURATING_SCORE = 8.3  # out of 10; a higher score attracts no more viewers
SCORE_CURVATURE = 0.3
PRIOR_LIKE_COUNT = 2


class PublicVotes(NonPersonalizedScorer):
    """score(i) = log(votes elsewhere), or an estimate from the site's likes without them.

    The estimate is lower for a new film, because votes take years to accumulate while likes are
    decayed, and for an unrated film, because most films that nobody has rated are obscure.
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        films = snapshot.films
        latest_time = np.fmax.reduce(snapshot.interactions.timestamps, initial=np.nan)
        discounts = NEW_FILM_DISCOUNT * ReleaseRecency.fit(snapshot).compute_newness(latest_time)
        discounts += UNRATED_FILM_DISCOUNT * (snapshot.rater_counts < MIN_RATER_COUNT)
        log_votes = films.estimate_log_votes(DecayedPopularity.compute_scores(snapshot))
        return log_votes - discounts * (films.votes == 0)


class OriginReach(NonPersonalizedScorer):
    """score(i) = log(the audience ratio of the film's country): see `compute_audience_ratios`."""

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        origin_indexes = compute_origin_indexes(snapshot)
        return np.log(compute_audience_ratios(snapshot, origin_indexes))[origin_indexes]


class PublicScore(NonPersonalizedScorer):
    """score(i) = -SCORE_CURVATURE * max(SATURATING_SCORE - shrunk score elsewhere, 0)²"""

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        return -SCORE_CURVATURE * (SATURATING_SCORE - snapshot.films.shrunk_scores).clip(0) ** 2


class MakerAcclaim(NonPersonalizedScorer):
    """How acclaimed the makers' other films are, for how well known they are.

    score(i) = the sum over directors and leading cast of mean(score / 2 - log(votes))
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        if not len(snapshot.films):
            return np.zeros(0)
        acclaim = snapshot.films.imputed_scores / 2 - snapshot.log_votes
        return compute_track_records(snapshot, acclaim).sum(axis=1)


class MemberLikes(NonPersonalizedScorer):
    """How much more the site's own members like a film than its fame predicts.

        score(i) = log((likes_i + PRIOR_LIKE_COUNT) / (expected_likes_i + PRIOR_LIKE_COUNT))

    Datasets do not count, so a few members are not outnumbered by them.
    """

    @staticmethod
    def compute_scores(snapshot: Snapshot) -> np.ndarray:
        interactions = snapshot.interactions
        is_member = snapshot.dataset_ids[snapshot.rater_indexes] == 0
        rating_counts = snapshot.sum_per_film(interactions.is_rated & is_member)
        like_counts = snapshot.sum_per_film(interactions.is_liked & is_member)
        like_counts *= rating_counts >= MIN_RATER_COUNT
        expected_counts = like_counts.sum() * snapshot.attention_shares
        return np.log((like_counts + PRIOR_LIKE_COUNT) / (expected_counts + PRIOR_LIKE_COUNT))
