"""Replace the site's data with a backup, in one transaction."""

import logging
import os
from contextlib import suppress
from zipfile import ZipFile

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import transaction

from accounts.models import Member
from catalog.models import DiscardedPoster, Film, Rating
from catalog.sources.lookups.images import reset_missing_images
from jobs.progress import ProgressTracker
from matinee.operations.backups import archive, tables
from matinee.operations.backups.atomic_file import write_atomically
from matinee.operations.backups.automatic import BackupKind, back_up_then_rotate
from matinee.operations.backups.writer import iter_upload_names
from matinee.operations.config.data_directory import SECRET_KEY_FILE_NAME
from matinee.operations.runtime import upgrade
from recommender.models import ModelVersion

logger = logging.getLogger(__name__)


def restore_backup(
    backup: ZipFile, manifest: archive.BackupManifest, progress: ProgressTracker, *, replace: bool
) -> str:
    """Restore `backup`, migrate it to this release, and return a summary.

    If the site has data, `replace` must be true, and that data is backed up first.
    """
    with upgrade.MIGRATION_LOCK.hold_exclusive():
        _require_restorable_database(replace)
        with back_up_then_rotate(BackupKind.BEFORE_RESTORE) as backup_summary:
            if backup_summary:
                logger.info(backup_summary)
            with transaction.atomic():
                replaced_poster_names = tables.list_poster_names()
                _restore_tables(backup, manifest, progress)
                DiscardedPoster.objects.bulk_create(  # pruning keeps those that are still in use
                    [DiscardedPoster(name=name) for name in replaced_poster_names],
                    ignore_conflicts=True,
                )
                ModelVersion.objects.all().delete()  # backups contain no model files
                for name in progress("Restoring uploads", manifest.uploads):
                    _restore_upload(backup, name)
                reset_missing_images(set(iter_upload_names()))
            _restore_secret_key(backup.read(archive.SECRET_KEY_ENTRY))
    return (
        f"Restored the site as of {manifest.made_at}. Members: {Member.objects.count():,}. "
        f"Films: {Film.objects.count():,}. Ratings: {Rating.objects.count():,}. "
        f"Uploads: {len(manifest.uploads):,}. It trains a model when it is started."
    )


def _require_restorable_database(replace: bool) -> None:
    if upgrade.SERVING_LOCK.is_locked():
        raise CommandError("A running site is using this database. Stop that site first.")
    if tables.has_site_data() and not replace:
        location = settings.HOME if settings.EMBEDDED_DATABASE else "The database of DATABASE_URL"
        raise CommandError(f"{location} holds a site already. Add --replace to overwrite it.")


def _restore_tables(
    backup: ZipFile, manifest: archive.BackupManifest, progress: ProgressTracker
) -> None:
    """Rebuild the schema that `backup` had, load its rows, then apply the later migrations."""
    tables.drop_schema_objects()
    upgrade.apply_selected_migrations(manifest.migrations)
    if sorted(table.name for table in manifest.tables) != tables.list_table_names():
        raise CommandError("The backup's tables are not those that its migrations make.")
    tables.truncate_all_tables()  # removes the rows that the migrations inserted
    for table in progress("Restoring tables", manifest.tables):
        with backup.open(archive.TABLES_PREFIX + table.name) as entry:
            tables.load_table(table, entry)
    tables.analyze_all_tables()
    upgrade.apply_pending_migrations()


def _restore_upload(backup: ZipFile, name: str) -> None:
    content = backup.read(archive.UPLOADS_PREFIX + name)
    # Keep an identical file: if it were deleted, a failed restore could not bring it back.
    with suppress(FileNotFoundError), default_storage.open(name) as existing_file:
        if existing_file.read() == content:
            return
    default_storage.delete(name)  # otherwise `save` would choose another name
    default_storage.save(name, ContentFile(content))


def _restore_secret_key(secret_key: bytes) -> None:
    """Install `secret_key` if it is a site's real key, as in the backups of release 0.1.0."""
    is_placeholder = secret_key.decode().startswith(archive.PLACEHOLDER_KEY_PREFIX)
    if is_placeholder or secret_key.decode() == settings.SECRET_KEY:
        return
    with write_atomically(settings.HOME / SECRET_KEY_FILE_NAME) as file:
        file.write(secret_key)
    if os.environ.get("MATINEE_SECRET_KEY"):
        logger.warning("MATINEE_SECRET_KEY is not the backup's key, so browsers are logged out.")
