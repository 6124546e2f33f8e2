"""The common form of media server events, and parsers that tolerate any JSON value."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.utils import timezone

from catalog.films.matching.references import FilmReference
from catalog.importing.tables import cells, headings
from catalog.importing.text import clean_text
from catalog.models.films import MAX_TITLE_LENGTH

type JsonObject = dict[str, Any]

MIN_EVENT_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # servers send an earlier time for "never"


class InvalidPayloadError(Exception):
    """The payload is not an event. The message is shown to the member."""


@dataclass(frozen=True)
class MediaEvent:
    name: str
    username: str
    film: FilmReference | None  # None for an episode, a song or a server notification
    occurred_at: datetime
    is_viewing: bool = False
    stars: float | None = None


def parse_json_payload(payload: str | bytes, required_field: str) -> JsonObject:
    """Parse `payload`. Raise `InvalidPayloadError` unless it is an object with `required_field`."""
    try:
        document = coerce_object(json.loads(payload))
    except ValueError, RecursionError:
        document = {}
    if not coerce_text(document.get(required_field)):
        raise InvalidPayloadError(
            f"It is not JSON with “{required_field}” in it. Check the set-up steps."
        )
    return document


def coerce_object(value: Any) -> JsonObject:
    return value if isinstance(value, dict) else {}


def coerce_text(value: Any) -> str:
    """Return a scalar `value` as one line of limited length, and anything else as ""."""
    if not isinstance(value, str | int | float):
        return ""
    return " ".join(clean_text(str(value)[:MAX_TITLE_LENGTH]).split())


def is_true(value: Any) -> bool:
    return coerce_text(value).lower() == "true"  # a custom Jellyfin template sends "True"


def parse_or_none[T](parser: Callable[[str], T], value: Any) -> T | None:
    """Return None if `parser` rejects `value`, so that one invalid field loses no event."""
    try:
        return parser(coerce_text(value))
    except ValueError, OverflowError, OSError:
        return None


def parse_film_reference(
    title: Any, year: Any, imdb_id: Any, tmdb_id: Any, original_title: Any = ""
) -> FilmReference:
    year_text = coerce_text(parse_or_none(cells.parse_year, year))
    return FilmReference(
        *headings.parse_title_and_year(coerce_text(title), year_text),
        imdb_id=parse_or_none(cells.parse_imdb_id, imdb_id) or "",
        tmdb_id=parse_or_none(cells.parse_tmdb_id, tmdb_id),
        original_title=coerce_text(original_title),
    )


def select_event_time(*candidates: datetime | None) -> datetime:
    """Return the first plausible time in `candidates`, or now. A naive time is taken as UTC."""
    now = timezone.now()
    for candidate in filter(None, candidates):
        aware_time = candidate.replace(tzinfo=candidate.tzinfo or UTC)
        if MIN_EVENT_TIME < aware_time < now:
            return aware_time
    return now
