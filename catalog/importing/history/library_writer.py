"""Writes imported entries to a member's library and lists, and records what undo needs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db.models import BigIntegerField, F, Func, Max, Value

from accounts.models import Rater
from catalog.films.merged_ids import lock_and_resolve_film_ids
from catalog.importing import workflow
from catalog.importing.history import batching
from catalog.importing.history.conflict_policy import Fact, HistoryMerger
from catalog.importing.history.list_order import merge_orders
from catalog.library.commands.lists import AppendListEntries, UpdateList
from catalog.library.lists import reorder_list
from catalog.library.policies import HistoricalPolicy
from catalog.library.store import LibraryTransaction, edit_library, lock_library
from catalog.models import FilmList, HistoryEntry, HistoryImport
from catalog.models.imports import WriteStage
from jobs.progress import ProgressTracker

# The `source` of the import that holds a media server's pending events ends with this.
WEBHOOK_SOURCE_SUFFIX = " webhook"

_RESULT_FIELDS = ["outcome", "film", "candidates", "effect", "reason", "original_match"]


def compute_effects(rater: Rater, entries: list[HistoryEntry]) -> None:
    """Set the `effect` of each of `entries` without saving anything."""
    for batch in batching.batch_entries_by_film(entries):
        HistoryMerger(LibraryTransaction(rater, _get_film_ids(batch))).merge_entries(batch)


def write_remaining_entries(run: HistoryImport, progress: ProgressTracker) -> None:
    """Write the stored entries of `run` in batches, each of which commits its `write_stage`.

    Shelves are written film by film. Lists follow in a second pass, to keep the file's order.
    """
    unwritten = run.entries.filter(write_stage="")
    rows = unwritten.values_list("id", "film_id", "key", "outcome", named=True)
    for batch in progress("Filling your library", batching.batch_entries_by_film(rows)):
        with _complete_stage(run, batch, "") as entries:
            old_results = {entry.pk: (entry.effect, entry.reason) for entry in entries}
            _set_write_stage(_write_shelves(run, entries), WriteStage.LIST_PENDING)
            changed_entries = [
                entry for entry in entries if (entry.effect, entry.reason) != old_results[entry.pk]
            ]
            save_entries(run, changed_entries)

    list_pending = run.entries.filter(write_stage=WriteStage.LIST_PENDING)
    rows_by_list = _group_by_list(
        list_pending.values_list("id", "film_id", "list_name", named=True)
    )
    batches = [batch for rows in rows_by_list for batch in batching.split_into_batches(rows)]
    for batch in progress("Filling your lists", batches):
        with _complete_stage(run, batch, WriteStage.LIST_PENDING) as entries:
            save_entries(run, _write_lists(run, entries))


def apply_entries(
    run: HistoryImport, entries: list[HistoryEntry], removed_facts: Collection[Fact] = ()
) -> None:
    """Write one batch of `entries` to the library and save them. The caller must lock `run`."""
    with lock_library(run.rater):
        list_entries = _write_shelves(run, entries, removed_facts)
        _write_lists(run, list_entries)
        save_entries(run, entries)
        for late_entries in _group_by_list(list_entries):
            _position_late_entries(run, late_entries)


def save_entries(run: HistoryImport, entries: list[HistoryEntry]) -> None:
    for entry in entries:
        entry.run = run
    # An upsert, because `bulk_update` is many times slower.
    HistoryEntry.objects.bulk_create(
        entries,
        batch_size=batching.BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=_RESULT_FIELDS,
    )


def lock_entry_films(entries: list[HistoryEntry]) -> None:
    """Lock the films of `entries`, following any merge since the entries were matched."""
    current_ids = lock_and_resolve_film_ids(_get_film_ids(entries))
    for entry in entries:
        if entry.film_id:
            entry.film_id = current_ids.get(entry.film_id)


@contextmanager
def _complete_stage(
    run: HistoryImport, rows: list[Any], stage: str
) -> Iterator[list[HistoryEntry]]:
    """In one transaction, mark those of `rows` that are at `stage` as complete, and yield them."""
    with workflow.lock_import(run):
        # Wait for a film merge here, before the library is locked.
        lock_and_resolve_film_ids(_get_film_ids(rows))
        # Filtered by id alone: without statistics for a new import, a filter by `run` scans it all.
        stored_entries = HistoryEntry.objects.filter(pk__in=[row.id for row in rows])
        entries = [
            entry
            for entry in stored_entries.select_for_update(no_key=True)
            if entry.write_stage == stage
        ]
        _set_write_stage(entries, WriteStage.COMPLETE)
        yield entries


def _set_write_stage(entries: list[HistoryEntry], stage: WriteStage) -> None:
    HistoryEntry.objects.filter(pk__in=[entry.pk for entry in entries]).update(write_stage=stage)


def _write_shelves(
    run: HistoryImport, entries: list[HistoryEntry], removed_facts: Collection[Fact] = ()
) -> list[HistoryEntry]:
    """Write all of `entries` but their lists, and return those that `_write_lists` needs."""
    with edit_library(run.rater, _get_film_ids(entries)) as library:
        is_webhook = run.source.endswith(WEBHOOK_SOURCE_SUFFIX)
        merger = HistoryMerger(library, is_webhook=is_webhook, removed_facts=removed_facts)
        merger.merge_entries(entries)
    if library.change_numbers:
        _record_change_numbers(run, library.change_numbers)
    empty_list_entries = [entry for entry in entries if entry.list_name and not entry.title]
    return [*merger.new_list_entries, *empty_list_entries]


def _record_change_numbers(run: HistoryImport, numbers: range) -> None:
    run.refresh_from_db(fields=["change_ranges"])
    if run.change_ranges and run.change_ranges[-1][1] == numbers.start:
        run.change_ranges[-1][1] = numbers.stop
    else:
        run.change_ranges.append([numbers.start, numbers.stop])
    run.save(update_fields=["change_ranges"])


def _write_lists(run: HistoryImport, entries: list[HistoryEntry]) -> list[HistoryEntry]:
    """Add `entries` to their lists. Return those that were rejected, with a new `reason`."""
    rejected_entries = []
    for list_entries in _group_by_list(entries):
        name = list_entries[0].list_name
        with edit_library(run.rater, _get_film_ids(list_entries)) as library:
            try:
                film_list = run.rater.lists.filter(name=name).first()
                if film_list is None:
                    film_list = _create_imported_list(library, list_entries[0])
                    _append_ids(run, "created_list_ids", [film_list.pk])
                new_ids = _append_films(library, film_list, list_entries)
                _append_ids(run, "created_list_entry_ids", new_ids)
            except ValidationError as error:
                for entry in list_entries:
                    entry.reason = f"it is not on the list {name}: {error.message}"
                rejected_entries += list_entries
    return rejected_entries


def _position_late_entries(run: HistoryImport, entries: list[HistoryEntry]) -> None:
    """Move the appended films of `entries`, of one list, next to their neighbors in the file."""
    name = entries[0].list_name
    if film_list := run.rater.lists.filter(name=name).first():
        listed_ids = list(film_list.entries.values_list("film", flat=True))
        late_ids = set(_get_film_ids(entries)).intersection(listed_ids)
        earlier_ids = [film_id for film_id in listed_ids if film_id not in late_ids]
        source_ids = run.entries.filter(list_name=name).values_list("film", flat=True)
        reorder_list(film_list, merge_orders(earlier_ids, source_ids, late_ids))


def _group_by_list(entries: Iterable[Any]) -> list[list[Any]]:
    entries_by_name = defaultdict(list)
    for entry in entries:
        entries_by_name[entry.list_name].append(entry)
    return list(entries_by_name.values())


def _append_ids(run: HistoryImport, field_name: str, ids: list[int]) -> None:
    """Extend the array `field_name` in the database, because it may be too long to load often."""
    new_ids = Value(ids, ArrayField(BigIntegerField()))
    all_ids = Func(F(field_name), new_ids, function="array_cat")
    HistoryImport.objects.filter(pk=run.pk).update(**{field_name: all_ids})


def _create_imported_list(library: LibraryTransaction, entry: HistoryEntry) -> FilmList:
    command = UpdateList(uuid4(), {"name": entry.list_name, "description": entry.list_description})
    command.apply_to(library, HistoricalPolicy.start_now())
    return library.rater.lists.get(key=command.list_key)


def _append_films(
    library: LibraryTransaction, film_list: FilmList, entries: list[HistoryEntry]
) -> list[int]:
    """Append the films of `entries` to `film_list`, and return the new `ListEntry` ids."""
    last_entry_id = film_list.entries.aggregate(last=Max("id", default=0))["last"]
    command = AppendListEntries(film_list.key, _get_film_ids(entries))
    command.apply_to(library, HistoricalPolicy.start_now())
    return list(film_list.entries.filter(id__gt=last_entry_id).values_list("id", flat=True))


def _get_film_ids(entries: Iterable[Any]) -> list[int]:
    return [entry.film_id for entry in entries if entry.film_id]
