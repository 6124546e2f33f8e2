"""The backup file format, and the validation that precedes a restore."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.core.exceptions import SuspiciousFileOperation
from django.core.files.utils import validate_file_name
from django.core.management import CommandError
from django.db.migrations.loader import MigrationLoader

from matinee import __version__
from matinee.operations.backups.tables import TableManifest
from matinee.operations.runtime.upgrade import MigrationKey, has_unknown_migrations

FORMAT_VERSION = 1
MANIFEST_ENTRY = "matinee-backup.json"
SECRET_KEY_ENTRY = "secret-key"
# The site's key is not backed up: with a member's row, it suffices to forge a password reset link.
# Release 0.1.0 requires the entry and installs it as the key, so it holds a random placeholder.
PLACEHOLDER_KEY_PREFIX = "placeholder-"
TABLES_PREFIX = "tables/"
UPLOADS_PREFIX = "uploads/"

# Everything that zipfile raises for corrupt input. An invalid offset raises OSError.
_ZIP_ERRORS = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error)


@dataclass(frozen=True)
class BackupManifest:
    """The content of `MANIFEST_ENTRY`. The field names are part of the file format."""

    format: int
    release: str
    made_at: str
    migrations: list[MigrationKey]
    tables: list[TableManifest]
    uploads: list[str]


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[ZipFile, BackupManifest]]:
    """Open the backup at `path`. Raise `CommandError` if it is corrupt or from a newer release."""
    if not path.is_file():
        raise CommandError(f"There is no file at {path}.")
    with path.open("rb") as file:
        try:
            backup = ZipFile(file)
            manifest = _read_manifest(backup, path)
            _validate_entries(backup, manifest)
        except (*_ZIP_ERRORS, KeyError, TypeError, SuspiciousFileOperation) as error:
            raise CommandError(f"{path} is cut short, damaged or not a Matinee backup.") from error
        yield backup, manifest


def is_backup(path: Path) -> bool:
    with suppress(*_ZIP_ERRORS), ZipFile(path) as backup:
        return MANIFEST_ENTRY in backup.namelist()
    return False


def _read_manifest(backup: ZipFile, path: Path) -> BackupManifest:
    fields = json.loads(backup.read(MANIFEST_ENTRY))
    newer_release_error = CommandError(
        f"{path} is from a newer release of Matinee than {__version__}. Upgrade."
    )
    # Check the versions first, because a newer format may have other fields.
    if fields["format"] > FORMAT_VERSION:
        raise newer_release_error
    if _parse_version(fields["release"]) > _parse_version(__version__):
        raise newer_release_error
    fields["migrations"] = [(app_label, name) for app_label, name in fields["migrations"]]
    fields["tables"] = [TableManifest(**table) for table in fields["tables"]]
    if has_unknown_migrations(fields["migrations"], MigrationLoader(None)):
        raise newer_release_error
    return BackupManifest(**fields)


def _parse_version(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _validate_entries(backup: ZipFile, manifest: BackupManifest) -> None:
    """Raise an exception if an entry of `manifest` is missing, corrupt or has an unsafe path."""
    for table in manifest.tables:
        backup.getinfo(TABLES_PREFIX + table.name)
    for name in manifest.uploads:
        validate_file_name(name, allow_relative_path=True)  # rejects path traversal
        backup.getinfo(UPLOADS_PREFIX + name)
    if backup.testzip() or not backup.read(SECRET_KEY_ENTRY).decode().strip():
        raise BadZipFile
