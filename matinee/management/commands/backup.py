from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from jobs.progress import show_progress_bar
from matinee.operations.backups import archive, tables, writer
from matinee.operations.runtime import site_database


class Command(BaseCommand):
    help = "Write the database and the uploads to one file. The site may be up."
    requires_system_checks = []  # a site that fails them must still be able to back up

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, or an earlier backup to replace")

    def handle(self, *args: Any, **options: Any) -> str:
        path = options["file"].resolve()
        if not path.parent.is_dir():
            raise CommandError(f"There is no folder at {path.parent}.")
        if path.exists() and not _is_replaceable(path):
            raise CommandError(f"{path} exists, and is not a backup. Name a new file.")
        if not site_database.is_embedded_database_missing():
            with site_database.open_database():
                if tables.list_table_names():
                    return writer.write_backup(path, show_progress_bar)
        location = settings.HOME if settings.EMBEDDED_DATABASE else "the database of DATABASE_URL"
        raise CommandError(f"There is no site in {location}.")


def _is_replaceable(path: Path) -> bool:
    """Return whether `path` is an empty file or an earlier backup."""
    return path.is_file() and (not path.stat().st_size or archive.is_backup(path))
