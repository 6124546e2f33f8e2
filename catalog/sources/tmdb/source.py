"""The source of TMDB's data, and the expiry of that data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from typing import NamedTuple

from django.conf import settings

from catalog.films.external_details import TMDB_SOURCE_NAME
from catalog.models import Film, SourceState, TmdbDetails
from catalog.sources.base import Source
from catalog.sources.http_client import call_with_retries
from catalog.sources.lookups import schedule
from catalog.sources.lookups.images import (
    ImageChange,
    ImageFetcher,
    build_age_filter,
    delete_images,
)
from catalog.sources.tmdb import tmdb_client
from catalog.sources.tmdb.forms import TmdbOptionsForm
from jobs.progress import ProgressTracker

# TMDB's terms allow storing its data for six months.
MAX_AGE = timedelta(days=175)
LOOKUP_INTERVAL = timedelta(days=30)  # watch providers change from month to month
IMAGE_RENEWAL_AGE = timedelta(days=120)  # so an image is renewed by its 150th day


class TmdbQuery(NamedTuple):
    imdb_id: str
    tmdb_id: int | None
    region: str
    needs_poster: bool
    needs_backdrop: bool

    def __str__(self) -> str:
        return " ".join(map(str, self))


@dataclass(frozen=True)
class TmdbResult:
    movie: tmdb_client.Movie
    region: str
    poster: ImageChange
    backdrop: ImageChange


class TmdbSource(Source):
    name = TMDB_SOURCE_NAME
    title = "TMDB"
    description = "Posters, backdrops, trailer links and where to watch, for display only."
    terms = (
        "TMDB's terms restrict commercial use and machine learning, so no model reads its data. "
        "Nothing is kept beyond six months, and every page shows TMDB's notice."
    )
    terms_url = f"{tmdb_client.WEBSITE_URL}api-terms-of-use"
    options_form_class = TmdbOptionsForm
    lookup_schedule = schedule.LookupSchedule(name, LOOKUP_INTERVAL)
    fetcher = ImageFetcher(name, tmdb_client.TMDB, IMAGE_RENEWAL_AGE)

    def get_configuration_error(self) -> str:
        if settings.TMDB_TOKEN:
            return ""
        return "Set MATINEE_TMDB_TOKEN to your TMDB account's API Read Access Token."

    def update_films(self, state: SourceState, progress: ProgressTracker) -> str:
        # Lazy, so that no request is sent if no film is due.
        get_base_url = cache(partial(call_with_retries, tmdb_client.fetch_image_base_url))
        due_count, poster_count = self.lookup_schedule.look_up_due_films(
            self._build_queries(**self.get_options(state)),
            partial(self._fetch_results, get_base_url),
            self._save_results,
            progress,
        )
        if not due_count:
            return schedule.NOTHING_DUE_SUMMARY
        return f"Films looked up: {due_count:,}. Posters fetched: {poster_count:,}."

    def remove_data(self) -> None:
        self.lookup_schedule.delete_lookups()
        TmdbDetails.objects.all().delete()
        delete_images(self.fetcher.stored_images)

    def delete_expired_data(self) -> None:
        is_expired = build_age_filter(MAX_AGE)
        TmdbDetails.objects.filter(is_expired).delete()
        delete_images(self.fetcher.stored_images.filter(is_expired))

    def _build_queries(self, region: str, backdrop_count: int) -> dict[int, TmdbQuery]:
        # A film that has lost its ids is included, so that its data is withdrawn.
        films = Film.objects.exclude(imdb_id="", tmdb_id=None, tmdb_details=None)
        poster_filter = self.fetcher.build_writable_poster_filter()
        rows = (
            schedule.order_by_popularity(films)
            .annotate(needs_poster=poster_filter)
            .values_list("id", "imdb_id", "tmdb_id", "needs_poster")
        )
        return {
            film_id: TmdbQuery(imdb_id, tmdb_id, region, bool(needs_poster), rank < backdrop_count)
            for rank, (film_id, imdb_id, tmdb_id, needs_poster) in enumerate(rows)
        }

    def _fetch_results(
        self, get_base_url: Callable[[], str], queries: dict[int, TmdbQuery]
    ) -> Iterator[tuple[int, TmdbResult]]:
        for film_id, query in queries.items():
            movie = call_with_retries(
                tmdb_client.fetch_movie, query.imdb_id, query.tmdb_id, query.region, get_base_url()
            )
            backdrop_url = movie.backdrop_url if query.needs_backdrop else ""
            poster = (
                self.fetcher.fetch_poster(film_id, movie.poster_url) if query.needs_poster else None
            )
            backdrop = self.fetcher.fetch_backdrop(film_id, backdrop_url)
            yield film_id, TmdbResult(movie, query.region, poster, backdrop)

    def _save_results(self, results: dict[int, TmdbResult]) -> int:
        """Save `results`, and return the number of new posters."""
        backdrop_names = dict(
            TmdbDetails.objects.filter(film__in=results).values_list("film", "backdrop")
        ) | {
            film_id: self.fetcher.store_image(result.backdrop, "backdrops") or None
            for film_id, result in results.items()
            if result.backdrop is not None
        }
        with schedule.lock_films(results) as film_ids:
            details = [
                _build_details(film_id, results[film_id], backdrop_names.get(film_id))
                for film_id in film_ids
            ]
            TmdbDetails.objects.filter(film__in=results).delete()
            TmdbDetails.objects.bulk_create(details)
        return self.fetcher.save_posters(
            {film_id: result.poster for film_id, result in results.items()}
        )


def _build_details(film_id: int, result: TmdbResult, backdrop_name: str | None) -> TmdbDetails:
    return TmdbDetails(
        film_id=film_id,
        backdrop_id=backdrop_name,
        trailer_url=result.movie.trailer_url,
        watch_region=result.region,
        watch_url=result.movie.watch_url,
        watch_providers=result.movie.watch_providers,
    )
