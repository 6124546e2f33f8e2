"""Conflict policies: whether a command may overwrite what a library already holds.

Commands define what a write does. The policy is the only thing that differs between the paths.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from typing import ClassVar, Self, override

from django.utils import timezone

from catalog.library.last_writes import FieldState, LibraryField, WriteTimestamp
from catalog.library.store import LibraryTransaction, parse_row_time


@dataclass(frozen=True)
class ConflictPolicy:
    """The base class, which permits every write. `timestamp` is the time of the command."""

    timestamp: WriteTimestamp

    records_writes: ClassVar[bool] = True

    def can_write(self, library: LibraryTransaction, field: LibraryField) -> bool:
        return True

    def can_clear(self, library: LibraryTransaction, film_id: int, shelf: str) -> bool:
        """Return whether a side effect of the command may remove the film from `shelf`."""
        return self.can_write(library, LibraryField(film_id, shelf))

    def get_row_time(self) -> datetime:
        """Return `updated_at` for new rows. Retraining detects changes by its maximum."""
        return timezone.now()

    def record_write_if_allowed(
        self, library: LibraryTransaction, field: LibraryField, is_present: bool = True
    ) -> bool:
        """Make this command the last write of `field`, and return whether it is allowed to be."""
        if not self.can_write(library, field):
            return False
        state = FieldState(self.timestamp, is_present)
        library.last_writes.set_state(field, state, persist=self.records_writes)
        return True

    def correct_value(
        self, library: LibraryTransaction, field: LibraryField, is_present: bool
    ) -> None:
        """Correct the recorded value of `field` to `is_present`, keeping its timestamp."""
        state = library.last_writes.get_state(field)
        if state.is_present != is_present:
            corrected_state = FieldState(state.timestamp, is_present)
            library.last_writes.set_state(field, corrected_state, persist=self.records_writes)


class OnlinePolicy(ConflictPolicy):
    """Pages and the API: the command is made now, so it always wins.

    It is recorded even if it changes nothing, because it still supersedes older offline commands.
    """

    @classmethod
    def start_now(cls) -> Self:
        """Call this while holding the library lock, so that timestamps follow commit order."""
        return cls(WriteTimestamp(timezone.now()))


class LastWriteWinsPolicy(ConflictPolicy):
    """Offline sync: the latest command wins each field, in whatever order commands arrive."""

    @override
    def can_write(self, library: LibraryTransaction, field: LibraryField) -> bool:
        if field.key == "ratings" and self._has_later_rating(library, field.film_id):
            return False
        return self.timestamp > library.last_writes.get_state(field).timestamp

    def _has_later_rating(self, library: LibraryTransaction, film_id: int) -> bool:
        # An imported rating has no last write, but `rated_at` says when the member gave it.
        rating = library.get_row("ratings", film_id)
        rated_at = parse_row_time(rating["rated_at"]) if rating else None
        return rated_at is not None and rated_at > self.timestamp.time


class ReportedEventPolicy(LastWriteWinsPolicy):
    """Webhooks: last write wins by the event's time, and newer imported entries also stay."""

    @override
    def can_clear(self, library: LibraryTransaction, film_id: int, shelf: str) -> bool:
        entry_time = library.get_entry_time(shelf, film_id)
        if entry_time is not None and entry_time > self.timestamp.time:
            return False
        return super().can_clear(library, film_id, shelf)


@dataclass(frozen=True)
class HistoricalPolicy(ConflictPolicy):
    """Imports, merges and undo: the caller selects the commands, and nothing is recorded.

    These are not new decisions by the member, so they supersede no offline command. A side effect
    removes only an entry that is no later than `occurred_at`, and none if that is unknown.
    """

    occurred_at: datetime | None = None

    records_writes: ClassVar[bool] = False

    @classmethod
    def start_now(cls, occurred_at: datetime | None = None) -> Self:
        return cls(WriteTimestamp(timezone.now()), occurred_at)

    @override
    def can_clear(self, library: LibraryTransaction, film_id: int, shelf: str) -> bool:
        entry_time = library.get_entry_time(shelf, film_id)
        if entry_time is None or self.occurred_at is None:
            return False
        return entry_time <= self.occurred_at

    @override
    def get_row_time(self) -> datetime:
        return self.timestamp.time


def get_end_of_day(day: date, zone: tzinfo) -> datetime:
    """Return the `occurred_at` of an event on `day`: it counts as later than that day's entries."""
    return datetime.combine(day, time.max, zone)
