from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from catalog.importing.datasets import dataset_import
from catalog.sources.base import get_download_directory
from catalog.sources.http_client import ServiceError
from catalog.sources.movielens import grouplens
from jobs.progress import show_progress_bar


class Command(BaseCommand):
    help = "Load a MovieLens-style folder or zip, or download one of GroupLens's sets by name."
    requires_system_checks = []  # the checks would import every view

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", type=Path, help=f"a path, or {', '.join(grouplens.DATASET_NAMES)}"
        )
        parser.add_argument("--name", help="the dataset's name here; by default the path's")
        parser.add_argument(
            "--replace", action="store_true", help="drop the people of a dataset of the same name"
        )
        parser.add_argument(
            "--max-ratings",
            type=int,
            metavar="N",
            help="if it has over N ratings, keep a sample of its most recently active people",
        )

    def handle(self, *args: Any, path: Path, max_ratings: int | None, **options: Any) -> str:
        if max_ratings is not None and max_ratings < 1:
            raise CommandError(f"--max-ratings must be positive, not {max_ratings}.")
        name = options["name"] or path.resolve().name.removesuffix(".zip")
        with ExitStack() as stack:
            if str(path) in grouplens.DATASET_NAMES and not path.exists():
                path = stack.enter_context(_download_temporary_zip(str(path)))
            return dataset_import.import_dataset(
                path,
                name,
                replace=options["replace"],
                max_rating_count=max_ratings,
                progress=show_progress_bar,
            )


@contextmanager
def _download_temporary_zip(name: str) -> Iterator[Path]:
    """Yield the zip file of the dataset `name`. An incomplete one stays, for a run to resume."""
    zip_path = get_download_directory("datasets") / f"{name}.zip"
    try:
        grouplens.download_dataset(zip_path, show_progress_bar)
    except ServiceError as error:
        raise CommandError(
            f"{error} You can also fetch {zip_path.name} and give its path."
        ) from error
    try:
        yield zip_path
    finally:
        zip_path.unlink(missing_ok=True)
