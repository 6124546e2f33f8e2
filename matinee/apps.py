from importlib import import_module

from django.apps import AppConfig


class MatineeConfig(AppConfig):
    name = "matinee"

    def ready(self) -> None:
        # Jobs are published through Celery's current app, so create it in every process.
        import_module("matinee.celery")
