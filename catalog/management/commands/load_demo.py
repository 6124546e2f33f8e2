from typing import Any

from django.core.management import BaseCommand

from catalog.importing.datasets import dataset_import
from jobs.progress import show_progress_bar


class Command(BaseCommand):
    help = "Load the starter catalogue and its ratings. They are for non-commercial use."
    requires_system_checks = []  # the checks would import every view

    def handle(self, *args: Any, **options: Any) -> str:
        return dataset_import.import_starter_dataset(show_progress_bar)
