"""Reads from TMDB's API only what a film's page displays."""

import re
from typing import Any, NamedTuple

from django.conf import settings

from catalog.importing.text import clean_text
from catalog.sources.http_client import ExternalService, ServiceError

TMDB = ExternalService("TMDB", "MATINEE_TMDB_TOKEN must be the account's API Read Access Token.")
POSTER_SIZE = "w342"
BACKDROP_SIZE = "w780"
WEBSITE_URL = "https://www.themoviedb.org/"
VIDEO_URL_PREFIXES = {"YouTube": "https://www.youtube.com/watch?v=", "Vimeo": "https://vimeo.com/"}
OFFER_TYPES = {  # by TMDB's name
    "flatrate": "subscription",
    "free": "free",
    "ads": "ads",
    "rent": "rent",
    "buy": "buy",
}
_IMAGE_PATH = re.compile(r"/[\w-]+\.\w+", re.ASCII)
_VIDEO_KEY = re.compile(r"[\w-]+", re.ASCII)
_WATCH_URL = re.compile(rf"{re.escape(WEBSITE_URL)}[!-~]*")


class Movie(NamedTuple):
    poster_url: str
    backdrop_url: str
    trailer_url: str
    watch_url: str
    watch_providers: dict[str, list[str]]  # names by offer type


def fetch_image_base_url() -> str:
    """Return the URL to which an image's size and path are appended."""
    configuration = _call_api("configuration")
    if configuration is None:
        raise ServiceError("TMDB's API was not found. Check MATINEE_TMDB_URL.")
    with TMDB.translate_parse_errors():
        return str(configuration["images"]["secure_base_url"])


def fetch_movie(imdb_id: str, tmdb_id: int | None, region: str, image_base_url: str) -> Movie:
    """Return the film with these ids. Every field is empty if TMDB knows neither."""
    with TMDB.translate_parse_errors():
        details = _find_details(imdb_id, tmdb_id)
        videos = details.get("videos", {}).get("results", [])
        offers = details.get("watch/providers", {}).get("results", {}).get(region, {})
        return Movie(
            _build_image_url(image_base_url + POSTER_SIZE, details.get("poster_path")),
            _build_image_url(image_base_url + BACKDROP_SIZE, details.get("backdrop_path")),
            _select_trailer_url(videos),
            offers["link"] if _WATCH_URL.fullmatch(offers.get("link") or "") else "",
            {
                offer_type: _list_provider_names(offers[key])
                for key, offer_type in OFFER_TYPES.items()
                if offers.get(key)
            },
        )


def _find_details(imdb_id: str, tmdb_id: int | None) -> dict[str, Any]:
    details = _fetch_details(tmdb_id) if tmdb_id else {}
    # `imdb_id` decides, because a TMDB id returns 404 after TMDB has merged its film.
    if imdb_id and details.get("imdb_id") != imdb_id:
        results = _call_api(f"find/{imdb_id}", external_source="imdb_id") or {}
        if movies := results.get("movie_results"):
            return _fetch_details(int(movies[0]["id"]))
    return details


def _fetch_details(tmdb_id: int) -> dict[str, Any]:
    return _call_api(f"movie/{tmdb_id}", append_to_response="videos,watch/providers") or {}


def _build_image_url(base_url: str, path: str | None) -> str:
    return base_url + path if path and _IMAGE_PATH.fullmatch(path) else ""


def _select_trailer_url(videos: list[dict[str, Any]]) -> str:
    trailers = [
        video
        for video in videos
        if video.get("type") == "Trailer"
        and video.get("site") in VIDEO_URL_PREFIXES
        and _VIDEO_KEY.fullmatch(video.get("key") or "")
    ]
    trailer = max(trailers, key=lambda video: bool(video.get("official")), default=None)
    return VIDEO_URL_PREFIXES[trailer["site"]] + trailer["key"] if trailer else ""


def _list_provider_names(providers: list[dict[str, Any]]) -> list[str]:
    providers = sorted(providers, key=lambda provider: provider.get("display_priority") or 0)
    return list(dict.fromkeys(clean_text(provider["provider_name"]) for provider in providers))


def _call_api(path: str, **params: str) -> Any:
    # The token goes in a header, because logs and errors quote the URL.
    headers = {"Authorization": f"Bearer {settings.TMDB_TOKEN}", "Accept": "application/json"}
    return TMDB.fetch_json(f"{settings.TMDB_URL}/{path}", params=params, headers=headers)
