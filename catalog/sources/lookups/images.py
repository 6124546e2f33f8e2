"""Downloads posters and backdrops, stores them on this site, and deletes them."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from catalog.films import poster_images, statistics
from catalog.films.writing.provenance import ADMIN
from catalog.models import FetchedImage, Film, SourceLookup, SourceState, TmdbDetails
from catalog.sources.http_client import ExternalService, call_with_retries
from catalog.sources.lookups.schedule import lock_films

UNUSED_GRACE_PERIOD = timedelta(minutes=10)  # a newer file may be about to be assigned to its film


class DownloadedImage(NamedTuple):
    url: str
    content: bytes


class RemovedImage(NamedTuple):
    """The source has no image for the film, so any image that it gave earlier is withdrawn."""


type ImageChange = DownloadedImage | RemovedImage | None  # None keeps the stored image


@dataclass(frozen=True)
class ImageFetcher:
    """Fetches the images of one source. It downloads an unchanged one only after `renewal_age`."""

    source_name: str
    service: ExternalService
    renewal_age: timedelta | None = None

    @property
    def stored_images(self) -> QuerySet[FetchedImage]:
        return FetchedImage.objects.filter(source=self.source_name)

    def build_writable_poster_filter(self) -> Q:
        """Match films with this source's poster, or with none unless an admin cleared it."""
        has_own_poster = Exists(self.stored_images.filter(name=OuterRef("poster")))
        is_unset = Q(poster="") & ~Q(field_sources__contains={"poster": ADMIN})
        return Q(has_own_poster) | is_unset

    def fetch_poster(self, film_id: int, url: str) -> ImageChange:
        names = Film.objects.filter(pk=film_id).values("poster")
        return self._fetch_image(url, names, poster_images.MAX_STORED_DIMENSIONS)

    def fetch_backdrop(self, film_id: int, url: str) -> ImageChange:
        names = TmdbDetails.objects.filter(film=film_id).values("backdrop")
        return self._fetch_image(url, names, poster_images.MAX_BACKDROP_DIMENSIONS)

    def store_image(self, change: DownloadedImage | RemovedImage, directory: str) -> str:
        """Save a downloaded image under `directory` and return its file name, or else ""."""
        if isinstance(change, RemovedImage):
            return ""
        name = f"{directory}/{self.source_name}-{secrets.token_hex(12)}.jpg"
        # The row is committed first, so that no file is ever untracked.
        FetchedImage.objects.create(name=name, source=self.source_name, url=change.url)
        return default_storage.save(name, ContentFile(change.content))

    def save_posters(self, changes: Mapping[int, ImageChange]) -> int:
        """Apply `changes` by film id, and return the number of new posters."""
        names = {
            film_id: self.store_image(change, "posters")
            for film_id, change in changes.items()
            if change is not None
        }
        saved_count = 0
        with lock_films(names) as film_ids:
            # Filtered again, because an admin may have set the poster during the download.
            films = Film.objects.filter(self.build_writable_poster_filter(), pk__in=film_ids)
            for film_id, stored_name in films.values_list("id", "poster"):
                if names[film_id] != stored_name:
                    # `updated_at` does not change, because a poster is no reason to retrain.
                    Film.objects.filter(pk=film_id).update(poster=names[film_id])
                    saved_count += bool(names[film_id])
        return saved_count

    def _fetch_image(
        self, url: str, stored_names: QuerySet, max_dimensions: tuple[int, int]
    ) -> ImageChange:
        if not url:
            return RemovedImage()
        current_images = self.stored_images.filter(name__in=stored_names, url=url)
        if self.renewal_age:
            current_images = current_images.exclude(build_age_filter(self.renewal_age))
        if current_images.exists():
            return None
        content = call_with_retries(self.service.fetch_bytes, url) or b""
        try:
            return DownloadedImage(url, poster_images.reencode_poster(content, max_dimensions))
        except poster_images.InvalidImageError:
            return None


def build_age_filter(min_age: timedelta) -> Q:
    return Q(fetched_at__lt=timezone.now() - min_age)


def delete_images(images: QuerySet[FetchedImage]) -> int:
    """Delete `images` with their files, and return their count."""
    file_names = list(images.values_list("name", flat=True))
    if not file_names:
        return 0
    with statistics.BULK_FILM_UPDATE_LOCK.hold_exclusive():
        if (films := Film.objects.filter(poster__in=file_names)).exists():
            films.update(poster="")  # even an update of no rows would invalidate the caches
    for file_name in file_names:
        default_storage.delete(file_name)
    # The rows go last, so that a crash leaves no untracked file.
    FetchedImage.objects.filter(name__in=file_names).delete()
    return len(file_names)


def delete_unused_images() -> None:
    old_images = FetchedImage.objects.filter(build_age_filter(UNUSED_GRACE_PERIOD))
    delete_images(old_images.exclude(_build_usage_filter()))


def reset_missing_images(existing_names: set[str]) -> None:
    """Clear the images in use that are not in `existing_names`, so that they are fetched again."""
    used_images = FetchedImage.objects.filter(_build_usage_filter())
    missing_names = set(used_images.values_list("name", flat=True)) - existing_names
    missing_images = FetchedImage.objects.filter(name__in=missing_names)
    source_names = missing_images.values("source")
    SourceLookup.objects.filter(source__in=source_names).delete()
    SourceState.objects.filter(name__in=source_names).update(next_update_at=timezone.now())
    Film.objects.filter(poster__in=missing_names).update(poster="")
    missing_images.delete()


def _build_usage_filter() -> Q:
    is_poster = Exists(Film.objects.filter(poster=OuterRef("name")))
    is_backdrop = Exists(TmdbDetails.objects.filter(backdrop=OuterRef("name")))
    return Q(is_poster) | Q(is_backdrop)
