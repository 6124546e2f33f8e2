"""Handles one webhook delivery: rate limit, parsing, filtering and logging."""

from django.core.cache import cache
from django.utils import timezone

from catalog import titles
from catalog.importing.tables import cells
from catalog.library.store import lock_library
from catalog.models import Delivery, Webhook
from catalog.models.webhooks import MediaServer
from catalog.sources.webhooks.delivery_log import log_delivery
from catalog.sources.webhooks.events import InvalidPayloadError, MediaEvent
from catalog.sources.webhooks.jellyfin import parse_jellyfin_event
from catalog.sources.webhooks.plex import parse_plex_event
from catalog.sources.webhooks.recorder import EventOutcome, record_event

EVENT_PARSERS = {MediaServer.JELLYFIN: parse_jellyfin_event, MediaServer.PLEX: parse_plex_event}
MAX_BODY_BYTES = {
    MediaServer.JELLYFIN: 500_000,
    MediaServer.PLEX: 5_000_000,  # Plex attaches a thumbnail
}
MAX_DELIVERIES_PER_MINUTE = 300  # a member may mark a whole collection as played at once


def check_rate_limit(webhook: Webhook, server: MediaServer) -> bool:
    """Count one delivery, and return whether it is within the limit. Log the first that is not."""
    cache_key = f"webhook:{webhook.pk}:{timezone.now():%H%M}"
    with lock_library(webhook.rater):
        previous_count: int = cache.get(cache_key, 0)
        if previous_count <= MAX_DELIVERIES_PER_MINUTE:
            cache.set(cache_key, previous_count + 1, timeout=60)
        if previous_count == MAX_DELIVERIES_PER_MINUTE:
            reason = f"Over {MAX_DELIVERIES_PER_MINUTE} came in a minute. The rest were dropped."
            refuse_delivery(webhook, server, reason)
    return previous_count < MAX_DELIVERIES_PER_MINUTE


def receive_delivery(webhook: Webhook, server: MediaServer, payload: str | bytes) -> Delivery:
    """Process `payload`, and return its log entry."""
    try:
        event = EVENT_PARSERS[server](payload)
    except InvalidPayloadError as error:
        return refuse_delivery(webhook, server, str(error))
    delivery = Delivery(rater=webhook.rater, server=server, event=cells.truncate_name(event.name))
    # Servers send several events for one viewing at the same time.
    with lock_library(webhook.rater):
        outcome = _process_event(webhook, server, event, delivery)
        delivery.result, delivery.note, delivery.film = outcome
        log_delivery(delivery)
    return delivery


def refuse_delivery(webhook: Webhook, server: MediaServer, reason: str) -> Delivery:
    delivery = Delivery(
        rater=webhook.rater, server=server, result=Delivery.Result.REFUSED, note=reason
    )
    log_delivery(delivery)
    return delivery


def _process_event(
    webhook: Webhook, server: MediaServer, event: MediaEvent, delivery: Delivery
) -> EventOutcome:
    """Record `event` if it is the member's viewing or rating, and set `delivery.title`."""
    ignored = Delivery.Result.IGNORED
    # The username is checked first: other users' titles must not reach the log.
    if not event.username:
        return EventOutcome(ignored, "It names no user.")
    if event.username.casefold() != webhook.get_username(server).casefold():
        username = cells.truncate_name(event.username)
        note = f"It is from “{username}”, which is not your name in {server.label}."
        return EventOutcome(ignored, note)
    reference = event.film
    if reference is None:
        return EventOutcome(ignored, "It is not about a film.")
    if not (reference.title or reference.imdb_id or reference.tmdb_id):
        return EventOutcome(ignored, "It names no film.")
    if reference.title:
        delivery.title = titles.format_title_with_year(reference.title, reference.year)
    if not (event.is_viewing or event.stars):
        return EventOutcome(ignored, "It is neither a finished film nor a rating.")
    return record_event(webhook, server, event, reference)
