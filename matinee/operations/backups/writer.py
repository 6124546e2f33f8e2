"""Write a consistent backup while the site keeps running."""

import io
import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection, transaction
from django.utils import timezone

from database.locks import AdvisoryLock
from jobs.progress import ProgressTracker
from matinee import __version__
from matinee.operations.backups import archive, tables
from matinee.operations.backups.atomic_file import write_atomically
from matinee.operations.runtime.upgrade import get_applied_migrations

# A restore needs none of these rows. Sessions and confirmation keys are credentials in plain text,
# a model version is useless without its files, and embeddings are computed again.
_TABLES_WITHOUT_ROWS = {
    "account_emailconfirmation",
    "django_session",
    "recommender_filmembedding",
    "recommender_modelversion",
    "usersessions_usersession",
}
# Pruning holds it too, so that no file is deleted after its row has been copied.
UPLOADS_LOCK = AdvisoryLock("backing up or pruning files")


def write_backup(
    path: Path, progress: ProgressTracker, *, omit_fetched_images: bool = False
) -> str:
    """Write a backup to `path`, replacing any file there atomically, and return a summary.

    With `omit_fetched_images`, a restore has the sources download those images again.
    """
    try:
        with (
            write_atomically(path) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as backup,
        ):
            _write_entries(backup, progress, omit_fetched_images)
    except OSError as error:
        raise CommandError(f"Cannot back up to {path}: {error}") from error
    return f"Backed up to {path} ({path.stat().st_size / 1e6:,.1f} MB)."


def iter_upload_names(prefix: str = "") -> Iterator[str]:
    """Yield the storage name of each upload under `prefix`, which is empty or ends in a slash."""
    try:
        directory_names, file_names = default_storage.listdir(prefix)
    except FileNotFoundError:  # nothing has been uploaded
        return
    for name in file_names:
        yield prefix + name
    for name in directory_names:
        yield from iter_upload_names(f"{prefix}{name}/")


def _write_entries(backup: ZipFile, progress: ProgressTracker, omit_fetched_images: bool) -> None:
    with UPLOADS_LOCK.hold_exclusive():
        created_at = timezone.now()
        with transaction.atomic(durable=True), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            # Lock before the first read takes the snapshot, so that no migration overlaps it.
            cursor.execute("LOCK django_migrations IN SHARE MODE")
            migrations = get_applied_migrations()
            table_names = progress("Copying tables", tables.list_table_names())
            table_manifests = [_add_table(backup, name) for name in table_names]
        stored_names = set(iter_upload_names())
        if omit_fetched_images:
            # Not imported, because the CLI loads this module before Django is set up.
            images = apps.get_model("catalog", "FetchedImage").objects
            stored_names -= set(images.values_list("name", flat=True))
        upload_names = progress("Copying uploads", sorted(stored_names))
        copied_upload_names = [name for name in upload_names if _add_upload(backup, name)]
    manifest = archive.BackupManifest(
        format=archive.FORMAT_VERSION,
        release=__version__,
        made_at=created_at.isoformat(timespec="seconds"),
        migrations=migrations,
        tables=table_manifests,
        uploads=copied_upload_names,
    )
    backup.writestr(archive.SECRET_KEY_ENTRY, archive.PLACEHOLDER_KEY_PREFIX + secrets.token_hex())
    backup.writestr(archive.MANIFEST_ENTRY, json.dumps(asdict(manifest), indent=1))


def _add_table(backup: ZipFile, table_name: str) -> tables.TableManifest:
    table = tables.describe_table(table_name)
    entry: Any = backup.open(archive.TABLES_PREFIX + table_name, "w", force_zip64=True)
    # Buffer, because the driver calls `write` once per row.
    with io.BufferedWriter(entry, tables.COPY_BUFFER_BYTES) as buffered_entry:
        if table_name not in _TABLES_WITHOUT_ROWS:
            tables.dump_table(table, buffered_entry)
    return table


def _add_upload(backup: ZipFile, name: str) -> bool:
    """Copy the upload `name` into `backup`. Return False if it no longer exists."""
    uncompressed_info = ZipInfo(archive.UPLOADS_PREFIX + name)  # images are compressed already
    with (
        suppress(FileNotFoundError),  # a fetched image may have just expired
        default_storage.open(name) as upload,
        backup.open(uncompressed_info, "w") as entry,
    ):
        shutil.copyfileobj(upload, entry)
        return True
    return False
