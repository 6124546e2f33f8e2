"""The source of posters. It is separate from the summaries because its images are not free."""

from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import urljoin

from django.conf import settings

from catalog.models import Film, SourceState
from catalog.sources.base import Source
from catalog.sources.http_client import ExternalService
from catalog.sources.lookups.images import ImageChange, ImageFetcher, delete_images
from catalog.sources.lookups.schedule import NOTHING_DUE_SUMMARY, LookupSchedule
from catalog.sources.wikipedia import wikipedia_client
from catalog.sources.wikipedia.wikipedia_client import Article, Thumbnail
from jobs.progress import ProgressTracker

IMAGE_HOST = ExternalService("Wikimedia", wikipedia_client.WIKIPEDIA.authorization_hint)
# Height divided by width. Outside this range are stills, logos and landscape posters.
MIN_ASPECT_RATIO = 1.2
MAX_ASPECT_RATIO = 1.8
MIN_WIDTH = 100


class WikipediaPosterSource(Source):
    name = "wikipedia-posters"
    title = "Wikipedia's posters"
    description = (
        "A small poster for each film that has none, from the article that Wikidata names. "
        "The best-known films come first."
    )
    terms = (
        "These posters are not free. Most are under copyright, and Wikipedia's claim of fair use "
        "does not extend to your site. You decide whether your law lets you show them."
    )
    terms_url = "https://en.wikipedia.org/wiki/Wikipedia:Non-free_content"
    requires_contact = True
    schedule = LookupSchedule(name, timedelta(days=90))
    fetcher = ImageFetcher(name, IMAGE_HOST)

    def update_films(self, state: SourceState, progress: ProgressTracker) -> str:
        # A film that has lost its article is included, so that its poster is withdrawn.
        films = Film.objects.filter(self.fetcher.build_writable_poster_filter())
        films = films.exclude(wikipedia_title="", poster="")
        refused_ids: list[int] = []
        due_count, saved_count = self.schedule.look_up_due_films(
            wikipedia_client.list_articles(films),
            lambda articles: self._fetch_posters(articles, refused_ids),
            self.fetcher.save_posters,
            progress,
        )
        if not due_count:
            return NOTHING_DUE_SUMMARY
        summary = f"Films looked up: {due_count:,}. Posters fetched: {saved_count:,}."
        if refused_ids:
            summary += f" On a host outside MATINEE_WIKIPEDIA_IMAGE_URLS: {len(refused_ids):,}."
        return summary

    def remove_data(self) -> None:
        self.schedule.delete_lookups()
        delete_images(self.fetcher.stored_images)

    def _fetch_posters(
        self, articles: dict[int, Article], refused_ids: list[int]
    ) -> Iterator[tuple[int, ImageChange]]:
        """Yield each film's poster. A film whose poster is on another host goes to `refused_ids`.

        It gets no result, so it remains due until the setting is corrected.
        """
        for film_id, thumbnail in wikipedia_client.fetch_thumbnails(articles):
            if not (thumbnail and _is_poster_shaped(thumbnail)):
                yield film_id, self.fetcher.fetch_poster(film_id, "")
            elif _is_on_expected_host(thumbnail.url):
                yield film_id, self.fetcher.fetch_poster(film_id, thumbnail.url)
            else:
                refused_ids.append(film_id)


def _is_poster_shaped(thumbnail: Thumbnail) -> bool:
    return (
        thumbnail.width >= MIN_WIDTH
        and MIN_ASPECT_RATIO <= thumbnail.height / thumbnail.width <= MAX_ASPECT_RATIO
    )


def _is_on_expected_host(url: str) -> bool:
    """Return whether `url` has the origin of the API, or of one of `WIKIPEDIA_IMAGE_URLS`."""
    base_urls = [settings.WIKIPEDIA_API_URL, *settings.WIKIPEDIA_IMAGE_URLS]
    # Each prefix ends in a slash, so no longer host name or user name can match it.
    return url.startswith(tuple(urljoin(base_url, "/") for base_url in base_urls))
