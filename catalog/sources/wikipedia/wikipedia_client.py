"""Reads articles through MediaWiki's Action API."""

from collections.abc import Iterator, Mapping
from itertools import batched
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet

from catalog.models import Film
from catalog.sources.http_client import (
    ExternalService,
    ServiceError,
    TransientError,
    call_with_retries,
)
from catalog.sources.lookups.schedule import order_by_popularity

WIKIPEDIA = ExternalService(
    "Wikipedia", "MATINEE_CONTACT must be an e-mail address or a URL.", "MATINEE_WIKIPEDIA_API_URL"
)
MAX_LEADS_PER_REQUEST = 20
MAX_IMAGES_PER_REQUEST = 50
THUMBNAIL_SIZE = 500  # Wikimedia serves only standard sizes, and this is one
MAX_LAG_SECONDS = 5  # the API asks background clients to wait while its replicas lag further

type Page = dict[str, Any]


class Article(NamedTuple):
    title: str
    wikidata_id: str


class Thumbnail(NamedTuple):
    url: str
    width: int
    height: int


def list_articles(films: QuerySet[Film]) -> dict[int, Article]:
    """Return the article of each of `films` by film id, best-known first."""
    rows = order_by_popularity(films).values_list("id", "wikipedia_title", "wikidata_id")
    return {film_id: Article(title, wikidata_id) for film_id, title, wikidata_id in rows}


def fetch_leads(articles: Mapping[int, Article]) -> Iterator[tuple[int, str]]:
    """Yield each film id with the plain text before its article's first heading, or with ""."""
    params = {"exintro": 1, "explaintext": 1, "exlimit": "max"}
    for film_id, page in _fetch_film_pages(articles, "extracts", params, MAX_LEADS_PER_REQUEST):
        yield film_id, str(page.get("extract") or "")


def fetch_thumbnails(articles: Mapping[int, Article]) -> Iterator[tuple[int, Thumbnail | None]]:
    """Yield each film id with its article's main image, if it has one."""
    params = {
        "piprop": "thumbnail",
        "pithumbsize": THUMBNAIL_SIZE,
        "pilimit": "max",
        "pilicense": "any",  # the default omits non-free images, which most posters are
    }
    for film_id, page in _fetch_film_pages(articles, "pageimages", params, MAX_IMAGES_PER_REQUEST):
        match page.get("thumbnail"):
            case {"source": str(url), "width": int(width), "height": int(height)}:
                yield film_id, Thumbnail(url, width, height)
            case _:
                yield film_id, None


def _fetch_film_pages(
    articles: Mapping[int, Article], module: str, params: dict[str, Any], batch_size: int
) -> Iterator[tuple[int, Page]]:
    """Yield each film id with its page, which is empty unless the page is about that film."""
    params = params | {"prop": f"{module}|pageprops", "ppprop": "disambiguation|wikibase_item"}
    for batch in batched(articles.items(), batch_size, strict=False):
        # "|" separates titles, and is invalid within one.
        titles = {
            article.title for _, article in batch if article.title and "|" not in article.title
        }
        pages = call_with_retries(_fetch_pages, sorted(titles), params) if titles else {}
        for film_id, article in batch:
            page = pages.get(article.title, {})
            yield film_id, page if _is_about_film(page, article) else {}


def _is_about_film(page: Page, article: Article) -> bool:
    """Return False if a move or a merge has given the title to another subject, such as a novel."""
    match page.get("pageprops"):
        case {"disambiguation": _}:
            return False
        case {"wikibase_item": item_id} if article.wikidata_id:
            return bool(item_id == article.wikidata_id)
    return True


def _fetch_pages(titles: list[str], params: dict[str, Any]) -> dict[str, Page]:
    """Return the page for each of `titles`, after normalization, redirects and continuation."""
    params = params | {"titles": "|".join(titles), "redirects": 1}
    pages: dict[str, Page] = {}
    target_titles: dict[str, str] = {}
    continuation: dict[str, Any] = {}
    with WIKIPEDIA.translate_parse_errors():
        for _ in range(len(titles) + 1):  # each response completes at least one page
            response = _call_api(params | continuation)
            query = response["query"]
            for page in query.get("pages", []):
                pages[page["title"]] = pages.get(page["title"], {}) | page
            for mapping in [*query.get("normalized", []), *query.get("redirects", [])]:
                # A section of another article has neither a lead nor an image of its own.
                target_titles[mapping["from"]] = "" if mapping.get("tofragment") else mapping["to"]
            if not (continuation := response.get("continue", {})):
                return {
                    title: pages.get(_resolve_title(title, target_titles), {}) for title in titles
                }
    raise ServiceError(f"Wikipedia did not complete its answer for {len(titles)} titles.")


def _resolve_title(title: str, target_titles: dict[str, str]) -> str:
    for _ in target_titles:  # bounded, because redirects can form a cycle
        title = target_titles.get(title, title)
    return title


def _call_api(params: dict[str, Any]) -> Any:
    common_params = {"action": "query", "format": "json", "formatversion": 2}
    response = WIKIPEDIA.fetch_json(
        settings.WIKIPEDIA_API_URL, params=common_params | {"maxlag": MAX_LAG_SECONDS} | params
    )
    match response:
        case None:
            raise ServiceError("Wikipedia's API was not found. Check MATINEE_WIKIPEDIA_API_URL.")
        # The API reports its own errors with status 200.
        case {"error": {"code": "maxlag" | "ratelimited"}}:
            raise TransientError("Wikipedia is overloaded.", MAX_LAG_SECONDS)
        case {"error": {"code": code}}:
            raise TransientError(f"Wikipedia answered with the error code {code!r:.60}.")
    return response
