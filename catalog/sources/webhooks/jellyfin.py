"""Parses what Jellyfin's webhook plugin sends with "Send All Properties"."""

from datetime import datetime

from catalog.sources.webhooks import events
from catalog.sources.webhooks.events import JsonObject, MediaEvent, coerce_text, is_true


def parse_jellyfin_event(payload: str | bytes) -> MediaEvent:
    """Parse `payload`. `Rating` is ignored, because Jellyfin also stores a thumb as 10 or 1."""
    document = events.parse_json_payload(payload, "NotificationType")
    film = events.parse_film_reference(
        title=coerce_text(document.get("Name")).replace('\\"', '"'),  # quotes are escaped twice
        year=document.get("Year"),
        imdb_id=document.get("Provider_imdb"),
        tmdb_id=document.get("Provider_tmdb"),
    )
    is_marked_played = _is_marked_played(document)
    time_fields = ["LastPlayedDate", "UtcTimestamp"] if is_marked_played else ["UtcTimestamp"]
    times = [
        events.parse_or_none(datetime.fromisoformat, document.get(name)) for name in time_fields
    ]
    return MediaEvent(
        name=coerce_text(document["NotificationType"]),
        username=coerce_text(document.get("NotificationUsername") or document.get("Username")),
        film=film if document.get("ItemType") == "Movie" else None,
        occurred_at=events.select_event_time(*times),
        is_viewing=is_marked_played or _is_playback_completed(document),
    )


def _is_playback_completed(document: JsonObject) -> bool:
    is_stop = document["NotificationType"] == "PlaybackStop"
    return is_stop and is_true(document.get("PlayedToCompletion"))


def _is_marked_played(document: JsonObject) -> bool:
    # `Played` stays true in later events, such as a new favorite, so the reason is checked too.
    return (
        document["NotificationType"] == "UserDataSaved"
        and document.get("SaveReason", "TogglePlayed") == "TogglePlayed"
        and is_true(document.get("Played"))
    )
