"""Train/test splits of a snapshot."""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

TEST_HORIZON = 10  # in a split by time, the number of following interactions in a case
MAX_CASES_PER_RATER = 3  # in a split by time


class Split(StrEnum):
    TIME = auto()
    RANDOM = auto()
    KFOLD = auto()


class EvaluationCase(NamedTuple):
    rater_index: int
    query: Query
    held_out: History


class Fold(NamedTuple):
    training: Snapshot
    cases: list[EvaluationCase]


def can_split_by_time(snapshot: Snapshot, test_fraction: float) -> bool:
    """Return whether the timestamps are distinct enough to hold out half of `test_fraction`."""
    if not len(snapshot.interactions):
        return False
    return bool(_build_latest_mask(snapshot, test_fraction).mean() >= test_fraction / 2)


def split_by_time(snapshot: Snapshot, test_fraction: float, max_raters: int) -> Iterator[Fold]:
    """Yield one fold that holds out the latest `test_fraction` of the interactions.

    As on a live site, a query's history includes interactions later than the training data.
    """
    interactions = snapshot.interactions
    is_test = _build_latest_mask(snapshot, test_fraction)
    # Interactions with one timestamp were submitted together, so no query falls between them.
    has_new_timestamp = np.diff(interactions.timestamps, prepend=0) != 0
    is_query_point = is_test & (has_new_timestamp | (snapshot.preceding_counts == 0))
    rng = np.random.default_rng(0)
    cases = []
    for rater_index, rater_slice in _sample_raters(snapshot, is_query_point, max_raters):
        history = interactions[rater_slice]
        query_points = rng.permutation(np.flatnonzero(is_query_point[rater_slice]))
        for start in query_points[:MAX_CASES_PER_RATER]:
            query = Query(
                history[:start], snapshot.profiles[rater_index], history.timestamps[start]
            )
            cases.append(EvaluationCase(rater_index, query, history[start : start + TEST_HORIZON]))
    yield Fold(snapshot.select_interactions(~is_test), cases)


def split_randomly(snapshot: Snapshot, test_fraction: float, max_raters: int) -> Iterator[Fold]:
    """Yield one fold that holds out each interaction with probability `test_fraction`."""
    is_test = np.random.default_rng(0).random(len(snapshot.interactions)) < test_fraction
    yield _build_fold(snapshot, is_test, max_raters)


def split_into_folds(snapshot: Snapshot, fold_count: int, max_raters: int) -> Iterator[Fold]:
    """Yield `fold_count` folds, holding out each interaction in exactly one."""
    fold_indexes = np.random.default_rng(0).permutation(len(snapshot.interactions)) % fold_count
    for fold_index in range(fold_count):
        yield _build_fold(snapshot, fold_indexes == fold_index, max_raters)


def _build_fold(snapshot: Snapshot, is_test: np.ndarray, max_raters: int) -> Fold:
    cases = []
    for rater_index, rater_slice in _sample_raters(snapshot, is_test, max_raters):
        history = snapshot.interactions[rater_slice]
        is_held_out = is_test[rater_slice]
        query = Query(history[~is_held_out], snapshot.profiles[rater_index])
        cases.append(EvaluationCase(rater_index, query, history[is_held_out]))
    return Fold(snapshot.select_interactions(~is_test), cases)


def _build_latest_mask(snapshot: Snapshot, fraction: float) -> np.ndarray:
    timestamps = np.nan_to_num(snapshot.interactions.timestamps)
    return timestamps > np.quantile(timestamps, 1 - fraction)


def _sample_raters(
    snapshot: Snapshot, interaction_mask: np.ndarray, max_raters: int
) -> Iterator[tuple[int, slice]]:
    """Sample raters with an interaction in `interaction_mask`, as (index, slice of their rows)."""
    candidates = np.unique(snapshot.rater_indexes[interaction_mask])
    rater_indexes = np.random.default_rng(0).permutation(candidates)[:max_raters]
    starts, ends = np.searchsorted(snapshot.rater_indexes, [rater_indexes, rater_indexes + 1])
    return zip(rater_indexes.tolist(), map(slice, starts, ends, strict=True), strict=True)
