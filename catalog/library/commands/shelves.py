"""Commands for ratings, shelves, viewings and reviews."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from types import EllipsisType
from typing import Any, override

from catalog.library.commands.base import FilmCommand
from catalog.library.last_writes import (
    SEEN_BEFORE_KEY,
    LibraryField,
    build_diary_key,
    build_tags_key,
)
from catalog.library.policies import ConflictPolicy
from catalog.library.store import LibraryTransaction, ShelfRow, parse_row_time
from catalog.library.validators import (
    normalize_tags,
    validate_stars,
    validate_tags,
    validate_viewing_date,
)

# Adding a film to the key's shelf removes it from the value's.
CONFLICTING_SHELVES = {
    "ratings": "watchlist",
    "seen": "watchlist",
    "dismissed": "watchlist",
    "watchlist": "dismissed",
}


@dataclass(frozen=True)
class SetRating(FilmCommand):
    """Set the rating to `stars`, or remove it if `stars` is None.

    `rated_at` defaults to the command's time, and is None if unknown. A revised rating passes the
    earlier `rated_at` and `is_revision`, so the film is not taken for newly watched.
    """

    stars: float | None
    rated_at: datetime | EllipsisType | None = ...
    is_revision: bool = False

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        if self.stars is None:
            return _write_row(library, policy, self.film_id, "ratings", None)
        validate_stars(self.stars)
        if not self.is_revision:
            clear_conflicting_shelf(library, policy, self.film_id, "ratings")
        rated_at = policy.timestamp.time if self.rated_at is ... else self.rated_at
        columns = {"stars": self.stars, "rated_at": rated_at}
        return _write_row(library, policy, self.film_id, "ratings", columns)


@dataclass(frozen=True)
class SetShelf(FilmCommand):
    """Add the film to one of `SIMPLE_SHELVES`, or remove it.

    On "seen" this affects only the undated viewing, so dated viewings stay.
    """

    shelf: str
    is_present: bool

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        if self.is_present:
            clear_conflicting_shelf(library, policy, self.film_id, self.shelf)
        if self.shelf != "seen":
            columns: ShelfRow | None = {} if self.is_present else None
            return _write_row(library, policy, self.film_id, self.shelf, columns)
        viewings = _ViewingEditor(library, policy, self.film_id)
        is_applied = viewings.set_flag("seen", self.is_present)
        if not self.is_present:
            viewings.set_flag(SEEN_BEFORE_KEY, False)
        viewings.write_rows()
        return is_applied


@dataclass(frozen=True)
class AddViewing(FilmCommand):
    """Add a viewing on `watched_on`, or an undated one if that is None.

    A film's first date replaces its undated viewing, unless the film was `seen_before`: then an
    undated viewing stays beside the dated ones. `tags` replace a dated viewing's, unless None.
    """

    watched_on: date | None
    seen_before: bool = False
    tags: Sequence[str] | None = None

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        if self.watched_on:
            validate_viewing_date(self.watched_on)
        clear_conflicting_shelf(library, policy, self.film_id, "seen")
        viewings = _ViewingEditor(library, policy, self.film_id)
        is_applied = viewings.set_flag("seen", True)
        if self.seen_before:
            viewings.set_flag(SEEN_BEFORE_KEY, True)
        if self.watched_on:
            is_applied = viewings.set_date(self.watched_on, True)
            if self.tags is not None:
                is_applied |= viewings.set_tags(self.watched_on, self.tags)
        viewings.write_rows()
        return is_applied


@dataclass(frozen=True)
class SetViewingTags(FilmCommand):
    """Replace the tags of the viewing on `watched_on`, if there is one, without side effects."""

    watched_on: date
    tags: Sequence[str]

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        viewings = _ViewingEditor(library, policy, self.film_id)
        is_applied = viewings.set_tags(self.watched_on, self.tags)
        viewings.write_rows()
        return is_applied


@dataclass(frozen=True)
class RemoveViewing(FilmCommand):
    """Remove the date `watched_on` from the diary, without changing whether the film is seen.

    An online command passes the film's current state as `was_seen`. An offline command omits it,
    because the state on arrival depends on the arrival order. The flag that the date set remains.
    """

    watched_on: date
    was_seen: bool | None = None

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        viewings = _ViewingEditor(library, policy, self.film_id)
        if self.was_seen is not None:
            viewings.set_flag("seen", self.was_seen)
        is_applied = viewings.set_date(self.watched_on, False)
        # Recorded, so that older tags cannot reach a viewing that is later added on this date.
        viewings.set_tags(self.watched_on, [])
        viewings.write_rows()
        return is_applied


@dataclass(frozen=True)
class SetReview(FilmCommand):
    """Set the `text`, `audience` and `has_spoilers` in `review`, or delete it if that is None."""

    review: dict[str, Any] | None

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        return _write_row(library, policy, self.film_id, "reviews", self.review)


@dataclass(frozen=True)
class RestoreRows(FilmCommand):
    """Replace the film's rows on `shelf` with existing `rows`, without side effects.

    Undo and film merges use it: the rules were applied when those rows were first written.
    """

    shelf: str
    rows: list[ShelfRow]

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        field = LibraryField(self.film_id, self.shelf)
        if not policy.record_write_if_allowed(library, field, bool(self.rows)):
            return False
        library.set_rows(self.shelf, self.film_id, self.rows)
        return True


def clear_conflicting_shelf(
    library: LibraryTransaction, policy: ConflictPolicy, film_id: int, shelf: str
) -> None:
    """Apply the side effect of adding the film to `shelf`, even if it was already there."""
    conflicting_shelf = CONFLICTING_SHELVES.get(shelf)
    if conflicting_shelf and policy.can_clear(library, film_id, conflicting_shelf):
        _write_row(library, policy, film_id, conflicting_shelf, None)


def needs_undated_viewing(library: LibraryTransaction, film_id: int, watched_on: date) -> bool:
    """Return whether a rewatch on `watched_on` needs `seen_before`: no earlier date implies it."""
    return not any(day and day < watched_on for day in library.get_viewing_dates(film_id))


def was_marked_seen_before(library: LibraryTransaction, film_id: int, time: datetime) -> bool:
    """Return whether the film's only viewing is undated and was recorded before `time`."""
    if library.get_viewing_dates(film_id) != {None}:
        return False
    # Marking a film again advances its last write, and a sync delays its `updated_at`.
    updated_at = parse_row_time(library.get_rows("seen", film_id)[0]["updated_at"])
    marked_times = (updated_at, library.get_entry_time("seen", film_id))
    return any(marked_at and marked_at < time for marked_at in marked_times)


def _write_row(
    library: LibraryTransaction,
    policy: ConflictPolicy,
    film_id: int,
    shelf: str,
    columns: ShelfRow | None,
) -> bool:
    """Set the film's only row on `shelf` to `columns`, or delete it if that is None."""
    field = LibraryField(film_id, shelf)
    if not policy.record_write_if_allowed(library, field, columns is not None):
        return False
    if columns is None:
        library.set_rows(shelf, film_id, [])
    elif not _has_columns(library.get_row(shelf, film_id), columns):
        library.set_rows(shelf, film_id, [{**columns, "updated_at": policy.get_row_time()}])
    return True


def _has_columns(row: ShelfRow | None, columns: ShelfRow) -> bool:
    if row is None:
        return False
    if "rated_at" in row:
        row = row | {"rated_at": parse_row_time(row["rated_at"])}
    return columns.items() <= row.items()


class _ViewingEditor:
    """A film's viewings as independent fields: each date, each date's tags, and two flags.

    The undated row represents the flag "seen" if the film has no dated viewing, and the flag
    `SEEN_BEFORE_KEY` if it has one.
    """

    def __init__(self, library: LibraryTransaction, policy: ConflictPolicy, film_id: int) -> None:
        self._library = library
        self._policy = policy
        self._film_id = film_id
        self._original_rows = library.get_rows("seen", film_id)
        self._dated_rows = {row["watched_on"]: row for row in self._original_rows}
        self._undated_row = self._dated_rows.pop(None, None)

        # Imports, merges and undo change rows without recording flags, so the rows take precedence.
        has_undated_row = self._undated_row is not None
        if self._dated_rows or not has_undated_row:
            policy.correct_value(library, LibraryField(film_id, SEEN_BEFORE_KEY), has_undated_row)
        if not self._dated_rows:
            policy.correct_value(library, LibraryField(film_id, "seen"), has_undated_row)
        for iso_date in self._dated_rows:
            date_field = LibraryField(film_id, build_diary_key(date.fromisoformat(iso_date)))
            if not library.last_writes.get_state(date_field).is_present:
                # Only once for each date, so that a later command can clear the flag.
                policy.correct_value(library, date_field, True)
                policy.correct_value(library, LibraryField(film_id, "seen"), True)

    def set_flag(self, key: str, is_present: bool) -> bool:
        field = LibraryField(self._film_id, key)
        return self._policy.record_write_if_allowed(self._library, field, is_present)

    def set_date(self, watched_on: date, is_present: bool) -> bool:
        if not self.set_flag(build_diary_key(watched_on), is_present):
            return False
        iso_date = watched_on.isoformat()
        if is_present:
            self._dated_rows.setdefault(iso_date, self._build_row(iso_date))
        else:
            self._dated_rows.pop(iso_date, None)
        return True

    def set_tags(self, watched_on: date, tags: Sequence[str]) -> bool:
        tags = normalize_tags(tags)
        validate_tags(tags)
        if not self.set_flag(build_tags_key(watched_on), bool(tags)):
            return False
        if row := self._dated_rows.get(watched_on.isoformat()):
            self._dated_rows[row["watched_on"]] = row | {"tags": tags}
        return row is not None

    def write_rows(self) -> None:
        rows = list(self._dated_rows.values())
        flag = LibraryField(self._film_id, SEEN_BEFORE_KEY if rows else "seen")
        if self._library.last_writes.get_state(flag).is_present:
            rows.append(self._undated_row or self._build_row(None))
        # Compared by date, because a different row order must not be logged as a change.
        if _get_tags_by_date(rows) != _get_tags_by_date(self._original_rows):
            self._library.set_rows("seen", self._film_id, rows)

    def _build_row(self, iso_date: str | None) -> ShelfRow:
        return {"watched_on": iso_date, "tags": [], "updated_at": self._policy.get_row_time()}


def _get_tags_by_date(viewing_rows: list[ShelfRow]) -> dict[str | None, list[str]]:
    return {row["watched_on"]: row["tags"] for row in viewing_rows}
