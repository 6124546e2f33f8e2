from collections import Counter

import numpy as np
import pytest

from recommender.engine.data.query import DemographicProfile, UserSegment
from recommender.engine.ensemble import signal_weights
from recommender.engine.ensemble.signal_weights import (
    DEFAULT_WEIGHTS,
    MAX_CASES_PER_RATER,
    MIN_WEIGHTS,
    build_replay,
    fit_segment_weights,
    learn_signal_weights,
)
from recommender.engine.ensemble.signals import SIGNAL_NAMES
from tests.support.snapshots import build_random_snapshot

EASE_INDEX = SIGNAL_NAMES.index("ease")
SEGMENT = UserSegment.RETURNING


def build_ease_examples(case_count):
    """Return random examples in which the candidate with the top `ease` score is relevant."""
    shape = case_count, 50, len(SIGNAL_NAMES)
    scores = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    relevant_candidates = scores[:, :, EASE_INDEX].argmax(axis=1)
    return scores, np.eye(50, dtype=np.float32)[relevant_candidates]


def build_labeled_snapshot(timestamps=None):
    """Return a snapshot in which each profile's `occupation` is its rater's index."""
    snapshot = build_random_snapshot(100, 40, 30, timestamps)
    snapshot.profiles[:] = [DemographicProfile(occupation=str(index)) for index in range(40)]
    return snapshot


def test_weights_leave_the_defaults_only_with_many_cases():
    weights = fit_segment_weights(build_ease_examples(2), SEGMENT)
    assert weights == pytest.approx(DEFAULT_WEIGHTS[SEGMENT], abs=0.05)
    weights = fit_segment_weights(build_ease_examples(2000), SEGMENT)
    assert weights.argmax() == EASE_INDEX
    assert (weights >= MIN_WEIGHTS[SEGMENT]).all()


def test_weights_are_learned_only_above_the_minimum_case_count(monkeypatch):
    snapshot = build_random_snapshot(900, 100, 40)
    assert learn_signal_weights(snapshot) is DEFAULT_WEIGHTS
    monkeypatch.setattr(signal_weights, "MIN_REPLAY_CASES", 50)
    max_change = abs(learn_signal_weights(snapshot) - DEFAULT_WEIGHTS).max()
    assert 0.01 < max_change < 1


@pytest.mark.parametrize("timestamps", [None, np.nan])
def test_relevant_films_do_not_leak_into_training_data_or_history(timestamps):
    training, cases_by_segment = build_replay(build_labeled_snapshot(timestamps))
    cases = [case for segment_cases in cases_by_segment.values() for case in segment_cases]
    assert cases
    for query, relevant_indexes in cases:
        is_same_rater = training.rater_indexes == int(query.profile.occupation)
        training_indexes = training.interactions.film_indexes[is_same_rater]
        assert not np.isin(relevant_indexes, [*training_indexes, *query.history.film_indexes]).any()


@pytest.mark.parametrize("mean_gap_seconds", [60, 1800, np.nan])
def test_replay_groups_cases_by_segment_and_limits_each_rater(mean_gap_seconds):
    timestamps = np.random.default_rng(0).exponential(mean_gap_seconds, 40 * 30).cumsum()
    _, cases_by_segment = build_replay(build_labeled_snapshot(timestamps))
    for segment, cases in cases_by_segment.items():
        assert all(case.query.segment is segment and len(case.relevant_indexes) for case in cases)
        counts_by_rater = Counter(case.query.profile for case in cases)
        assert max(counts_by_rater.values(), default=0) <= MAX_CASES_PER_RATER
