"""Stores a sample of ml-32m as a dataset whose films the source owns, and removes it again."""

from collections.abc import Iterator, Sequence

from accounts.models import Dataset
from catalog.films import interactions, merged_ids, statistics
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.records import FilmRecord
from catalog.films.writing import source_removal
from catalog.films.writing.deletions import DeletedFilmIndex
from catalog.films.writing.source_writes import begin_film_transaction, write_source_records
from catalog.importing.datasets import dataset_import, layouts
from catalog.importing.datasets.contents import DatasetContents, ListedFilm
from catalog.importing.datasets.dataset_films import StoredFilms
from catalog.importing.errors import BadInputError
from catalog.models import SourceState
from catalog.sources.base import get_download_directory
from catalog.sources.movielens import grouplens
from jobs.progress import ProgressTracker

ZIP_NAME = "ml-32m.zip"
DATASET_NAME = "ml-32m-sample"  # not "ml-32m", which `import_dataset` gives to an operator's copy


def update_sample(state: SourceState, max_rating_count: int, progress: ProgressTracker) -> str:
    """Import a sample of up to `max_rating_count` ratings, unless the stored one is current."""
    checkpoint = state.checkpoint
    is_stored = (
        checkpoint.get("max_ratings") == max_rating_count
        and Dataset.objects.filter(fingerprint=checkpoint["fingerprint"]).exists()
    )
    stored_version = checkpoint["version"] if is_stored else ""
    zip_path = get_download_directory(state.name) / ZIP_NAME
    version = grouplens.download_dataset(zip_path, progress, stored_version)
    if version == stored_version:
        return f"{ZIP_NAME} has not changed."

    try:
        contents = layouts.read_dataset(zip_path, progress, max_rating_count)
    except BadInputError as error:
        zip_path.unlink(missing_ok=True)  # or a conditional request would keep a damaged copy
        raise BadInputError(str(error).replace(str(zip_path), ZIP_NAME)) from error
    summary = _store_sample(state.name, contents, progress)
    state.save_checkpoint(
        version=version, max_ratings=max_rating_count, fingerprint=contents.fingerprint
    )
    return summary


def remove_sample(source_name: str) -> None:
    with begin_film_transaction():
        Dataset.objects.filter(name=DATASET_NAME).delete()
        statistics.update_rating_statistics(interactions.load_training_interactions())
    source_removal.remove_source(source_name)


def _store_sample(source_name: str, contents: DatasetContents, progress: ProgressTracker) -> str:
    """Write the films in short transactions, then replace the dataset in one."""
    film_records = progress("Writing the films", list(_build_film_records(contents)))
    result = write_source_records(source_name, film_records, may_create=True)

    def resolve_films(_listed_films: Sequence[ListedFilm]) -> StoredFilms:
        # An admin may have merged or deleted a film since it was written.
        current_ids = merged_ids.lock_and_resolve_film_ids(filter(None, result.film_ids))
        film_ids = [current_ids.get(film_id or 0) for film_id in result.film_ids]
        return StoredFilms(film_ids, result.created_count)

    summary = dataset_import.store_dataset(
        contents, DATASET_NAME, resolve_films, replace=True, progress=progress
    )
    source_removal.retire_source_films(source_name, result.film_ids)
    return summary


def _build_film_records(contents: DatasetContents) -> Iterator[FilmRecord]:
    """Yield a record for each of `contents.films`. One with an outdated IMDb id names its film."""
    matcher, deleted_films = FilmMatcher(), DeletedFilmIndex()
    linked_imdb_ids = contents.omitted_imdb_ids | {film.imdb_id for film in contents.films}
    for listed in contents.films:
        title, other_titles, year = listed.title
        record = {
            "title": title,
            "other_titles": other_titles,
            "year": year,
            "genres": listed.genres,
            "tags": listed.tags,
        }
        record_with_ids = record | {"imdb_id": listed.imdb_id, "tmdb_id": listed.tmdb_id}
        film_id = _find_relinked_film_id(matcher, listed, linked_imdb_ids)
        if film_id and not deleted_films.find_deletion_ids(record_with_ids):
            yield record | {"id": film_id}
        else:
            yield record_with_ids


def _find_relinked_film_id(
    matcher: FilmMatcher, listed: ListedFilm, linked_imdb_ids: set[str]
) -> int | None:
    """Return the id of the film that is `listed`, if the catalogue has it under another IMDb id.

    IMDb retires ids, so the starter's links, ml-32m's and IMDb's own files can disagree. A film
    with the same title and year is a different film only if ml-32m links to it as well.
    """
    if matcher.find_by_external_id(listed.imdb_id) or matcher.find_by_former_id(listed.imdb_id):
        return None
    film_ids = [
        film.id
        for film in matcher.find_by_titles([listed.title.main])
        if film.year and film.year == listed.title.year
        if film.imdb_id and film.imdb_id not in linked_imdb_ids
    ]
    return film_ids[0] if len(film_ids) == 1 else None
