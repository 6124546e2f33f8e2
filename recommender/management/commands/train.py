from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from jobs.progress import show_progress_bar
from recommender.engine.ensemble.spec import EnsembleSpecError
from recommender.lab.forms import parse_available_spec
from recommender.models import MethodChoice
from recommender.training.pipeline import ModelRejectedError, train_model


class Command(BaseCommand):
    help = "Train, check and publish a model now. Waits for any training that is under way."
    requires_system_checks = []  # the checks would import every view

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--method", help="make this the site's method from now on")
        parser.add_argument("--full", action="store_true", help="keep no part of the live model")

    def handle(self, *args: Any, method: str | None, full: bool, **options: Any) -> str:
        try:
            if method is not None:
                MethodChoice.objects.create(method=parse_available_spec(method).text)
            return train_model(show_progress_bar, full=full)
        except (ModelRejectedError, EnsembleSpecError) as error:
            raise CommandError(error) from error
