import logging
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from catalog.models import SourceState
from catalog.sources.base import Source
from catalog.sources.http_client import ServiceError
from catalog.sources.updates import registry, runner
from jobs.progress import show_progress_bar

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Update the catalogue now, from the sources that are switched on or from those named."
    requires_system_checks = []  # the checks would import every view

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--source",
            action="append",
            default=[],
            metavar="NAME",
            help=f"one of: {_join_source_names()}. Its first use also switches it on",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        errors = []
        for source in _select_sources(options["source"]):
            try:
                self.stdout.write(f"{source.title}: {self._update_source(source)}")
            except ServiceError as error:
                errors.append(f"{source.title}: {error}")
            except Exception:  # the remaining sources must still run
                logger.exception("The update of %s failed", source.name)
                errors.append(f"{source.title}: {runner.UNEXPECTED_ERROR_MESSAGE}")
        if errors:
            raise CommandError(" ".join(errors))

    def _update_source(self, source: Source) -> str:
        if reason := runner.get_blocking_reason(source):
            raise ServiceError(reason)
        _, is_new = SourceState.objects.get_or_create(
            name=source.name, defaults={"is_enabled": True}
        )
        if is_new:
            self.stdout.write(f"{source.title} is now switched on. {source.terms}")
            self.stdout.write(f"Its terms: {source.terms_url}")
        return runner.update_source(source, show_progress_bar)


def _select_sources(names: list[str]) -> list[Source]:
    """Return the sources in `names`, or else the enabled ones, in the order of an update."""
    if unknown_names := set(names) - {source.name for source in registry.SOURCES}:
        raise CommandError(
            f"There is no source named {min(unknown_names)!r}. Choose from: {_join_source_names()}."
        )
    if names:
        return [source for source in registry.SOURCES if source.name in names]
    if sources := runner.select_sources(SourceState.objects.filter(is_enabled=True)):
        return sources
    arguments = " ".join(f"--source {source.name}" for source in registry.list_default_sources())
    raise CommandError(
        "No source is switched on. "
        f"Choose “Get today's films” in the admin, or run: ./run update_catalog {arguments}"
    )


def _join_source_names() -> str:
    return ", ".join(source.name for source in registry.SOURCES)
