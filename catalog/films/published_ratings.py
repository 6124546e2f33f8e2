"""Members' ratings as of each film's last published histogram. Training reads no others.

A model that learned a rating at once would disclose it in the difference between two predictions.
Datasets are public, so their ratings are neither stored here nor delayed.
"""

import numpy as np
from django.db import connection

from catalog.films.interactions import RATED, WATCHED, InteractionColumns
from database.bulk import copy_query_to_arrays
from policy.rating_statistics import MIN_RATER_COUNT

WRITE_BATCH_SIZE = 50_000

_LOAD_SQL = """
    SELECT rater_id, film_id, stars, coalesce(date_part('epoch', rated_at), 'NaN')
    FROM catalog_publishedrating WHERE film_id = ANY(%s::int8[])
"""
_DELETE_SQL = """
    DELETE FROM catalog_publishedrating
    WHERE (rater_id, film_id) IN (SELECT * FROM unnest(%s::int8[], %s::int8[]))
"""
# The joins skip a rater or film that was deleted after the interactions were loaded.
_INSERT_SQL = """
    INSERT INTO catalog_publishedrating (rater_id, film_id, stars, rated_at)
    SELECT rater_id, film_id, stars, to_timestamp(nullif(unix_time, 'NaN'))
    FROM unnest(%s::int8[], %s::int8[], %s::float8[], %s::float8[])
        AS rating (rater_id, film_id, stars, unix_time)
    JOIN accounts_rater AS rater ON rater.id = rater_id
    JOIN catalog_film AS film ON film.id = film_id
"""


def replace_published_ratings(
    film_ids: np.ndarray, interactions: InteractionColumns, mask: np.ndarray
) -> None:
    """Make the members' ratings in `mask` the published ones of `film_ids`.

    Call it in the transaction that saves the films' histograms. Only changed rows are written.
    """
    mask = mask & np.isin(interactions["film"], film_ids) & _build_member_mask(interactions)
    current = _select_rows(interactions, mask)
    stored = _load_published_ratings(film_ids)
    current_indexes, stored_indexes = _match_rows(current, stored)
    is_equal = current["stars"][current_indexes] == stored["stars"][stored_indexes]
    is_equal &= _get_sort_times(current)[current_indexes] == _get_sort_times(stored)[stored_indexes]
    removed = _delete_rows(stored, stored_indexes[is_equal])
    added = _delete_rows(current, current_indexes[is_equal])
    # A concurrent deletion of a film or an account then either finishes first or cascades to these.
    for table, name in (("catalog_film", "film"), ("accounts_rater", "rater")):
        lock_sql = f"SELECT FROM {table} WHERE id = ANY(%s::int8[]) ORDER BY id FOR KEY SHARE"
        _execute_in_batches(lock_sql, np.union1d(removed[name], added[name]))
    _execute_in_batches(_DELETE_SQL, removed["rater"], removed["film"])
    _execute_in_batches(
        _INSERT_SQL, added["rater"], added["film"], added["stars"], added["timestamp"]
    )


def apply_published_ratings(
    interactions: InteractionColumns, rater_ids: np.ndarray, film_ids: np.ndarray
) -> InteractionColumns:
    """Return `interactions` with members' ratings as published, within `rater_ids` and `film_ids`.

    A new rating becomes an unrated viewing. A changed or deleted rating keeps its published value.
    """
    published = _load_published_ratings(film_ids)
    published = _select_rows(published, np.isin(published["rater"], rater_ids))
    is_member = _build_member_mask(interactions)
    member_indexes = np.flatnonzero(is_member)
    matched_indexes, published_indexes = _match_rows(
        _select_rows(interactions, member_indexes), published
    )
    # Rows are overwritten in their position, which preserves the order of equal timestamps.
    unmatched = _delete_rows(published, published_indexes)
    columns = {name: np.append(interactions[name], unmatched[name]) for name in interactions}
    _clear_ratings(columns, member_indexes)
    for name, column in columns.items():
        column[member_indexes[matched_indexes]] = published[name][published_indexes]

    # Deleting accounts can leave a film so few ratings that its prediction would disclose them.
    is_rating = columns["type"] == RATED
    is_rare = np.bincount(columns["film"], is_rating)[columns["film"]] < MIN_RATER_COUNT
    _clear_ratings(columns, is_rare & np.append(is_member, np.ones(len(unmatched["film"]), bool)))

    order = np.lexsort((_get_sort_times(columns), columns["rater"]))
    return {name: columns.pop(name)[order] for name in interactions}


def _load_published_ratings(film_ids: np.ndarray) -> InteractionColumns:
    columns = copy_query_to_arrays(
        _LOAD_SQL,
        [film_ids.tolist()],
        rater=np.int64,
        film=np.int64,
        stars=np.float64,
        timestamp=np.float64,
    )
    return columns | {"type": np.full(len(columns["film"]), RATED, np.int32)}


def _build_member_mask(columns: InteractionColumns) -> np.ndarray:
    """Return whether each row is a member's. A rater who has since been deleted counts as one."""
    dataset_raters = copy_query_to_arrays(
        "SELECT id FROM accounts_rater WHERE dataset_id IS NOT NULL", [], id=np.int64
    )
    return np.isin(columns["rater"], dataset_raters["id"], invert=True)


def _match_rows(left: InteractionColumns, right: InteractionColumns) -> list[np.ndarray]:
    """Return the indexes in `left` and in `right` of the rows with the same rater and film."""
    film_id_limit = max(left["film"].max(initial=0), right["film"].max(initial=0)) + 1
    left_keys, right_keys = (rows["rater"] * film_id_limit + rows["film"] for rows in (left, right))
    _, *indexes = np.intersect1d(left_keys, right_keys, assume_unique=True, return_indices=True)
    return indexes


def _clear_ratings(columns: InteractionColumns, key: np.ndarray) -> None:
    columns["type"][key] = WATCHED
    columns["stars"][key] = 0


def _get_sort_times(columns: InteractionColumns) -> np.ndarray:
    """Return the timestamps, with -inf for an unknown one."""
    return np.fmax(columns["timestamp"], -np.inf)


def _select_rows(columns: InteractionColumns, key: np.ndarray) -> InteractionColumns:
    return {name: column[key] for name, column in columns.items()}


def _delete_rows(columns: InteractionColumns, indexes: np.ndarray) -> InteractionColumns:
    return {name: np.delete(column, indexes) for name, column in columns.items()}


def _execute_in_batches(sql: str, *arrays: np.ndarray) -> None:
    with connection.cursor() as cursor:
        for start in range(0, len(arrays[0]), WRITE_BATCH_SIZE):
            end = start + WRITE_BATCH_SIZE
            cursor.execute(sql, [array[start:end].tolist() for array in arrays])
