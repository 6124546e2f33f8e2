"""Parses the `payload` form field of a Plex webhook."""

import re
from datetime import UTC, datetime
from functools import partial

from catalog.films.matching.references import FilmReference
from catalog.importing.tables import cells
from catalog.sources.webhooks import events
from catalog.sources.webhooks.events import JsonObject, MediaEvent, coerce_object, coerce_text

# Also matches the legacy agents' form, com.plexapp.agents.themoviedb://603?lang=en
_EXTERNAL_ID_PATTERN = re.compile(r"\b(imdb|tmdb|themoviedb)://(\w+)")


def parse_plex_event(payload: str | bytes) -> MediaEvent:
    document = events.parse_json_payload(payload, "event")
    metadata = coerce_object(document.get("Metadata"))
    is_viewing = document["event"] == "media.scrobble"
    viewed_at = stars = None
    if is_viewing:
        viewed_at = events.parse_or_none(_parse_unix_time, metadata.get("lastViewedAt"))
    elif document["event"] == "media.rate":
        # `metadata["rating"]` is the critics' rating, not the user's.
        rating = document.get("rating", metadata.get("userRating"))
        stars = events.parse_or_none(partial(cells.parse_stars, scale=10), rating)
    return MediaEvent(
        name=coerce_text(document["event"]),
        username=coerce_text(coerce_object(document.get("Account")).get("title")),
        film=_parse_film_metadata(metadata) if metadata.get("type") == "movie" else None,
        occurred_at=events.select_event_time(viewed_at),
        is_viewing=is_viewing,
        stars=stars,
    )


def _parse_film_metadata(metadata: JsonObject) -> FilmReference:
    guid_objects = metadata["Guid"] if isinstance(metadata.get("Guid"), list) else []
    guids = [metadata.get("guid"), *(coerce_object(guid).get("id") for guid in guid_objects)]
    external_ids = dict(_EXTERNAL_ID_PATTERN.findall(" ".join(map(coerce_text, guids))))
    return events.parse_film_reference(
        title=metadata.get("title"),
        year=metadata.get("year"),
        imdb_id=external_ids.get("imdb"),
        tmdb_id=external_ids.get("tmdb") or external_ids.get("themoviedb"),
        original_title=metadata.get("originalTitle"),
    )


def _parse_unix_time(seconds: str) -> datetime:
    return datetime.fromtimestamp(float(seconds), UTC)
