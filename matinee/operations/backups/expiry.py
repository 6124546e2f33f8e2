"""Expiry of automatic backups by age, which bounds how long they hold a deleted account."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone

from jobs.models import Job
from matinee import task_names
from matinee.operations.backups import archive, automatic
from matinee.operations.backups.atomic_file import TEMPORARY_SUFFIX
from matinee.operations.backups.tables import has_site_data

logger = logging.getLogger(__name__)

BACKUP_RETENTION = timedelta(days=30)  # the account deletion page states it
_EXPIRY_MARGIN = timedelta(hours=1)  # so that the periodic check runs before the deadline


def delete_expired_backups() -> None:
    """Delete this machine's expired automatic backups, except the site's last valid one."""
    cutoff = timezone.now() - BACKUP_RETENTION + _EXPIRY_MARGIN
    directory = automatic.get_backup_directory()
    paths = [path for kind in automatic.BackupKind for path in automatic.list_backup_paths(kind)]
    paths += directory.glob(automatic.UPGRADE_ATTEMPT_FILE_NAME)
    paths.sort(key=_get_creation_time, reverse=True)
    expired_paths = {path for path in paths if _get_creation_time(path) < cutoff}
    if expired_paths and not _has_cluster_backup_since(cutoff):
        expired_paths.discard(_find_latest_valid_backup(paths))
    partial_paths = directory.glob(f".*{TEMPORARY_SUFFIX}")  # left by a crash
    expired_paths.update(path for path in partial_paths if _get_creation_time(path) < cutoff)
    for path in expired_paths:
        path.unlink(missing_ok=True)
        logger.info("Deleted the expired backup %s", path)


def _get_creation_time(path: Path) -> datetime:
    """Return the earlier of the mtime of `path` and the timestamp in its name, if it has one.

    Copying a data directory resets the mtime.
    """
    created_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    timestamp = "-".join(path.stem.split("-")[-2:])
    with suppress(ValueError):
        named_time = datetime.strptime(timestamp, automatic.TIMESTAMP_FORMAT).replace(tzinfo=UTC)
        return min(created_at, named_time)
    return created_at


def _find_latest_valid_backup(paths: list[Path]) -> Path:
    """Return the first of `paths` that passes validation or, if none does, the first."""
    if len(paths) > 1:  # validation reads the whole file
        for path in paths:
            with suppress(CommandError), archive.open_backup(path):
                return path
    return paths[0]


def _has_cluster_backup_since(cutoff: datetime) -> bool:
    """Return whether the site may span machines, and one has made a backup after `cutoff`."""
    daily_jobs = Job.objects.filter(
        task=task_names.CREATE_DAILY_BACKUP, state=Job.State.DONE, created_at__gt=cutoff
    )
    is_cluster = all(settings.CLUSTER_VARIABLE_IS_SET.values())
    return is_cluster and daily_jobs.exists() and has_site_data()
