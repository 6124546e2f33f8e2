import json
import sys
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from rest_framework.exceptions import ValidationError

from accounts.models import Dataset
from catalog.importing.tables.decoding import decode_lines
from jobs.progress import show_progress_bar
from recommender.embeddings.encoder_files import EncoderError
from recommender.embeddings.film_embeddings import ensure_embeddings
from recommender.serving.batch import BatchRecommender
from recommender.training.model_loader import get_live_model
from recommender.training.pipeline import ModelRejectedError


class Command(BaseCommand):
    help = "Answer JSON Lines requests, one answer a line, with the code that serves the site."
    requires_system_checks = []  # the checks would import every view

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--requests", required=True, help="a file, or - for standard input")
        id_options = parser.add_mutually_exclusive_group()
        id_options.add_argument("--dataset", help="whose ids to use, where the site has several")
        id_options.add_argument("--site-ids", action="store_true", help="use the API's film ids")
        id_options.add_argument("--imdb-ids", action="store_true", help="use IMDb's film ids")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["requests"]
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        lines = list(decode_lines(path, content))
        has_own_ids = options["site_ids"] or options["imdb_ids"]
        dataset = None if has_own_ids else _select_dataset(options["dataset"])
        if any(map(_has_words, lines)):
            self._prepare_embeddings()
        live_model = get_live_model()
        if live_model is None:
            raise CommandError("There is no model yet. Run train first.")
        recommender = BatchRecommender(live_model, dataset, uses_imdb_ids=options["imdb_ids"])
        for line_number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            location = f"{path}, line {line_number}"
            try:
                self.stdout.write(json.dumps(recommender.answer_request(json.loads(line))))
            except ValidationError as error:
                raise CommandError(f"{location}: {_format_first_error(error.detail)}") from error
            except json.JSONDecodeError as error:
                raise CommandError(f"{location}: not JSON: {error.msg}") from error
            except (ValueError, RecursionError) as error:
                raise CommandError(f"{location}: {error}") from error

    def _prepare_embeddings(self) -> None:
        try:
            ensure_embeddings(show_progress_bar)
        except (EncoderError, ModelRejectedError) as error:
            self.stderr.write(f"Words are matched by keywords only. {error}")


def _has_words(line: str) -> bool:
    """Return whether `line` is a request with `words`. An invalid line is reported in its turn."""
    try:
        return '"words"' in line and bool(json.loads(line)["words"].strip())
    except ValueError, RecursionError, LookupError, TypeError, AttributeError:
        return False


def _select_dataset(name: str | None) -> Dataset | None:
    """Return the dataset called `name`. Without `name`, return the only dataset, if any."""
    datasets = {dataset.name: dataset for dataset in Dataset.objects.order_by("name")}
    if name is None and len(datasets) <= 1:
        return next(iter(datasets.values()), None)
    if name is None or name not in datasets:
        raise CommandError(f"Give --site-ids, or --dataset with one of: {', '.join(datasets)}.")
    return datasets[name]


def _format_first_error(detail: Any) -> str:
    """Return the first message in a serializer's nested `detail`, prefixed with its field path."""
    if isinstance(detail, dict):
        field_name, field_detail = next(iter(detail.items()))
        message = _format_first_error(field_detail)
        return message if field_name == "non_field_errors" else f"{field_name}: {message}"
    if isinstance(detail, list):
        return _format_first_error(next(filter(None, detail)))
    return str(detail)
