"""The steps of a history import: preview, apply and undo.

Each step commits in batches, so that it never delays the member's other writes for long. A step
that is interrupted resumes when it runs again.
"""

from django.db import transaction
from django.utils import timezone

from accounts.models import Rater
from catalog.films.matching.matcher import FilmMatcher
from catalog.importing import workflow
from catalog.importing.history import (
    archived_settings,
    batching,
    corrections,
    film_resolution,
    library_writer,
    rollback,
    upload_reader,
)
from catalog.library.commands.lists import DeleteList
from catalog.library.policies import HistoricalPolicy
from catalog.library.store import edit_library, lock_library
from catalog.models import HistoryEntry, HistoryImport
from catalog.models.imports import BUSY_STATES, ImportState
from jobs.progress import ProgressTracker


def run_history_import_step(import_id: int, progress: ProgressTracker) -> str:
    """Run the step that the import `import_id` is waiting for, and return the job's summary."""
    steps_by_state = {
        ImportState.READING: _build_preview,
        ImportState.APPLYING: _apply_preview,
        ImportState.UNDOING: _undo_import,
    }
    imports = HistoryImport.objects.filter(pk=import_id)
    return workflow.run_pending_step(imports, steps_by_state, progress, is_atomic=False)


def dry_run_import(
    rater: Rater | None,
    entries: list[HistoryEntry],
    progress: ProgressTracker,
    import_id: int | None = None,
) -> None:
    """Set each entry's film and, given a `rater`, its effect, without saving anything."""
    _resolve_films(rater, entries, progress, import_id)
    if rater:
        library_writer.compute_effects(rater, entries)


def import_history_now(
    run: HistoryImport, entries: list[HistoryEntry], progress: ProgressTracker
) -> list[HistoryEntry]:
    """Save `run` and apply `entries` without a preview or a job. Return the stored entries."""
    _resolve_films(run.rater, entries, progress)
    run.state = ImportState.APPLYING
    with transaction.atomic():
        run.save()
        library_writer.save_entries(run, entries)
        _begin_writing(run)
    library_writer.write_remaining_entries(run, progress)
    workflow.finish_step(run, ImportState.DONE)
    return list(run.entries.all())


def _build_preview(run: HistoryImport, progress: ProgressTracker) -> None:
    with workflow.lock_import(run):
        run.entries.all().delete()
    history = workflow.read_upload(run, upload_reader.read_history)
    history.localize_viewings(run.rater.time_zone)
    run.source, entries, run.omissions, run.archived_settings = history
    run.setting_changes = archived_settings.plan_changes(run.rater, history.settings)
    dry_run_import(run.rater, entries, progress, run.pk)
    _save_in_batches(run, entries, "Preparing the preview", progress)
    with workflow.lock_import(run):
        run.save(update_fields=["source", "omissions", "archived_settings", "setting_changes"])


def _apply_preview(run: HistoryImport, progress: ProgressTracker) -> None:
    # Films may have been added since the preview.
    unmatched_entries = run.entries.filter(film=None, write_stage="")
    if entries := list(unmatched_entries.exclude(outcome__in=film_resolution.UNUSABLE_OUTCOMES)):
        old_matches = {entry.pk: (entry.outcome, entry.candidates) for entry in entries}
        _resolve_films(run.rater, entries, progress, run.pk)
        changed_entries = [
            entry
            for entry in entries
            if entry.film_id or (entry.outcome, entry.candidates) != old_matches[entry.pk]
        ]
        _save_in_batches(run, changed_entries, "Saving the matches", progress)
    if not run.is_partial:
        _begin_writing(run)
    corrections.propagate_answers(run)
    library_writer.write_remaining_entries(run, progress)


def _undo_import(run: HistoryImport, progress: ProgressTracker) -> None:
    """Revert `run`. The member's later changes stay, as does a list that they have added to."""
    rollback.revert_import(run, progress=progress)
    corrections.delete_answers(run)
    with workflow.lock_import(run), edit_library(run.rater, []) as library:
        for film_list in run.rater.lists.filter(pk__in=run.created_list_ids, entries=None):
            DeleteList(film_list.key).apply_to(library, HistoricalPolicy.start_now())
    with workflow.lock_import(run):
        archived_settings.revert_settings(run)
        run.entries.all().delete()


def _begin_writing(run: HistoryImport) -> None:
    """Set `imported_at`, and restore the archived settings.

    Raise `ImportBlockedError` if another import is partial: `run` would skip what that one has
    written, and lose it when that one is undone.
    """
    with workflow.lock_import(run), lock_library(run.rater):
        for other_run in run.rater.imports.filter(state__in=BUSY_STATES).exclude(pk=run.pk):
            if other_run.is_partial:
                raise workflow.ImportBlockedError(
                    f"The import of {other_run.file_name} is unfinished. Finish or undo it first."
                )
        run.imported_at = timezone.now()
        archived_settings.restore_settings(run)
        run.save(update_fields=["imported_at", "setting_changes"])


def _save_in_batches(
    run: HistoryImport, entries: list[HistoryEntry], label: str, progress: ProgressTracker
) -> None:
    for batch in progress(label, batching.split_into_batches(entries)):
        with workflow.lock_import(run):
            library_writer.lock_entry_films(batch)
            library_writer.save_entries(run, batch)


def _resolve_films(
    rater: Rater | None,
    entries: list[HistoryEntry],
    progress: ProgressTracker,
    import_id: int | None = None,
) -> None:
    tracked_entries = progress("Finding the films", entries)
    film_resolution.resolve_entry_films(
        rater, FilmMatcher(), tracked_entries, import_id, is_new_file=True
    )
