"""Recognizes a play that is already recorded under another date.

The date of an instant depends on the time zone at the time of recording, and two services can
put one play on either side of midnight.
"""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.db.models import Q

from catalog.library.last_writes import LibraryField, build_diary_key
from catalog.library.store import LibraryTransaction
from catalog.models import HistoryEntry
from catalog.models.imports import EntryEffect, ImportState

SAME_VIEWING_WINDOW = timedelta(hours=6)  # reports of a film this close in time are of one play


class RecordedPlays:
    """The viewings that earlier imports and webhooks reported for the films of `entries`."""

    def __init__(self, library: LibraryTransaction, entries: list[HistoryEntry]) -> None:
        self._library = library
        self._rows_by_film: dict[int | str, list[Any]] = defaultdict(list)
        plays = [entry for entry in entries if entry.watched_at]
        film_ids = {entry.film_id for entry in plays if entry.film_id}
        keys = {entry.key for entry in plays if not entry.film_id}
        rows: Any = (
            HistoryEntry.objects.filter(run__rater=library.rater, run__state=ImportState.DONE)
            .filter(Q(film__in=film_ids) | Q(film=None, key__in=keys), watched_on__isnull=False)
            .values_list("id", "film_id", "key", "effect", "watched_on", "watched_at", named=True)
        )
        own_ids = {entry.pk for entry in entries}
        for row in rows:
            if row.id not in own_ids:
                self._rows_by_film[row.film_id or row.key].append(row)

    def is_recorded(self, entry: HistoryEntry) -> bool:
        instant = entry.watched_at
        if instant is None or entry.watched_on is None:
            return False
        diary_dates = self._library.get_viewing_dates(entry.film_id) if entry.film_id else set()
        # An entry that added nothing still names the date on which its play was found.
        if any(
            _is_same_play(row, instant)
            and (row.effect == EntryEffect.ADDS or row.watched_on in diary_dates)
            for row in self._rows_by_film[entry.film_id or entry.key]
        ):
            return True
        adjacent_dates = {entry.watched_on + timedelta(days=offset) for offset in (-1, 1)}
        return any(
            entry.film_id and self._was_written_near(entry.film_id, day, instant)
            for day in adjacent_dates
            if day in diary_dates
        )

    def _was_written_near(self, film_id: int, day: date, instant: datetime) -> bool:
        """A webhook writes a diary date with the time of its event."""
        state = self._library.last_writes.get_state(LibraryField(film_id, build_diary_key(day)))
        return abs(state.timestamp.time - instant) <= SAME_VIEWING_WINDOW


def _is_same_play(row: Any, instant: datetime) -> bool:
    if row.watched_at:
        return bool(abs(row.watched_at - instant) <= SAME_VIEWING_WINDOW)
    # Version 0.1.0 stored only the UTC date of an instant.
    return bool(row.watched_on == instant.astimezone(UTC).date())
