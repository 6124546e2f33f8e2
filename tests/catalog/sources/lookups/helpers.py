from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F

from catalog.models import FetchedImage, Film, SourceLookup, SourceState, TmdbDetails
from catalog.sources.updates.registry import get_source
from jobs.progress import ignore_progress
from matinee.operations.backups.writer import iter_upload_names
from tests.catalog.sources.lookups.mocks import build_png

UPLOAD_WIDTH = 2


def update_source(name, **options):
    return get_source(name).update_films(SourceState(name=name, options=options), ignore_progress)


def advance_days(days):
    for model in (FetchedImage, TmdbDetails):
        model.objects.update(fetched_at=F("fetched_at") - timedelta(days))
    SourceLookup.objects.update(requested_at=F("requested_at") - timedelta(days))


def build_poster_upload():
    return SimpleUploadedFile("own.png", build_png((UPLOAD_WIDTH, 3)))


def list_stored_files():
    return set(iter_upload_names())


def list_titles_with_poster():
    return set(Film.objects.exclude(poster="").values_list("title", flat=True))
