"""Learns a site's signal weights from a temporal replay of its own interactions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.query import (
    FIRST_FILMS_LIMIT,
    NEW_USER_FILM_LIMIT,
    SESSION_TIMEOUT_SECONDS,
    Query,
    UserSegment,
)
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.ensemble.shipped_weights import DEFAULT_WEIGHTS, MIN_WEIGHTS
from recommender.engine.ensemble.signals import SIGNAL_NAMES, Signals, TrackSteps
from recommender.engine.scorers.sequential.sequence_windows import NEXT_ITEM_HORIZON

SHRINKAGE = 100  # the strength of the prior at DEFAULT_WEIGHTS, in cases
MIN_REPLAY_CASES = 2500
TRAINING_FRACTION = 0.75
MAX_CASES_PER_RATER = 4  # in each segment
MAX_CASES_PER_SEGMENT = 1500
CANDIDATE_COUNT = 400

# Signal scores of shape (case, candidate, signal), and relevance of shape (case, candidate).
type TrainingExamples = tuple[np.ndarray, np.ndarray]


class ReplayCase(NamedTuple):
    query: Query
    relevant_indexes: np.ndarray  # the films of the rater's next positive interactions


def learn_signal_weights(snapshot: Snapshot, track_steps: TrackSteps = iter) -> np.ndarray:
    """Return the (segment, signal) weights; `DEFAULT_WEIGHTS` if `snapshot` is too small."""
    if len(snapshot.interactions) < MIN_REPLAY_CASES or len(snapshot.films) < 2 * CANDIDATE_COUNT:
        return DEFAULT_WEIGHTS
    training_snapshot, cases_by_segment = build_replay(snapshot)
    if sum(map(len, cases_by_segment.values())) < MIN_REPLAY_CASES:
        return DEFAULT_WEIGHTS
    signals = Signals.fit(training_snapshot, track_steps)
    weights = [
        fit_segment_weights(build_training_examples(signals, cases, segment), segment)
        for segment, cases in cases_by_segment.items()
    ]
    return np.array(weights, np.float32)


def build_replay(snapshot: Snapshot) -> tuple[Snapshot, dict[UserSegment, list[ReplayCase]]]:
    """Split `snapshot` by time into a training snapshot and a sample of later cases."""
    rng = np.random.default_rng(0)
    times = _build_replay_times(snapshot, rng)
    cutoff = np.quantile(times, TRAINING_FRACTION)

    # A case starts only where the time advances, since simultaneous interactions have no order.
    is_boundary = (np.diff(times, prepend=0) != 0) | (snapshot.preceding_counts == 0)
    starts = rng.permutation(np.flatnonzero(is_boundary & (times > cutoff)))
    positives_before = np.append(0, snapshot.interactions.is_positive.cumsum())
    ends = _compute_horizon_ends(snapshot, starts)
    starts = starts[positives_before[ends] > positives_before[starts]]

    segments = _compute_segments(snapshot, starts)
    cases_by_segment = {
        segment: _sample_cases(snapshot, starts[segments == segment]) for segment in UserSegment
    }
    return snapshot.select_interactions(times <= cutoff), cases_by_segment


def build_training_examples(
    signals: Signals, cases: Sequence[ReplayCase], segment: UserSegment
) -> TrainingExamples:
    """Return the scores and relevance of each case's top candidates under `DEFAULT_WEIGHTS`.

    Each of a case's n relevant candidates has relevance 1 / sqrt(n). Cases with no relevant
    candidate, or with fewer than `CANDIDATE_COUNT` candidates, are omitted.
    """
    candidate_scores, relevance = [], []
    for query, relevant_indexes in cases:
        scores, _ = signals.compute_scores(query)
        candidate_mask = np.zeros(scores.shape[1], bool)
        candidate_mask[signals.reference_indexes] = True  # the others have little rating evidence
        candidate_mask[query.history.film_indexes] = False
        blended_scores = DEFAULT_WEIGHTS[segment] @ scores
        candidates = select_top_k(blended_scores, candidate_mask, CANDIDATE_COUNT)
        is_relevant = np.isin(candidates, relevant_indexes)
        if len(candidates) == CANDIDATE_COUNT and is_relevant.any():
            candidate_scores.append(scores[:, candidates].T)
            relevance.append(is_relevant / np.sqrt(is_relevant.sum()))
    return np.array(candidate_scores, np.float32), np.array(relevance, np.float32)


def fit_segment_weights(
    examples: TrainingExamples, segment: UserSegment, shrinkage: float = SHRINKAGE
) -> np.ndarray:
    """Return the weights of `segment`, regularized toward its `DEFAULT_WEIGHTS`."""
    return fit_softmax_weights(examples, DEFAULT_WEIGHTS[segment], MIN_WEIGHTS[segment], shrinkage)


def fit_softmax_weights(
    examples: TrainingExamples, prior_weights: np.ndarray, min_weights: np.ndarray, shrinkage: float
) -> np.ndarray:
    """Return the weights w >= `min_weights` that minimize a listwise softmax loss:

    shrinkage / 2 * |w - prior_weights|² - sum over cases of relevance · log_softmax(scores @ w)
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    scores, relevance = examples
    if not len(scores):
        return prior_weights
    flat_scores = scores.reshape(-1, len(SIGNAL_NAMES))
    total_relevance = relevance.sum(axis=1, keepdims=True)

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (flat_scores @ weights.astype(np.float32)).reshape(relevance.shape)
        log_probabilities = log_softmax(logits, axis=1)
        deviation = weights - prior_weights
        penalty = shrinkage / 2 * deviation @ deviation
        loss = penalty - (relevance * log_probabilities).sum(dtype=float)
        residuals = total_relevance * np.exp(log_probabilities) - relevance
        return loss, residuals.ravel() @ flat_scores + shrinkage * deviation

    bounds = [(min_weight, None) for min_weight in min_weights]
    initial_weights = prior_weights.astype(float)
    return minimize(compute_loss_and_gradient, initial_weights, jac=True, bounds=bounds, tol=1e-7).x


def _build_replay_times(snapshot: Snapshot, rng: np.random.Generator) -> np.ndarray:
    """Return a time per interaction: its timestamp, or a simulated one if most are undated."""
    timestamps, rater_indexes = snapshot.interactions.timestamps, snapshot.rater_indexes
    if np.isnan(timestamps).mean() > TRAINING_FRACTION:
        # Raters arrive at random times, and their histories overlap.
        arrival_times = rng.random(len(snapshot.profiles))
        history_fractions = snapshot.preceding_counts / np.bincount(rater_indexes)[rater_indexes]
        return arrival_times[rater_indexes] + 0.3 * history_fractions
    return np.nan_to_num(timestamps)


def _compute_horizon_ends(snapshot: Snapshot, starts: np.ndarray) -> np.ndarray:
    """Return the exclusive end of the prediction horizon from each interaction in `starts`.

    The horizon is twice as long for a rater with no history.
    """
    lengths = NEXT_ITEM_HORIZON * np.where(snapshot.preceding_counts[starts], 1, 2)
    return starts + np.minimum(lengths, snapshot.following_counts[starts] + 1)


def _compute_segments(snapshot: Snapshot, starts: np.ndarray) -> np.ndarray:
    """Return `Query.segment` at each of `starts`, vectorized to avoid millions of queries."""
    history_lengths = snapshot.preceding_counts[starts]
    timestamps = snapshot.interactions.timestamps
    is_in_session = timestamps[starts] - timestamps[starts - 1] < SESSION_TIMEOUT_SECONDS
    conditions = {
        UserSegment.NO_HISTORY: history_lengths == 0,
        UserSegment.FIRST_FILMS: history_lengths < FIRST_FILMS_LIMIT,
        UserSegment.NEW_USER: history_lengths < NEW_USER_FILM_LIMIT,
        UserSegment.IN_SESSION: is_in_session,
    }
    return np.select([*conditions.values()], [*conditions], UserSegment.RETURNING)


def _sample_cases(snapshot: Snapshot, starts: np.ndarray) -> list[ReplayCase]:
    """Build cases for the first of the shuffled `starts`, within the rater and segment limits."""
    is_within_limit = _count_prior_occurrences(snapshot.rater_indexes[starts]) < MAX_CASES_PER_RATER
    starts = starts[is_within_limit][:MAX_CASES_PER_SEGMENT]
    ends = _compute_horizon_ends(snapshot, starts)
    return [_build_case(snapshot, start, end) for start, end in zip(starts, ends, strict=True)]


def _count_prior_occurrences(values: np.ndarray) -> np.ndarray:
    """Return, for each element of `values`, the number of equal elements before it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty_like(values)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def _build_case(snapshot: Snapshot, start: int, end: int) -> ReplayCase:
    interactions = snapshot.interactions
    history = interactions[start - snapshot.preceding_counts[start] : start]
    profile = snapshot.profiles[snapshot.rater_indexes[start]]
    horizon = interactions[start:end]
    query = Query(history, profile, interactions.timestamps[start])
    return ReplayCase(query, horizon.film_indexes[horizon.is_positive])
