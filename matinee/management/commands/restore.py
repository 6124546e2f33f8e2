from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from jobs.progress import show_progress_bar
from matinee.operations.backups import archive, restore
from matinee.operations.runtime import site_database, supervisor


class Command(BaseCommand):
    help = "Restore a backup into a new or empty site, which must not be running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--replace",
            action="store_true",
            help="overwrite the site that is there, after backing it up into its data folder",
        )

    def handle(self, *args: Any, **options: Any) -> str:
        with (
            archive.open_backup(options["file"]) as (backup, manifest),
            supervisor.lock_data_directory(),
            site_database.open_database(),
        ):
            return restore.restore_backup(
                backup, manifest, show_progress_bar, replace=options["replace"]
            )
