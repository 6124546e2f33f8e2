"""Delete expired rows and files. docs/backups.md lists what is retained, and why."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from allauth.usersessions.models import UserSession
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone

from accounts.models import Invitation
from catalog.library.last_writes import NO_FILM_ID
from catalog.models import (
    CatalogImport,
    Delivery,
    DiscardedPoster,
    FetchedImage,
    Film,
    HistoryImport,
)
from catalog.models.imports import DRAFT_STATES, ImportState
from jobs.models import Job
from jobs.progress import ProgressTracker
from matinee.operations.backups.atomic_file import TEMPORARY_SUFFIX
from matinee.operations.backups.automatic import get_backup_directory
from matinee.operations.backups.writer import UPLOADS_LOCK
from matinee.operations.config.data_directory import SECRET_KEY_FILE_NAME
from recommender.models import Impression

UNUSED_FILE_RETENTION = timedelta(days=1)
FINISHED_JOB_RETENTION = timedelta(days=30)
EXPIRED_INVITATION_RETENTION = timedelta(days=30)
ABANDONED_IMPORT_RETENTION = timedelta(days=30)
WEBHOOK_DELIVERY_RETENTION = timedelta(days=90)
IMPRESSION_RETENTION = timedelta(days=180)
SUPERSEDED_CHANGE_RETENTION = timedelta(days=365)

# The sync feed needs the latest change to each shelf of a film. Undoing an import needs the
# import's own changes, and those by which a film merge moved them.
_DELETE_SUPERSEDED_CHANGES_SQL = """
    WITH imported AS (
        SELECT DISTINCT change.rater_id, change.film_id
        FROM catalog_historyimport AS history_import
        CROSS JOIN jsonb_array_elements(history_import.change_ranges) AS change_range
        JOIN catalog_librarychange AS change ON change.rater_id = history_import.rater_id
            AND number >= (change_range ->> 0)::int AND number < (change_range ->> 1)::int
        WHERE history_import.state <> %(undone_state)s
    )
    DELETE FROM catalog_librarychange AS candidate WHERE made_at < %(cutoff)s
        AND EXISTS (
            SELECT FROM catalog_librarychange WHERE number > candidate.number
                AND (rater_id, film_id, shelf)
                    = (candidate.rater_id, candidate.film_id, candidate.shelf)
        )
        AND NOT EXISTS (
            SELECT FROM imported WHERE (rater_id, film_id) = (candidate.rater_id, candidate.film_id)
        )
        AND NOT EXISTS (SELECT FROM catalog_mergedfilm WHERE film_id = candidate.film_id)
"""
# Sync rejects a change to a deleted film before it reads these rows.
_DELETE_ORPHANED_LAST_WRITES_SQL = """
    DELETE FROM catalog_lastwrite AS last_write WHERE film_id <> %(no_film_id)s
        AND NOT EXISTS (SELECT FROM catalog_film WHERE id = last_write.film_id)
        AND NOT EXISTS (SELECT FROM catalog_mergedfilm WHERE former_id = last_write.film_id)
"""


def prune_expired_data(progress: ProgressTracker) -> str:
    """Run every pruning step, and return a summary of the deleted counts."""
    now = timezone.now()
    summary_parts = []
    for label, prune_step in progress("Pruning", list(_STEPS_BY_LABEL.items())):
        if deleted_count := prune_step(now):
            summary_parts.append(f"{label} ({deleted_count:,})")
    return f"Pruned {', '.join(summary_parts) or 'nothing'}."


def _prune_jobs(now: datetime) -> int:
    return _delete_rows(Job.objects.filter(finished_at__lt=now - FINISHED_JOB_RETENTION))


def _prune_impressions(now: datetime) -> int:
    """Delete old impressions, except those of the serendipity row, which learns from them."""
    last_activity_at = Greatest("shown_at", "last_shown_at", "opened_at", "clicked_at")
    impressions = Impression.objects.alias(last_activity_at=last_activity_at).filter(
        was_a_surprise=False, last_activity_at__lt=now - IMPRESSION_RETENTION
    )
    return _delete_rows(impressions)


def _prune_sessions(now: datetime) -> int:
    deleted_count = _delete_rows(Session.objects.filter(expire_date__lt=now))
    # allauth's record of a session holds personal data: an IP address and a user agent.
    has_session = Exists(Session.objects.filter(pk=OuterRef("session_key")))
    _delete_rows(UserSession.objects.filter(~has_session))
    return deleted_count


def _prune_cache(now: datetime) -> int:
    return _execute_delete("DELETE FROM matinee_cache WHERE expires < %(now)s", now=now)


def _prune_invitations(now: datetime) -> int:
    cutoff = now - EXPIRED_INVITATION_RETENTION
    return _delete_rows(Invitation.objects.filter(expires_at__lt=cutoff))


def _prune_webhook_deliveries(now: datetime) -> int:
    return _delete_rows(Delivery.objects.filter(received_at__lt=now - WEBHOOK_DELIVERY_RETENTION))


@transaction.atomic
def _prune_abandoned_imports(now: datetime) -> int:
    """Delete old imports that were never applied. Each still stores its uploaded file."""
    needs_job = Q(state__in=[ImportState.READING, ImportState.APPLYING])
    is_stalled = needs_job & ~Q(job__state__in=Job.UNFINISHED_STATES)
    deleted_count = 0
    for model in (HistoryImport, CatalogImport):
        abandoned_imports = model.objects.filter(
            Q(state__in=DRAFT_STATES) | is_stalled, created_at__lt=now - ABANDONED_IMPORT_RETENTION
        )
        if model is HistoryImport:  # one that has begun to write must remain undoable
            abandoned_imports = abandoned_imports.filter(Q(imported_at=None))
        # Lock the rows, because an owner may be confirming one concurrently.
        locked_imports = abandoned_imports.select_for_update(skip_locked=True, of=["self"])
        import_ids = list(locked_imports.values_list("id", flat=True))
        deleted_count += _delete_rows(model.objects.filter(pk__in=import_ids))
    return deleted_count


def _prune_library_changes(now: datetime) -> int:
    return _execute_delete(
        _DELETE_SUPERSEDED_CHANGES_SQL,
        cutoff=now - SUPERSEDED_CHANGE_RETENTION,
        undone_state=ImportState.UNDONE,
    )


def _prune_last_writes(now: datetime) -> int:
    return _execute_delete(_DELETE_ORPHANED_LAST_WRITES_SQL, no_film_id=NO_FILM_ID)


def _prune_posters(now: datetime) -> int:
    """Delete the poster files that this database has discarded, unless they are in use again."""
    expired_posters = DiscardedPoster.objects.filter(discarded_at__lt=now - UNUSED_FILE_RETENTION)
    with UPLOADS_LOCK.hold_exclusive():
        expired_names = list(expired_posters.values_list("name", flat=True))
        unused_names = set(expired_names) - set(Film.objects.values_list("poster", flat=True))
        # Fetched posters have their own expiry.
        unused_names -= set(FetchedImage.objects.values_list("name", flat=True))
        for name in unused_names:
            default_storage.delete(name)
        expired_posters.filter(name__in=expired_names).delete()
    return len(unused_names)


def _prune_temporary_files(now: datetime) -> int:
    # Match narrowly: the data directory may hold other files, such as a browser's partial download.
    patterns = (f".{SECRET_KEY_FILE_NAME}.*", "broker/*", f"{get_backup_directory().name}/.*")
    expired_paths = [
        path
        for pattern in patterns
        for path in settings.HOME.glob(pattern + TEMPORARY_SUFFIX)
        if _is_modified_before(path, now - UNUSED_FILE_RETENTION)
    ]
    for path in expired_paths:
        path.unlink()
    return len(expired_paths)


def _is_modified_before(path: Path, cutoff: datetime) -> bool:
    with suppress(FileNotFoundError):  # its writer has just renamed it
        return path.stat().st_mtime < cutoff.timestamp()
    return False


def _delete_rows(queryset: QuerySet[Any]) -> int:
    """Delete the rows of `queryset` and return their count, excluding cascaded deletions."""
    _, counts_by_model = queryset.delete()
    return counts_by_model.get(queryset.model._meta.label, 0)


def _execute_delete(sql: str, **params: Any) -> int:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.rowcount


# The labels appear in the job's summary.
_STEPS_BY_LABEL: dict[str, Callable[[datetime], int]] = {
    "jobs": _prune_jobs,
    "impressions": _prune_impressions,
    "sessions": _prune_sessions,
    "cache rows": _prune_cache,
    "invitations": _prune_invitations,
    "webhook lines": _prune_webhook_deliveries,
    "abandoned imports": _prune_abandoned_imports,
    "library changes": _prune_library_changes,
    "stamps": _prune_last_writes,
    "posters": _prune_posters,
    "half-written files": _prune_temporary_files,
}
