"""The behavior of individual signals on synthetic data."""

from dataclasses import replace

import numpy as np
import pytest

from recommender.engine.data.features import get_profile_features
from recommender.engine.data.history import History
from recommender.engine.data.query import DemographicProfile, Query
from recommender.engine.ensemble.signals import SIGNAL_NAMES
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.scorers.content.feature_lift import FeatureLift
from recommender.engine.scorers.content.franchise import FranchiseAffinity
from recommender.engine.scorers.factorization.lightfm_hybrid import LightFMScorer
from recommender.engine.scorers.heuristic.cold_start import predict_cold_start_popularity
from tests.support.snapshots import build_random_snapshot


def test_franchise_score_decays_and_is_zero_after_a_dislike():
    scorer = FranchiseAffinity(np.r_[0, 0, np.arange(2, 40)])  # films 0 and 1 share a series

    def score_sequel(film_indexes, stars=5):
        history = History.from_columns(film_indexes, stars, np.arange(len(film_indexes)))
        return scorer.score(Query(history))[1]

    assert score_sequel([0]) > 2 * score_sequel([0, *range(2, 30)]) > 0
    assert score_sequel([0], stars=1) == score_sequel([2]) == 0


def test_feature_lift_grows_with_the_consistency_of_the_history():
    snapshot = build_random_snapshot(200, 40, 50)
    scorer = FeatureLift.fit(snapshot)
    has_a, has_b = snapshot.films.genre_masks
    only_a, only_b = np.flatnonzero(has_a & ~has_b), np.flatnonzero(has_b & ~has_a)

    def compute_genre_gap(film_indexes):
        scores = scorer.score(Query(History.from_columns(film_indexes)))
        return scores[only_a].mean() - scores[only_b].mean()

    single_film_gap = compute_genre_gap(only_a[:1])
    assert compute_genre_gap(only_a[::6]) > 2 * single_film_gap > 0
    assert abs(compute_genre_gap(np.arange(200))) < single_film_gap


def test_cold_start_popularity_follows_the_popularity_of_the_series():
    snapshot = build_random_snapshot(200, 1, 1)
    series_indexes = np.arange(200) // 2
    films = replace(snapshot.films, series_indexes=series_indexes, years=np.full(200, 2000))
    like_counts = np.where(series_indexes % 2, 100.0, 1.0)
    unpopular_sequel, popular_sequel = 1, 3
    like_counts[[unpopular_sequel, popular_sequel]] = 0
    predictions = predict_cold_start_popularity(replace(snapshot, films=films), like_counts)
    assert predictions[popular_sequel] > 2 * predictions[unpopular_sequel]


def test_profile_score_is_relative_to_the_whole_population():
    snapshot = build_random_snapshot(60, 60, 20)
    is_young = snapshot.rater_indexes % 2 == 0
    snapshot = snapshot.select_interactions(is_young == (snapshot.interactions.film_indexes < 30))
    young_profile, old_profile = DemographicProfile(age=20), DemographicProfile(age=60)
    scorer = LightFMScorer.fit(replace(snapshot, profiles=[young_profile, old_profile] * 30))

    young_scores = scorer.score_user_features(get_profile_features(young_profile))
    assert young_scores[:30].mean() > 0 > young_scores[30:].mean()
    empty_profile_scores = scorer.score_user_features(get_profile_features(DemographicProfile()))
    assert empty_profile_scores == pytest.approx(0, abs=1e-3)


def test_taste_reads_only_the_latest_interactions_of_a_long_history(monkeypatch):
    monkeypatch.setattr("recommender.engine.data.query.RECENT_HISTORY_LENGTH", 10)
    model = RecommenderModel.fit(build_random_snapshot(60, 40, 20))
    blend = Blend(model, Query(History.from_columns(range(25), 4.5, np.arange(25))))
    recent_blend = Blend(model, replace(blend.query, history=blend.query.history[-10:]))
    film_indexes = np.arange(30, 40)

    contributions = blend.compute_contributions(film_indexes, {"taste"})
    assert not contributions[:, :-10].any()
    assert contributions[:, -10:].all()
    taste_row = SIGNAL_NAMES.index("taste")
    assert blend.signal_scores[taste_row] == pytest.approx(recent_blend.signal_scores[taste_row])
