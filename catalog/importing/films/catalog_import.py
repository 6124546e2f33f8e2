"""Previews, applies and undoes the import of a catalogue file."""

from itertools import batched

from django.db import transaction

from catalog.films import records, statistics
from catalog.films.records import FilmRecord
from catalog.films.writing import admin_edits, provenance, source_removal
from catalog.importing import workflow
from catalog.importing.films import catalog_reader, import_plan
from catalog.importing.history import pending_entries
from catalog.models import CatalogImport, CatalogRow, Credit, Film, Person
from catalog.models.imports import ImportState, RowOutcome
from database import bulk
from jobs.progress import ProgressTracker

ROWS_PER_CHUNK = 10_000
_ROW_COLUMNS = [
    field.attname for field in CatalogRow._meta.concrete_fields if not field.primary_key
]


def run_catalog_import_step(import_id: int, progress: ProgressTracker) -> str:
    """Run the step that is pending for the `CatalogImport` with `import_id`."""
    steps_by_state = {
        ImportState.READING: _preview_import,
        ImportState.APPLYING: _apply_import,
        ImportState.UNDOING: _undo_import,
    }
    runs = CatalogImport.objects.filter(pk=import_id)
    with statistics.BULK_FILM_UPDATE_LOCK.hold_exclusive():
        summary = workflow.run_pending_step(runs, steps_by_state, progress)
    # After the commit, so that no member's library stays locked for the whole import. An undo
    # counts too, because a deleted film may have been a candidate.
    if runs.filter(state__in=[ImportState.DONE, ImportState.UNDONE]).exists():
        pending_entries.resolve_pending_entries()
    return summary


def import_catalog_rows(
    run: CatalogImport, rows: list[CatalogRow], progress: ProgressTracker
) -> None:
    """Save `run` and apply `rows` synchronously, without a preview."""
    with statistics.BULK_FILM_UPDATE_LOCK.hold_exclusive(), transaction.atomic():
        run.state = ImportState.DONE
        run.save()
        _apply_rows(run, rows, progress)
    pending_entries.resolve_pending_entries()


@bulk.pause_garbage_collection()
def _preview_import(run: CatalogImport, progress: ProgressTracker) -> None:
    rows = workflow.read_upload(run, catalog_reader.read_catalog_rows)
    import_plan.plan_catalog_rows(rows, progress)
    _save_rows(run, rows)


@bulk.pause_garbage_collection()
def _apply_import(run: CatalogImport, progress: ProgressTracker) -> None:
    # Read and plan again, because the catalogue may have changed since the preview.
    rows = workflow.read_upload(run, catalog_reader.read_catalog_rows)
    _apply_rows(run, rows, progress)


def _undo_import(run: CatalogImport, progress: ProgressTracker) -> None:
    """Revert `run`, but keep fields edited since, and new films that are in use or edited."""
    rows = list(run.rows.exclude(film=None).exclude(after={}))
    kept_count = _delete_created_films([row for row in rows if row.outcome == RowOutcome.NEW])
    _revert_updated_films([row for row in rows if row.outcome == RowOutcome.MATCHED])
    records.delete_unused_names(run.created_name_ids, [row.after for row in rows])
    if kept_count:
        run.note = f"New films that stay, because they are in use or were edited: {kept_count:,}."


def _apply_rows(run: CatalogImport, rows: list[CatalogRow], progress: ProgressTracker) -> None:
    import_plan.plan_catalog_rows(rows, progress)
    last_name_ids = records.get_last_name_ids()
    for start in progress("Storing the films", range(0, len(rows), ROWS_PER_CHUNK)):
        chunk = rows[start : start + ROWS_PER_CHUNK]
        admin_edits.update_films_as_admin(
            {row.film_id: row.after for row in chunk if row.film_id and row.after}
        )
        new_rows = [row for row in chunk if row.outcome == RowOutcome.NEW]
        film_ids = admin_edits.create_films_as_admin([row.after for row in new_rows])
        for row, film_id in zip(new_rows, film_ids, strict=True):
            row.film_id = film_id
    _save_rows(run, rows)
    bulk.analyze_tables(Film, Person, Credit, CatalogRow)
    run.created_name_ids = records.list_name_ids_after(last_name_ids)
    run.save(update_fields=["created_name_ids"])


def _save_rows(run: CatalogImport, rows: list[CatalogRow]) -> None:
    run.rows.all().delete()
    for chunk in batched(rows, ROWS_PER_CHUNK, strict=False):
        for row in chunk:
            row.run = run
        values = [{column: getattr(row, column) for column in _ROW_COLUMNS} for row in chunk]
        with bulk.skip_foreign_key_checks():
            bulk.lock_referenced_rows(CatalogImport, [run.pk])
            bulk.lock_referenced_rows(Film, list({row.film_id for row in chunk if row.film_id}))
            bulk.insert_rows(CatalogRow, values)


def _delete_created_films(rows: list[CatalogRow]) -> int:
    """Delete the unused and unedited films that `rows` created, and return how many remain."""
    rows_by_film_id = {row.film_id: row for row in rows if row.film_id}
    created_films = records.lock_films(rows_by_film_id)
    fields = [*records.RECORD_FIELDS, *records.PROVENANCE_FIELDS, "poster"]
    unedited_film_ids = [
        film_id
        for film_id, record in records.read_stored_records(created_films, fields).items()
        if _is_unedited(record, rows_by_film_id[film_id].after)
    ]
    source_removal.delete_unused_films(Film.objects.filter(pk__in=unedited_film_ids))
    return created_films.count()


def _revert_updated_films(rows: list[CatalogRow]) -> None:
    """Restore the value and the source of each field of `rows` that still has its `after` value."""
    rows_by_film_id = {row.film_id: row for row in rows if row.film_id}
    fields = {"field_sources", "other_title_sources"}.union(*(row.before for row in rows))
    current_records = records.read_stored_records(records.lock_films(rows_by_film_id), fields)
    changes = {}
    for film_id, current_record in current_records.items():
        row = rows_by_film_id[film_id]
        edited_fields = _list_edited_fields(current_record, row.after)
        values = {field: row.before[field] for field in row.before.keys() - edited_fields}
        sources = current_record["field_sources"]
        field_sources = {field: sources[field] for field in sources.keys() - values}
        field_sources |= {
            field: source for field, source in row.previous_sources.items() if field in values
        }
        changes[film_id] = values | {"field_sources": field_sources}
    records.update_films(changes)


def _list_edited_fields(current_record: FilmRecord, imported_record: FilmRecord) -> set[str]:
    """Return the changed fields of `imported_record`, ignoring titles that sources have added."""
    if imported_titles := imported_record.get("other_titles"):
        added_titles = current_record["other_title_sources"].keys() - imported_titles
        titles = [title for title in current_record["other_titles"] if title not in added_titles]
        current_record = current_record | {"other_titles": titles}
    return set(records.select_changed_fields(current_record, imported_record))


def _is_unedited(current_record: FilmRecord, imported_record: FilmRecord) -> bool:
    """Return whether `current_record` has the imported values, and no others but sources'."""
    field_sources = current_record["field_sources"]
    has_other_values = any(
        not records.is_unset(field, current_record[field])
        and not provenance.is_outside_source(field_sources.get(field))
        for field in {*records.RECORD_FIELDS} - {"other_titles", *imported_record}
    )
    known_titles = {
        *imported_record.get("other_titles", []),
        *current_record["other_title_sources"],
    }
    return not (
        has_other_values
        or not known_titles.issuperset(current_record["other_titles"])
        or current_record["poster"]
        or _list_edited_fields(current_record, imported_record)
    )
