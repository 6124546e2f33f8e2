"""Conversion of database rows to the engine's arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.db import connection, transaction
from scipy.sparse import csr_matrix

from accounts.models import Rater
from catalog.films import interactions, statistics
from catalog.films.interactions import InteractionColumns
from catalog.films.published_ratings import apply_published_ratings
from catalog.models import Tag
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import History, InteractionType
from recommender.engine.data.query import DemographicProfile
from recommender.engine.data.snapshot import PublishedCounts, Snapshot
from recommender.training import film_loader

_ENGINE_TYPES_BY_CATALOG_TYPE = {
    interactions.RATED: InteractionType.RATED,
    interactions.WATCHED: InteractionType.WATCHED,
    interactions.LISTED: InteractionType.LISTED,
    interactions.DISMISSED: InteractionType.DISMISSED,
}
_ENGINE_TYPE_LOOKUP = np.array(
    [engine_type for _, engine_type in sorted(_ENGINE_TYPES_BY_CATALOG_TYPE.items())], np.int8
)


class _DatabaseRows(NamedTuple):
    films: FilmArrays
    details: FilmDetails
    tags: csr_matrix
    raters: list[Rater]
    columns: InteractionColumns  # current values, including unpublished ratings


def load_snapshot() -> Snapshot:
    """Return the training data."""
    return _build_snapshot(_load_database_rows())


def load_snapshot_and_update_statistics() -> Snapshot:
    """Publish the films' statistics, and return the training data with those as its counts.

    The interactions are read once for both purposes. The raw columns are freed on return.
    """
    with statistics.BULK_FILM_UPDATE_LOCK.hold_exclusive():
        rows = _load_database_rows()
        published = statistics.update_rating_statistics(rows.columns)
        snapshot = _build_snapshot(rows)
    # An editor may have added or deleted a film since the snapshot was loaded.
    published = published.select_films(np.isin(published.film_ids, snapshot.films.ids))
    counts = np.zeros((len(PublishedCounts._fields), len(snapshot.films)), np.float32)
    counts[:, snapshot.films.get_indexes(published.film_ids)] = [
        getattr(published, name) for name in PublishedCounts._fields
    ]
    return replace(snapshot, published_counts=PublishedCounts(*counts))


def build_history(columns: InteractionColumns, films: FilmArrays) -> History:
    """Convert `columns` to a history. A film that is not in `films` gets the index -1."""
    return History.from_columns(
        film_indexes=films.get_indexes(columns["film"]),
        stars=columns["stars"],
        timestamps=columns["timestamp"],
        interaction_types=_ENGINE_TYPE_LOOKUP[columns["type"]],
    )


def build_profile(rater: Rater) -> DemographicProfile:
    return DemographicProfile(rater.age, rater.gender, rater.occupation)


def _load_database_rows() -> _DatabaseRows:
    with _begin_repeatable_read():
        films = film_loader.load_film_arrays()
        tags, _ = film_loader.load_label_matrix(Tag, films.ids)
        raters = list(Rater.objects.order_by("id"))
        return _DatabaseRows(
            films,
            film_loader.load_film_details(),
            tags,
            raters,
            interactions.load_training_interactions(),
        )


def _build_snapshot(rows: _DatabaseRows) -> Snapshot:
    """Convert `rows`, with members' ratings as published, so that no scorer can disclose one."""
    rater_ids = np.array([rater.pk for rater in rows.raters], np.int64)
    columns = apply_published_ratings(rows.columns, rater_ids, rows.films.ids)
    return Snapshot(
        films=rows.films,
        details=rows.details,
        tags=rows.tags,
        profiles=[build_profile(rater) for rater in rows.raters],
        dataset_ids=np.array([rater.dataset_id or 0 for rater in rows.raters], np.int64),
        interactions=build_history(columns, rows.films),
        rater_indexes=np.searchsorted(rater_ids, columns["rater"]),
    )


@contextmanager
def _begin_repeatable_read() -> Iterator[None]:
    """Give all queries one database snapshot, so that no rating refers to an unloaded film."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(), connection.cursor() as cursor:
        if is_outermost:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield
