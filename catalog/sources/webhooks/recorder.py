"""Writes a reported viewing or rating to the library, or stores it until its film is known."""

from datetime import date, timedelta
from typing import NamedTuple

from django.utils import dateformat

from catalog.films.matching.references import FilmReference
from catalog.films.matching.single_film import build_single_film_matcher
from catalog.importing.history import film_resolution, library_writer, pending_entries
from catalog.importing.history.recorded_plays import SAME_VIEWING_WINDOW
from catalog.library import actions
from catalog.library.commands.shelves import AddViewing, was_marked_seen_before
from catalog.library.last_writes import (
    NEVER_WRITTEN_AT,
    LibraryField,
    WriteTimestamp,
    build_diary_key,
)
from catalog.library.policies import ReportedEventPolicy
from catalog.library.store import LibraryTransaction, edit_library
from catalog.models import Delivery, Film, HistoryEntry, Webhook
from catalog.models.imports import EntryEffect, EntryShelf
from catalog.models.webhooks import MediaServer
from catalog.sources.webhooks.events import MediaEvent

MAX_PENDING_ENTRIES = 10_000  # for each member and server


class EventOutcome(NamedTuple):
    result: Delivery.Result
    note: str  # shown to the member
    film: Film | None = None


def record_event(
    webhook: Webhook, server: MediaServer, event: MediaEvent, reference: FilmReference
) -> EventOutcome:
    """Record `event`. `reference` is matched as in an import, with the member's earlier answers."""
    entry = _build_history_entry(webhook, event, reference)
    matcher = build_single_film_matcher(reference)
    film_resolution.resolve_entry_films(webhook.rater, matcher, [entry])
    if entry.film is None:
        return _save_pending_entry(webhook, server, event, entry)
    if event.stars:
        # Plex reports a rating as it is given, so it is an online action.
        changes = actions.rate_film(webhook.rater, entry.film, event.stars, event.occurred_at)
        result = Delivery.Result.SAVED if changes else Delivery.Result.REPEAT
        return EventOutcome(result, f"Rated {event.stars:g}.", entry.film)
    return _record_viewing(webhook, event, entry.film)


def _record_viewing(webhook: Webhook, event: MediaEvent, film: Film) -> EventOutcome:
    with edit_library(webhook.rater, [film.pk]) as library:
        known_dates = library.get_viewing_dates(film.pk)
        local_date = _get_local_date(webhook, event)
        # Near midnight, the adjacent date counts too, unless it was logged long before the event.
        same_dates = (
            day
            for day in _get_same_viewing_dates(webhook, event)
            if day in known_dates
            and (day >= local_date or not _was_logged_before_window(library, film, day, event))
        )
        imported_dates = known_dates & _get_imported_dates(webhook, event, film)
        known_date = min([*same_dates, *filter(None, imported_dates)], default=None)
        watched_on = known_date or local_date
        seen_before = was_marked_seen_before(library, film.pk, event.occurred_at)
        policy = ReportedEventPolicy(WriteTimestamp(event.occurred_at))
        is_applied = AddViewing(film.pk, watched_on, seen_before).apply_to(library, policy)

    date_text = dateformat.format(watched_on, "j F Y")
    if known_date:
        return EventOutcome(Delivery.Result.REPEAT, f"Watched on {date_text}.", film)
    if is_applied:
        return EventOutcome(Delivery.Result.SAVED, f"Watched on {date_text}.", film)
    note = f"You have since taken {date_text} out of your diary."
    return EventOutcome(Delivery.Result.IGNORED, note, film)


def _get_imported_dates(webhook: Webhook, event: MediaEvent, film: Film) -> set[date | None]:
    """Return the dates that imports gave to the play of `event`, perhaps in another time zone."""
    window = (event.occurred_at - SAME_VIEWING_WINDOW, event.occurred_at + SAME_VIEWING_WINDOW)
    entries = HistoryEntry.objects.filter_applied().filter(run__rater=webhook.rater, film=film)
    return set(entries.filter(watched_at__range=window).values_list("watched_on", flat=True))


def _was_logged_before_window(
    library: LibraryTransaction, film: Film, day: date, event: MediaEvent
) -> bool:
    """Return whether `day` was logged too early to be the viewing that `event` reports."""
    state = library.last_writes.get_state(LibraryField(film.pk, build_diary_key(day)))
    return NEVER_WRITTEN_AT < state.timestamp.time < event.occurred_at - SAME_VIEWING_WINDOW


def _save_pending_entry(
    webhook: Webhook, server: MediaServer, event: MediaEvent, entry: HistoryEntry
) -> EventOutcome:
    """Add `entry` to an import, which shows it, requests its film and applies it later."""
    if _is_already_pending(webhook, event, entry):
        return EventOutcome(Delivery.Result.REPEAT, "It is waiting for its film.")
    run = pending_entries.get_or_create_open_import(
        webhook.rater,
        f"{server.label}{library_writer.WEBHOOK_SOURCE_SUFFIX}",
        f"Films from {server.label} that were not found",
    )
    entry_count = run.entries.count()
    if entry_count >= MAX_PENDING_ENTRIES:
        note = f"Its film was not found, and {entry_count:,} such are kept already."
        return EventOutcome(Delivery.Result.IGNORED, note)
    pending_entries.append_entry(run, entry)
    if entry.candidates:
        note = "It is not certain which film this is."
    elif entry.is_private:
        note = "It has no id and no year, so the admin is not told of it."
    else:
        note = "The catalogue lacks this film. The admin has a request for it."
    return EventOutcome(Delivery.Result.WAITING, note)


def _is_already_pending(webhook: Webhook, event: MediaEvent, entry: HistoryEntry) -> bool:
    """Return whether a pending entry says the same. If not, `entry.effect` is set."""
    pending = HistoryEntry.objects.filter_pending().filter(run__rater=webhook.rater, key=entry.key)
    same_viewings = pending.filter(watched_on__in=_get_same_viewing_dates(webhook, event))
    same_viewings = same_viewings.exclude(
        watched_on__lt=_get_local_date(webhook, event),
        logged_at__lt=event.occurred_at - SAME_VIEWING_WINDOW,
    )
    if event.is_viewing and same_viewings.exists():
        return True
    library_writer.compute_effects(webhook.rater, [entry])
    return entry.effect != EntryEffect.ADDS


def _build_history_entry(
    webhook: Webhook, event: MediaEvent, reference: FilmReference
) -> HistoryEntry:
    entry = HistoryEntry(**reference._asdict(), key=reference.key, line=0)
    # Without an id or a year it may be a home video, whose title the admin must not see.
    entry.is_private = not (reference.imdb_id or reference.tmdb_id or reference.year)
    if event.stars:
        entry.stars = event.stars
        entry.rated_at = event.occurred_at
    else:
        entry.shelf = EntryShelf.SEEN
        entry.watched_on = _get_local_date(webhook, event)
        entry.watched_at = entry.logged_at = event.occurred_at
    return entry


def _get_local_date(webhook: Webhook, event: MediaEvent, offset: timedelta = timedelta()) -> date:
    return webhook.rater.get_local_date(event.occurred_at + offset)


def _get_same_viewing_dates(webhook: Webhook, event: MediaEvent) -> set[date]:
    """Return the local date of `event`, and the adjacent one if it is close to midnight."""
    offsets = (-SAME_VIEWING_WINDOW, SAME_VIEWING_WINDOW)
    return {_get_local_date(webhook, event, offset) for offset in offsets}
