"""Automatic backups in the data directory, and their rotation by count."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from jobs.progress import ProgressTracker, ignore_progress
from matinee.operations.backups.tables import has_site_data
from matinee.operations.backups.writer import write_backup

logger = logging.getLogger(__name__)


class BackupKind(StrEnum):
    """Each value is the prefix of a file name."""

    DAILY = "daily"
    BEFORE_UPGRADE = "before-upgrade"
    BEFORE_RESTORE = "before-restore"


RETAINED_COUNTS = {BackupKind.DAILY: 5, BackupKind.BEFORE_UPGRADE: 3, BackupKind.BEFORE_RESTORE: 3}
TIMESTAMP_FORMAT = "%Y%m%d-%H%M%S"  # in UTC
UPGRADE_ATTEMPT_FILE_NAME = f"{BackupKind.BEFORE_UPGRADE}-attempt.zip"


def get_backup_directory() -> Path:
    return settings.HOME / "backups"


def list_backup_paths(kind: BackupKind) -> list[Path]:
    """Return the timestamped backups of `kind`, newest first."""
    pattern = f"{kind}-{'[0-9]' * 8}-{'[0-9]' * 6}.zip"
    return sorted(get_backup_directory().glob(pattern), reverse=True)


def create_automatic_backup(kind: BackupKind, progress: ProgressTracker = ignore_progress) -> str:
    """Write a backup of `kind`, delete the oldest ones, and return a summary."""
    with back_up_then_rotate(kind, progress) as summary:
        return summary or "There is nothing to back up yet."


@contextmanager
def back_up_then_rotate(
    kind: BackupKind, progress: ProgressTracker = ignore_progress
) -> Iterator[str | None]:
    """Write a backup of `kind` and yield its summary, or yield None if the site has no data.

    Old backups are deleted only after the block succeeds, because it may be restoring one of them.
    """
    if not has_site_data():  # otherwise a site that lost its database would lose its backups too
        yield None
        return
    path = _prepare_backup_path(kind)
    # Every daily backup would otherwise hold another copy of a poster for each film.
    yield write_backup(path, progress, omit_fetched_images=kind is BackupKind.DAILY)
    _rotate_backups(kind, path)


@contextmanager
def back_up_before_upgrade() -> Iterator[None]:
    """Write a backup, and add it to the rotation only if the block, which migrates, succeeds.

    A service manager repeats a failing upgrade indefinitely. All attempts write the same file, so
    they neither fill the disk nor displace the backups of earlier upgrades.
    """
    if not has_site_data():
        yield
        return
    path = _prepare_backup_path(BackupKind.BEFORE_UPGRADE)
    attempt_path = path.with_name(UPGRADE_ATTEMPT_FILE_NAME)
    logger.info("Backing up the site before the upgrade")
    write_backup(attempt_path, ignore_progress)
    yield
    attempt_path.replace(path)
    logger.info("The backup from before the upgrade is %s", path)
    _rotate_backups(BackupKind.BEFORE_UPGRADE, path)


def _prepare_backup_path(kind: BackupKind) -> Path:
    """Create the backup directory, and return the path for a new backup of `kind`."""
    directory = get_backup_directory()
    directory.mkdir(mode=0o700, exist_ok=True)
    return directory / f"{kind}-{timezone.now():{TIMESTAMP_FORMAT}}.zip"


def _rotate_backups(kind: BackupKind, new_path: Path) -> None:
    other_paths = [path for path in list_backup_paths(kind) if path != new_path]
    for path in other_paths[RETAINED_COUNTS[kind] - 1 :]:
        path.unlink(missing_ok=True)  # it may have just expired
