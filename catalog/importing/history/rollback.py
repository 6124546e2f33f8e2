"""Reverts an import row by row, so that it can follow each row to a merged film."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from django.db.models import Q

from catalog.films.merged_ids import get_former_ids, lock_and_resolve_film_ids, resolve_film_ids
from catalog.importing import workflow
from catalog.importing.history import batching
from catalog.library.commands.shelves import RestoreRows
from catalog.library.policies import HistoricalPolicy
from catalog.library.store import LibraryTransaction, ShelfRow, edit_library, lock_library
from catalog.models import HistoryEntry, HistoryImport, LibraryChange, ListEntry
from jobs.progress import ProgressTracker, ignore_progress


def revert_import(
    run: HistoryImport,
    film_ids: set[int] | None = None,
    progress: ProgressTracker = ignore_progress,
) -> None:
    """Revert what `run` wrote for `film_ids`, or for all films. Later edits by the member stay.

    Each batch is a transaction. Repeating one has no effect, so an interrupted call can run again.
    """
    run.refresh_from_db(fields=["change_ranges", "created_list_entry_ids"])
    changes = _load_changes(run, film_ids)
    film_groups = _group_by_film(changes, resolve_film_ids(change.film_id for change in changes))
    for batch in progress("Undoing the import", batching.pack_groups(film_groups.values())):
        with workflow.lock_import(run):
            current_ids = lock_and_resolve_film_ids(change.film_id for change in batch)
            _revert_changes(run, _group_by_film(batch, current_ids))

    # By id, so that an entry that the member has removed and added again stays.
    list_entry_ids = set(run.created_list_entry_ids)
    if film_ids is not None:
        film_entries = ListEntry.objects.filter(list__owner=run.rater, film__in=film_ids)
        list_entry_ids &= set(film_entries.values_list("id", flat=True))
    for id_batch in batching.split_into_batches(sorted(list_entry_ids)):
        with workflow.lock_import(run), lock_library(run.rater):
            ListEntry.objects.filter(list__owner=run.rater, pk__in=id_batch).delete()


def _revert_changes(run: HistoryImport, changes_by_film: dict[int, list[LibraryChange]]) -> None:
    other_entries = (
        HistoryEntry.objects.filter_applied()
        .filter(run__rater=run.rater, film__in=changes_by_film)
        .exclude(run=run)
    )
    other_ratings = set(other_entries.exclude(stars=None).values_list("film", "stars"))
    with edit_library(run.rater, changes_by_film) as library:
        for film_id, changes in changes_by_film.items():
            imported_rows = [row for change in changes for row in _get_added_rows(change)]
            for change in changes:
                replaced_rows = _subtract_rows(change.before, change.after)
                if change.shelf == "ratings":
                    # A replaced rating came from another import, which may have been undone too.
                    replaced_rows = [
                        row for row in replaced_rows if (film_id, row["stars"]) in other_ratings
                    ]
                displaced_rows = _find_rows_displaced_by_merge(change, film_id)
                replaced_rows += _subtract_rows(displaced_rows, imported_rows)
                _revert_change(library, change, film_id, replaced_rows)


def _load_changes(run: HistoryImport, film_ids: set[int] | None) -> list[LibraryChange]:
    is_in_run = Q(pk__in=[])
    for start, stop in run.change_ranges:
        is_in_run |= Q(number__gte=start, number__lt=stop)
    changes = LibraryChange.objects.filter(is_in_run, rater=run.rater)
    if film_ids is not None:
        changes = changes.filter(film__in=[*film_ids, *get_former_ids(film_ids)])
    return list(changes)


def _group_by_film(
    changes: list[LibraryChange], current_ids: Mapping[int, int]
) -> dict[int, list[LibraryChange]]:
    """Return `changes`, latest first, by the id that `current_ids` gives their film."""
    changes_by_film = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.number, reverse=True):
        if film_id := current_ids.get(change.film_id):
            changes_by_film[film_id].append(change)
    return changes_by_film


def _find_rows_displaced_by_merge(change: LibraryChange, film_id: int) -> list[ShelfRow]:
    """Return the rows of `film_id` that a merge replaced with the rows that `change` added."""
    if change.film_id == film_id:
        return []
    added_rows = _get_added_rows(change)
    if not added_rows:
        return []
    later_changes = LibraryChange.objects.filter(
        rater=change.rater_id, film=film_id, shelf=change.shelf, number__gt=change.number
    )
    for later_change in later_changes.order_by("number"):
        contains_added_rows = not _subtract_rows(added_rows, later_change.after)
        if contains_added_rows:
            return _subtract_rows(later_change.before, later_change.after)
    return []


def _revert_change(
    library: LibraryTransaction, change: LibraryChange, film_id: int, replaced_rows: list[ShelfRow]
) -> None:
    """Remove the rows that `change` added and restore `replaced_rows`, unless edited since."""
    current_rows = library.get_rows(change.shelf, film_id)
    added_rows = _get_added_rows(change)
    remaining_rows = _subtract_rows(current_rows, added_rows)
    if added_rows and len(remaining_rows) == len(current_rows):
        return
    # A shelf has one row for each film, or for each of its dates. A remaining row wins.
    rows_by_date = {row.get("watched_on"): row for row in [*replaced_rows, *remaining_rows]}
    command = RestoreRows(film_id, change.shelf, list(rows_by_date.values()))
    command.apply_to(library, HistoricalPolicy.start_now())


def _get_added_rows(change: LibraryChange) -> list[ShelfRow]:
    return _subtract_rows(change.after, change.before)


def _subtract_rows(rows: list[ShelfRow], excluded_rows: list[ShelfRow]) -> list[ShelfRow]:
    normalized_excluded = [_normalize_times(row) for row in excluded_rows]
    return [row for row in rows if _normalize_times(row) not in normalized_excluded]


def _normalize_times(row: ShelfRow) -> ShelfRow:
    """Parse the times in `row` to milliseconds, the precision of Django's JSON encoder.

    PostgreSQL's JSON has microseconds and another format.
    """
    normalized_row = dict(row)
    for column, value in row.items():
        if column.endswith("_at") and value is not None:
            time = datetime.fromisoformat(value)
            normalized_row[column] = time.replace(microsecond=time.microsecond // 1000 * 1000)
    return normalized_row
