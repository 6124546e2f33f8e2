"""Loads raters' interactions with films as NumPy columns, for one rater or for training."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from catalog.models.predicates import WATCHED_FILMS_SQL
from database import bulk

# The values of the "type" column.
RATED, WATCHED, LISTED, DISMISSED, IGNORED = range(5)

# An established rater has at least this account age and this many watched films.
MIN_ESTABLISHED_AGE = timedelta(days=7)
MIN_MEMBER_FILM_COUNT = 10
MIN_RELAXED_FILM_COUNT = 3  # for raters from datasets, and for everyone on a small site
MIN_ESTABLISHED_RATER_COUNT = 3  # with fewer, the criteria are relaxed
# Other raters' interactions with a film are capped at this count plus this fraction of the
# established raters' interactions with it.
UNESTABLISHED_BASE_QUOTA = 2
UNESTABLISHED_QUOTA_FRACTION = 0.05
# A viewing's timestamp is its date's midnight in UTC, which may be after the viewing itself.
MAX_TIME_ZONE_SKEW = timedelta(hours=14)

# Keys: "film", "type", "stars" (0 if unrated), "timestamp" (Unix time), and in training "rater".
type InteractionColumns = dict[str, np.ndarray]

_COLUMN_TYPES = {"film": np.int64, "type": np.int32, "stars": np.float64, "timestamp": np.float64}
_WATCHED_SQL = f"""
    SELECT rater_id, film_id, CASE WHEN stars = 0 THEN {WATCHED} ELSE {RATED} END AS type,
        stars, watched_at AS occurred_at
    FROM ({WATCHED_FILMS_SQL}) AS watched
"""
_SHELVED_SQL = f"""
    SELECT rater_id, film_id, {LISTED}, 0, updated_at FROM catalog_watchlistentry
    UNION ALL SELECT rater_id, film_id, {DISMISSED}, 0, updated_at FROM catalog_dismissal
    UNION ALL SELECT rater_id, film_id, {IGNORED}, 0, updated_at FROM catalog_ignoredfilm
"""
_VALUES_SQL = "film_id, type, stars, coalesce(date_part('epoch', occurred_at), 'NaN')"
# By rater, oldest first. An unknown time is NaN and sorts first. Ties are ordered by a hash,
# because sequence models would otherwise learn the row order of an imported file.
_TRAINING_SQL = f"""
    SELECT rater_id, {_VALUES_SQL} FROM ({_WATCHED_SQL}) AS interaction
    ORDER BY rater_id, occurred_at NULLS FIRST, hashint8(rater_id * 1000003 + film_id)
"""
# The subquery hides the id from the planner, which would otherwise replan for each rater.
_RATER_QUERY = bulk.PreparedArrayQuery(
    f"""
    SELECT {_VALUES_SQL} FROM ({_WATCHED_SQL} UNION ALL {_SHELVED_SQL}) AS interaction
    WHERE rater_id = (SELECT $1::bigint)
    """,
    **_COLUMN_TYPES,
)
_HASH_MULTIPLIER = 2654435761  # of Knuth's multiplicative hash


def load_rater_interactions(rater_id: int) -> InteractionColumns:
    """Return the watched and shelved films of `rater_id`, oldest first, with ties by a hash."""
    columns = _drop_disliked_viewings(_RATER_QUERY(rater_id))
    # NumPy sorts a long history several times faster than PostgreSQL.
    hashes = ((columns["film"] + rater_id) * _HASH_MULTIPLIER).astype(np.uint32)
    order = hashes.argsort()
    order = order[np.fmax(columns["timestamp"][order], -np.inf).argsort(kind="stable")]
    return {name: column[order] for name, column in columns.items()}


def load_training_interactions() -> InteractionColumns:
    """Return all raters' watched films, with a quota per film for unestablished raters.

    New and nearly empty accounts are cheap to create, so the quota limits manipulation.
    """
    columns = bulk.copy_query_to_arrays(_TRAINING_SQL, [], rater=np.int64, **_COLUMN_TYPES)
    excess_indexes = _find_rows_over_quota(
        columns["film"], _build_established_mask(columns["rater"])
    )
    return {name: np.delete(column, excess_indexes) for name, column in columns.items()}


def _drop_disliked_viewings(columns: InteractionColumns) -> InteractionColumns:
    """Omit each unrated viewing of a film that was dismissed on its day or later.

    That is a dislike, such as an imported thumb down, and the viewing would count as a liking.
    """
    film_ids, timestamps = columns["film"], columns["timestamp"]
    is_dismissed = columns["type"] == DISMISSED
    if not is_dismissed.any():
        return columns
    watched_indexes = np.flatnonzero(columns["type"] == WATCHED)
    _, watched_matches, dismissed_matches = np.intersect1d(
        film_ids[watched_indexes], film_ids[is_dismissed], assume_unique=True, return_indices=True
    )
    indexes = watched_indexes[watched_matches]
    delays = timestamps[is_dismissed][dismissed_matches] - timestamps[indexes]
    disliked_indexes = indexes[delays > -MAX_TIME_ZONE_SKEW.total_seconds()]
    return {name: np.delete(column, disliked_indexes) for name, column in columns.items()}


def _find_rows_over_quota(film_ids: np.ndarray, is_established: np.ndarray) -> np.ndarray:
    indexes = np.flatnonzero(~is_established)
    indexes = indexes[np.argsort(film_ids[indexes], kind="stable")]
    sorted_film_ids = film_ids[indexes]
    rank_within_film = np.arange(len(indexes)) - np.searchsorted(sorted_film_ids, sorted_film_ids)
    established_counts = np.bincount(film_ids, is_established)[sorted_film_ids]
    quotas = UNESTABLISHED_BASE_QUOTA + (UNESTABLISHED_QUOTA_FRACTION * established_counts) // 1
    return indexes[rank_within_film >= quotas]


def _build_established_mask(rater_ids: np.ndarray) -> np.ndarray:
    """Return whether each element of the sorted `rater_ids` is an established rater."""
    members = bulk.copy_query_to_arrays(
        "SELECT rater.id, date_joined > %s FROM accounts_rater AS rater"
        " JOIN accounts_member AS member ON member.id = member_id",
        [timezone.now() - MIN_ESTABLISHED_AGE],
        id=np.int64,
        is_new=np.bool_,
    )
    unique_ids, film_counts = np.unique(rater_ids, return_counts=True)
    is_member = np.isin(unique_ids, members["id"])
    is_new = np.isin(unique_ids, members["id"][members["is_new"]])
    required_counts = np.where(is_member, MIN_MEMBER_FILM_COUNT, MIN_RELAXED_FILM_COUNT)
    meets_relaxed_count = film_counts >= MIN_RELAXED_FILM_COUNT
    # From strict to relaxed: on a new site, nobody meets the strict criteria.
    candidate_masks = (
        (film_counts >= required_counts) & ~is_new,
        meets_relaxed_count & ~is_new,
        meets_relaxed_count,
    )
    for mask in candidate_masks:
        if mask.sum() >= MIN_ESTABLISHED_RATER_COUNT:
            return np.repeat(mask, film_counts)
    return np.ones(len(rater_ids), bool)
