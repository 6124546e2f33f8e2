from typing import Any

from django.core.management import BaseCommand

from catalog.models import Film
from catalog.sources.tmdb.source import TmdbSource
from catalog.sources.updates import runner


class Command(BaseCommand):
    help = "Switch TMDB off and delete everything fetched from it. Uploaded posters are kept."
    requires_system_checks = []  # the checks would import every view

    def handle(self, *args: Any, **options: Any) -> str:
        source = TmdbSource()
        runner.disable_source(source)
        poster_count = Film.objects.filter(poster__in=source.fetcher.stored_images).count()
        runner.remove_source(source)
        return f"Posters deleted: {poster_count:,}."
