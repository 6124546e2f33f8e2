"""One update of the catalogue from IMDb: refresh the snapshot, select, write and retire."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
from django.template.defaultfilters import pluralize

from catalog.films.records import FilmRecord
from catalog.films.writing.source_removal import retire_source_films
from catalog.films.writing.source_writes import write_source_records
from catalog.models import SourceState
from catalog.sources.base import get_download_directory
from catalog.sources.http_client import ServiceError
from catalog.sources.imdb import snapshots
from catalog.sources.imdb.extracts import FILES
from catalog.sources.imdb.film_records import read_film_records
from catalog.sources.imdb.selection import Selection, select_titles
from catalog.sources.imdb.titles import SOURCE_NAME
from jobs.progress import ProgressTracker

FILMS_PER_PROGRESS_STEP = 500
# IMDb's files only grow. One with a smaller share of its earlier rows is incomplete.
MIN_ROW_COUNT_RATIO = 0.75


def update_catalog(state: SourceState, min_votes: int, progress: ProgressTracker) -> str:
    """Return a summary. No film is written until every file has been read without an error."""
    download_directory = get_download_directory(SOURCE_NAME)
    try:
        return _apply_snapshot(snapshots.refresh_snapshot(progress), state, min_votes, progress)
    except (pa.ArrowInvalid, OSError, sqlite3.OperationalError) as error:
        # This repairs a damaged extract, and frees a full disk.
        shutil.rmtree(download_directory, ignore_errors=True)
        raise ServiceError(
            f"Could not read or write in {download_directory}, so the next update will download "
            f"IMDb's files again: {error}"
        ) from error


def _apply_snapshot(
    directory: Path, state: SourceState, min_votes: int, progress: ProgressTracker
) -> str:
    selection = select_titles(directory, min_votes)
    fingerprint = _compute_fingerprint(directory, min_votes, selection.title_ids)
    if fingerprint == state.checkpoint.get("fingerprint"):
        return "Nothing has changed."

    state.save_checkpoint(fingerprint="")
    records = _read_records(directory, selection, progress)
    result = write_source_records(SOURCE_NAME, records, may_create=True)
    summary = (
        f"{result.created_count:,} film{pluralize(result.created_count)} added, "
        f"{result.updated_count:,} updated"
    )

    row_counts = {file.name: file.count_rows(directory) for file in FILES if not file.is_optional}
    if warning := _describe_shrinkage(row_counts, state.checkpoint.get("row_counts", {})):
        return f"{summary}. None were removed, because {warning}."

    film_ids = zip(selection.title_ids, result.film_ids, strict=True)
    kept_film_ids = [film_id for title_id, film_id in film_ids if title_id in selection.listed_ids]
    retired_count = retire_source_films(SOURCE_NAME, kept_film_ids)

    # Retired films and corrected ids have left the selection. What joined it is still unwritten.
    written_ids = set(selection.title_ids) & set(select_titles(directory, min_votes).title_ids)
    fingerprint = _compute_fingerprint(directory, min_votes, written_ids)
    state.save_checkpoint(fingerprint=fingerprint, row_counts=row_counts)
    return f"{summary}, {retired_count:,} removed."


def _read_records(
    directory: Path, selection: Selection, progress: ProgressTracker
) -> Iterator[FilmRecord]:
    records = read_film_records(directory, selection.rows)
    for _ in progress("Saving films", range(0, len(selection.rows), FILMS_PER_PROGRESS_STEP)):
        yield from islice(records, FILMS_PER_PROGRESS_STEP)


def _compute_fingerprint(directory: Path, min_votes: int, title_ids: Iterable[int]) -> str:
    inputs = (snapshots.read_version(directory), min_votes, sorted(title_ids))
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _describe_shrinkage(row_counts: dict[str, int], earlier_row_counts: dict[str, int]) -> str:
    for name, earlier_count in earlier_row_counts.items():
        if row_counts[name] < earlier_count * MIN_ROW_COUNT_RATIO:
            return (
                f"{name}.tsv.gz has {row_counts[name]:,} usable rows instead of {earlier_count:,}"
            )
    return ""
