"""Stores a dataset in one transaction."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from django.db import connection, transaction

from accounts.models import Dataset, Rater
from catalog.films import interactions, records, statistics
from catalog.importing.datasets import dataset_films, layouts
from catalog.importing.datasets.contents import (
    DatasetContents,
    Demographics,
    ListedFilm,
    RatingColumns,
)
from catalog.importing.errors import BadInputError
from catalog.importing.history import pending_entries
from catalog.models import Film, Rating
from database import bulk
from jobs.progress import ProgressTracker, ignore_progress

STARTER_DIRECTORY = Path(__file__).parents[2] / "starter"
RATINGS_PER_CHUNK = 50_000


def import_starter_dataset(progress: ProgressTracker = ignore_progress) -> str:
    return import_dataset(STARTER_DIRECTORY, "starter", progress=progress)


def import_dataset(
    path: Path,
    name: str,
    *,
    replace: bool = False,
    max_rating_count: int | None = None,
    progress: ProgressTracker = ignore_progress,
) -> str:
    """Import the directory or zip file at `path`, or a sample of it, and return a summary."""
    contents = layouts.read_dataset(path, progress, max_rating_count)
    summary = store_dataset(
        contents, name, dataset_films.store_listed_films, replace=replace, progress=progress
    )
    # Outside the transaction, which would hold members' library locks until it commits.
    pending_entries.resolve_pending_entries()
    return summary


def store_dataset(
    contents: DatasetContents,
    name: str,
    store_films: Callable[[Sequence[ListedFilm]], dataset_films.StoredFilms],
    *,
    replace: bool,
    progress: ProgressTracker,
) -> str:
    """Store `contents` as the dataset `name`, with the films of `store_films`. Return a summary.

    An existing dataset with that `name` is replaced. Unless `replace` is set, `BadInputError` is
    raised if that would lose any of its ratings.
    """
    with statistics.BULK_FILM_UPDATE_LOCK.hold_exclusive(), transaction.atomic():
        if duplicate := Dataset.objects.filter(fingerprint=contents.fingerprint).first():
            return f"Nothing changed: this data is already here, as the dataset {duplicate}."
        dataset, is_new = Dataset.objects.update_or_create(
            name=name, defaults={"fingerprint": contents.fingerprint}
        )
        for listed_films in progress("Joining the films", [contents.films]):
            film_ids, new_film_count = store_films(listed_films)
            dataset_films.link_dataset_films(dataset, listed_films, film_ids)
        ratings = _map_to_film_ids(contents.ratings, film_ids)
        if not is_new:
            if not replace:
                _check_no_ratings_lost(dataset, contents, ratings)
            dataset.rater_set.all().delete()
        rater_ids = _create_raters(dataset, contents)
        # This transaction created the raters, and checking the dataset's films locked them all.
        with bulk.skip_foreign_key_checks():
            _insert_ratings(rater_ids[ratings.raters], ratings, progress)
        bulk.analyze_tables(Film, Film.genres.through, Rater, Rating)
        statistics.update_rating_statistics(interactions.load_training_interactions())
    film_count = len(film_ids) - film_ids.count(None)
    return (
        f"Imported {name}: {film_count:,} films ({new_film_count:,} new), "
        f"{len(rater_ids):,} people, {len(ratings.stars):,} ratings."
    )


def _map_to_film_ids(ratings: RatingColumns, film_ids: Sequence[int | None]) -> RatingColumns:
    """Replace the film indexes of `ratings` with `film_ids`, and drop the ratings without one."""
    ids_by_index = np.array([film_id or 0 for film_id in film_ids], np.int64)
    ratings = ratings._replace(films=ids_by_index[ratings.films])
    if None in film_ids:
        ratings = ratings.select_rows(ratings.films > 0)
    # After a merge, one rater may have rated the same film under two source ids.
    has_merged_films = len(set(film_ids)) < len(film_ids)
    return ratings.select_latest() if has_merged_films else ratings


def _check_no_ratings_lost(
    dataset: Dataset, contents: DatasetContents, ratings: RatingColumns
) -> None:
    """Raise `BadInputError` unless `ratings` covers every rater and film stored for `dataset`."""
    rater_ids_by_source_id = dict(dataset.rater_set.values_list("source_id", "id"))
    source_ids = contents.rater_indexes.source_ids
    rater_ids = np.array(
        [rater_ids_by_source_id.get(source_id, 0) for source_id in source_ids], np.int64
    )
    new_pair_keys = rater_ids[ratings.raters] << 32 | ratings.films
    stored_pair_keys = bulk.copy_query_to_arrays(
        "SELECT rater_id << 32 | film_id FROM catalog_rating"
        " JOIN accounts_rater AS rater ON rater.id = rater_id WHERE dataset_id = %s",
        [dataset.pk],
        pair_key=np.int64,
    )["pair_key"]
    if lost_count := np.count_nonzero(~np.isin(stored_pair_keys, new_pair_keys)):
        raise BadInputError(
            f"A dataset named {dataset} is already here, with {lost_count:,} ratings that this "
            "one lacks. Keep both with --name OTHER, or drop the earlier one with --replace."
        )


def _create_raters(dataset: Dataset, contents: DatasetContents) -> np.ndarray:
    """Create the raters of `contents`, and return their ids in index order."""
    raters = [
        Rater(
            dataset=dataset,
            source_id=source_id,
            **contents.demographics.get(index, Demographics())._asdict(),
        )
        for index, source_id in enumerate(contents.rater_indexes.source_ids)
    ]
    Rater.objects.bulk_create(raters, records.BATCH_SIZE)
    return np.array([rater.pk for rater in raters], np.int64)


def _insert_ratings(
    rater_ids: np.ndarray, ratings: RatingColumns, progress: ProgressTracker
) -> None:
    """Insert `ratings` with binary COPY. `rater_ids` has one element for each rating."""
    stars = ratings.stars.astype(np.float64)
    for start in progress("Storing the ratings", range(0, len(stars), RATINGS_PER_CHUNK)):
        chunk = np.arange(start, min(start + RATINGS_PER_CHUNK, len(stars)))
        is_undated = np.isnan(ratings.timestamps[chunk])
        # The COPY helper writes no nulls, so undated rows go separately, without that column.
        for rows, is_dated in ((chunk[~is_undated], True), (chunk[is_undated], False)):
            columns = {
                "rater_id": rater_ids[rows],
                "film_id": ratings.films[rows],
                "stars": stars[rows],
            }
            if is_dated:
                columns["rated_at"] = ratings.timestamps[rows].astype("datetime64[s]")
            bulk.copy_arrays_to_table(Rating._meta.db_table, columns)
        connection.check_constraints()  # now, not at commit, so that `progress` includes its time
