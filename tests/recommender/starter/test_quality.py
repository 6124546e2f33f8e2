"""Accuracy thresholds on a replay of the starter dataset, which detect a broken signal."""

import numpy as np
import pytest

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.query import UserSegment
from recommender.engine.ensemble.signal_weights import build_replay
from recommender.engine.ensemble.signals import SIGNAL_NAMES, Signals
from recommender.engine.rating_predictor import RatingPredictor
from recommender.engine.scorers.factorization.bayesian_mf import BayesianMF
from recommender.training.snapshot_loader import load_snapshot

# The minimum recall@100 of each signal alone. A random ranking gives 0.011.
MIN_RECALL_BY_SIGNAL = {
    **dict.fromkeys(["popular", "current"], 0.25),
    **dict.fromkeys(["first_loves", "ease", "next_up", "together", "path"], 0.19),
    **dict.fromkeys(["quality", "taste"], 0.14),
    "stars": 0.07,
    "traits": 0.03,
}


@pytest.fixture(scope="module")
def scored_cases(model, django_db_blocker):
    """Each replay case that has a history, with its (signal, film) scores."""
    with django_db_blocker.unblock():
        snapshot = load_snapshot()
    training_snapshot, cases_by_segment = build_replay(snapshot)
    signals = Signals.fit(training_snapshot)
    return [
        (case, signals.compute_scores(case.query)[0])
        for segment in UserSegment
        for case in cases_by_segment[segment]
        if case.query.history
    ]


def compute_recall(scored_cases, score_films):
    """Return the mean recall@100 of `score_films(query, signal_scores)`."""
    recalls = []
    for (query, relevant_indexes), signal_scores in scored_cases:
        unwatched_mask = ~np.isin(np.arange(signal_scores.shape[1]), query.history.film_indexes)
        top_indexes = select_top_k(score_films(query, signal_scores), unwatched_mask, 100)
        recalls.append(np.isin(relevant_indexes, top_indexes).mean())
    return np.mean(recalls)


def compute_signal_recall(scored_cases, signal_name):
    return compute_recall(scored_cases, lambda _, scores: scores[SIGNAL_NAMES.index(signal_name)])


@pytest.mark.parametrize("signal_name", MIN_RECALL_BY_SIGNAL)
def test_each_signal_reaches_its_minimum_recall(scored_cases, signal_name):
    assert compute_signal_recall(scored_cases, signal_name) > MIN_RECALL_BY_SIGNAL[signal_name]


def test_blend_recall_exceeds_popularity_by_ten_percent(scored_cases, model):
    blend_recall = compute_recall(
        scored_cases, lambda query, scores: model.signal_weights[query.segment] @ scores
    )
    assert blend_recall > 1.1 * compute_signal_recall(scored_cases, "popular")


def test_rating_prediction_rmse_is_below_the_threshold(db):
    snapshot = load_snapshot()
    is_held_out = np.random.default_rng(0).random(len(snapshot.interactions)) < 0.1
    training = snapshot.select_interactions(~is_held_out)
    rating_model = RatingPredictor.fit(training, BayesianMF.fit(training))
    errors = []
    for rater_index in np.unique(snapshot.rater_indexes[is_held_out]):
        history = training.interactions[training.rater_indexes == rater_index]
        held_out = snapshot.interactions[is_held_out & (snapshot.rater_indexes == rater_index)]
        errors.extend(rating_model.predict(history, held_out.film_indexes) - held_out.stars)
    assert np.sqrt(np.mean(np.square(errors))) < 0.86
