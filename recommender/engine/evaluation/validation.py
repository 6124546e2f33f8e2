"""The checks that a new model must pass before it replaces the live model."""

from dataclasses import replace

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.serialization import flatten_to_arrays

MIN_CASE_COUNT = 50
MAX_CASE_COUNT = 500
MIN_HISTORY_LENGTH = 20
FULL_HISTORY_LENGTH = 1000
# Each length selects a user segment with its own signal weights, so each can regress separately.
HISTORY_LENGTH_LABELS = {
    FULL_HISTORY_LENGTH: "from their history",
    5: "from their last five films",
    0: "with no history",
}
HIT_RATE_CUTOFF = 100
# A model is rejected if its hit rate is lower than the live model's by more than both of these.
MAX_RELATIVE_DROP = 0.2
MAX_STANDARD_ERRORS = 3
# A model that loses `MAX_RELATIVE_DROP` of the hits keeps all of this many with a 1% probability.
MIN_LIVE_HITS_TO_STOP = 20


def select_validation_entries(snapshot: Snapshot) -> np.ndarray:
    """Return the index of each recently active rater's last interaction, if it is positive.

    Every training holds these out, so the live model has not learned from them either.
    """
    interactions = snapshot.interactions
    is_eligible = (
        (snapshot.following_counts == 0)
        & interactions.is_positive
        & (snapshot.preceding_counts >= MIN_HISTORY_LENGTH)
    )
    entry_indexes = np.flatnonzero(is_eligible)
    timestamps = np.nan_to_num(interactions.timestamps[entry_indexes])
    return entry_indexes[np.argsort(-timestamps, kind="stable")][:MAX_CASE_COUNT]


def get_rejection_reason(
    candidate: RecommenderModel, live_model: RecommenderModel | None, snapshot: Snapshot
) -> str:
    """Return why `candidate` must not replace `live_model`, or "" if it may."""
    for name, array in flatten_to_arrays(candidate).items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            return f"Training diverged: {name} holds NaN or infinity."
    if live_model is None:
        return ""
    entry_indexes = select_validation_entries(snapshot)
    if len(entry_indexes) < MIN_CASE_COUNT:
        return ""

    for length, label in HISTORY_LENGTH_LABELS.items():
        new_hits, live_hits = _compare_hits(candidate, live_model, snapshot, entry_indexes, length)
        standard_error = _compute_standard_error(live_hits - new_hits)
        max_drop = max(MAX_RELATIVE_DROP * live_hits.mean(), MAX_STANDARD_ERRORS * standard_error)
        if live_hits.mean() - new_hits.mean() > max_drop:
            return (
                f"Of {len(entry_indexes)} recent likes that were held out, it had "
                f"{new_hits.mean():.0%} in that person's top {HIT_RATE_CUTOFF} {label}, "
                f"and the live version {live_hits.mean():.0%}."
            )
    return ""


def describe_quality(model: RecommenderModel, snapshot: Snapshot) -> str:
    """Return a note for admins that compares the hit rates of `model` and of popularity."""
    entry_indexes = select_validation_entries(snapshot)
    if len(entry_indexes) < MIN_CASE_COUNT:
        return (
            f"Not measured: that takes {MIN_CASE_COUNT} people "
            f"with over {MIN_HISTORY_LENGTH} films."
        )
    hits = [_is_model_hit(model, snapshot, index, FULL_HISTORY_LENGTH) for index in entry_indexes]
    hit_rate = np.mean(hits)
    baseline = np.mean([_is_popularity_hit(model, snapshot, index) for index in entry_indexes])
    return (
        f"For {hit_rate:.0%} of {len(entry_indexes)} people, the next film that they liked was in "
        f"their top {HIT_RATE_CUTOFF}. A list of the most-liked films had it for {baseline:.0%}."
    )


def _is_popularity_hit(model: RecommenderModel, snapshot: Snapshot, entry_index: int) -> bool:
    film_indexes = snapshot.interactions.film_indexes
    watched_indexes = film_indexes[
        entry_index - snapshot.preceding_counts[entry_index] : entry_index
    ]
    like_counts = model.bayesian_average.like_counts
    return _is_in_top_k(film_indexes[entry_index], like_counts, watched_indexes)


def _compare_hits(
    candidate: RecommenderModel,
    live_model: RecommenderModel,
    snapshot: Snapshot,
    entry_indexes: np.ndarray,
    history_length: int,
) -> np.ndarray:
    """Return a row of hit indicators for `candidate` and one for `live_model`.

    This is a sequential test: it omits the remaining `entry_indexes` once the candidate's drop is
    below `MAX_RELATIVE_DROP` by `MAX_STANDARD_ERRORS`. A rejection therefore uses all of them.
    """
    hits = np.zeros((2, len(entry_indexes)))
    for case_count, entry_index in enumerate(entry_indexes, 1):
        hits[:, case_count - 1] = [
            _is_model_hit(model, snapshot, entry_index, history_length)
            for model in (candidate, live_model)
        ]
        new_hits, live_hits = hits[:, :case_count]
        margins = new_hits - (1 - MAX_RELATIVE_DROP) * live_hits
        is_significant = margins.mean() > MAX_STANDARD_ERRORS * _compute_standard_error(margins)
        if is_significant and live_hits.sum() >= MIN_LIVE_HITS_TO_STOP:
            return hits[:, :case_count]
    return hits


def _compute_standard_error(values: np.ndarray) -> float:
    return float(values.std() / np.sqrt(len(values)))


def _is_model_hit(
    model: RecommenderModel, snapshot: Snapshot, entry_index: int, history_length: int
) -> bool:
    """Return whether `model` predicts an entry from up to `history_length` preceding ones."""
    start = entry_index - min(snapshot.preceding_counts[entry_index], history_length)
    entries = snapshot.interactions[start : entry_index + 1]
    # The live model was trained on an older catalogue, so its film indexes can differ.
    film_indexes = model.films.get_indexes(snapshot.films.ids[entries.film_indexes])
    entries = replace(entries, film_indexes=film_indexes)
    history = entries[:-1][film_indexes[:-1] >= 0]
    profile = snapshot.profiles[snapshot.rater_indexes[entry_index]]
    scores = Blend(model, Query(history, profile, entries.timestamps[-1])).scores
    return _is_in_top_k(film_indexes[-1], scores, history.film_indexes)


def _is_in_top_k(film_index: int, scores: np.ndarray, excluded_indexes: np.ndarray) -> bool:
    is_candidate = np.ones(len(scores), bool)
    is_candidate[excluded_indexes] = False
    return film_index in select_top_k(scores, is_candidate, HIT_RATE_CUTOFF)
