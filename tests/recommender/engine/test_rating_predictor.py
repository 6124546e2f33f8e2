"""Predicted ratings of films that have few or no ratings on the site."""

from dataclasses import replace

import numpy as np
import pytest

from recommender.engine.data.history import History, InteractionType
from recommender.engine.rating_predictor import RatingPredictor
from recommender.engine.scorers.factorization.bayesian_mf import BayesianMF
from tests.recommender.engine.ranking.test_unrated_catalog import (
    DIRECTORS,
    IDS,
    IS_KOREAN,
    YEARS,
    build_catalog_snapshot,
)

IS_UNRATED = YEARS > 2016
UNSCORED_INDEX = IDS[-1]


@pytest.fixture(scope="module")
def snapshot():
    snapshot = build_catalog_snapshot(last_rated_year=2016)
    scores = np.where(IDS == UNSCORED_INDEX, 0, snapshot.films.scores)
    return replace(snapshot, films=replace(snapshot.films, scores=scores))


@pytest.fixture(scope="module")
def predictor(snapshot):
    return RatingPredictor.fit(snapshot, BayesianMF.fit(snapshot))


def test_predictions_of_unrated_films_follow_the_public_score(snapshot, predictor):
    indexes = IDS[IS_UNRATED][:-1]
    predictions = predictor.predict(History.from_columns([0, 1, 2], 4), indexes)
    slope, _ = np.polyfit(snapshot.films.scores[indexes], predictions, 1)
    assert 0.4 < slope < 0.8


@pytest.mark.parametrize("vote_count", [0, 20, 3000])
def test_high_score_from_few_votes_predicts_less_than_a_classic(snapshot, vote_count):
    indexes = IDS[IS_UNRATED][:2]
    scores, votes = snapshot.films.scores.copy(), snapshot.films.votes.copy()
    scores[indexes], votes[indexes] = (9.8, 8.7), (vote_count, 1e6)
    snapshot = replace(snapshot, films=replace(snapshot.films, scores=scores, votes=votes))
    predictor = RatingPredictor.fit(snapshot, BayesianMF.fit(snapshot))
    fan_scored_stars, classic_stars = predictor.predict(History.from_columns(), indexes)
    assert fan_scored_stars < classic_stars


@pytest.mark.parametrize("stars", [2, 4.5])
def test_predictions_follow_the_mean_rating_of_the_user(predictor, stars):
    history = History.from_columns(IDS[IS_UNRATED][:50], stars)
    assert predictor.predict(history, IDS[-100:]).mean() == pytest.approx(stars, abs=0.2)


@pytest.mark.parametrize("mask", [DIRECTORS == 5, IS_KOREAN])
def test_high_ratings_raise_unrated_films_with_the_same_attribute(predictor, mask):
    history = History.from_columns(IDS[~IS_UNRATED], np.where(mask[~IS_UNRATED], 5, 3))
    predictions = predictor.predict(history, IDS)
    assert predictions[IS_UNRATED & mask].mean() > predictions[IS_UNRATED & ~mask].mean() + 0.5


def test_warm_start_learns_a_newly_rated_film_like_a_full_training(snapshot):
    interactions = snapshot.interactions
    film_index = interactions.film_indexes[0]
    is_new = interactions.film_indexes == film_index
    previous = BayesianMF.fit(snapshot.select_interactions(~is_new))
    stars = np.where(is_new, 0.5, interactions.stars)
    snapshot = replace(snapshot, interactions=replace(interactions, stars=stars))
    previous_bias, warm_bias, full_bias = (
        fit.film_vectors[film_index, 0]
        for fit in (previous, BayesianMF.fit(snapshot, previous), BayesianMF.fit(snapshot))
    )
    assert abs(warm_bias - full_bias) < 0.25 * abs(previous_bias - full_bias)


def test_recent_ratings_count_more_than_old_ratings(predictor):
    history = History.from_columns(IDS[:100], np.repeat([2, 4], 50), timestamps=IDS[:100])
    assert predictor.predict(history, IDS[IS_UNRATED]).mean() > 3.3


def test_interactions_other_than_ratings_do_not_change_predictions(predictor):
    ratings = History.from_columns([0, 1, 2], [1, 3, 5], [1, 2, 3])
    views = History.from_columns([3, 4], timestamps=4, interaction_types=InteractionType.OPENED)
    expected = predictor.predict(ratings, IDS)
    assert np.array_equal(predictor.predict(ratings.merge_with(views), IDS), expected)


def test_film_without_ratings_or_score_has_no_evidence_but_has_a_prediction(predictor):
    assert IDS[~predictor.has_evidence].tolist() == [UNSCORED_INDEX]
    [prediction] = predictor.predict(History.from_columns(), np.array([UNSCORED_INDEX]))
    assert 2 < prediction < 4
