"""The command that moves a library's entries from a duplicate film to the film that stays."""

from dataclasses import dataclass
from datetime import datetime
from typing import override

from catalog.library.commands.base import FilmCommand
from catalog.library.commands.shelves import (
    CONFLICTING_SHELVES,
    RestoreRows,
    clear_conflicting_shelf,
)
from catalog.library.last_writes import LibraryField
from catalog.library.policies import ConflictPolicy, HistoricalPolicy, get_end_of_day
from catalog.library.store import LibraryTransaction, ShelfRow, parse_row_time
from catalog.library.validators import combine_tags
from catalog.models import Review
from catalog.models.library import MAX_REVIEW_LENGTH, SHELF_MODELS


@dataclass(frozen=True)
class MergeDuplicate(FilmCommand):
    """Move the entries of `duplicate_id` to `film_id`, as if they had always been one film.

    Each film's entries have their side effects on the other's older entries. Every viewing stays
    with its tags, and so does the text of both reviews if it fits. Otherwise the row that was
    updated last stays.
    """

    duplicate_id: int

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        self._apply_side_effects(library, policy)
        for shelf in SHELF_MODELS:
            duplicate_rows = library.get_rows(shelf, self.duplicate_id)
            if not duplicate_rows:
                continue
            rows = _combine_rows(shelf, library.get_rows(shelf, self.film_id) + duplicate_rows)
            RestoreRows(self.duplicate_id, shelf, []).apply_to(library, policy)
            RestoreRows(self.film_id, shelf, rows).apply_to(library, policy)
        return True

    def _apply_side_effects(self, library: LibraryTransaction, policy: ConflictPolicy) -> None:
        film_pairs = [(self.film_id, self.duplicate_id), (self.duplicate_id, self.film_id)]
        # Collected first, because an entry that is removed here still had its own side effect.
        side_effects = [
            (other_id, shelf, _get_action_time(library, shelf, film_id))
            for film_id, other_id in film_pairs
            for shelf in CONFLICTING_SHELVES
            if library.get_rows(shelf, film_id)
        ]
        for film_id, shelf, occurred_at in side_effects:
            action_policy = HistoricalPolicy(policy.timestamp, occurred_at)
            clear_conflicting_shelf(library, action_policy, film_id, shelf)


def _get_action_time(library: LibraryTransaction, shelf: str, film_id: int) -> datetime | None:
    """Return when the member added the film to `shelf`, or None if an import gave no date."""
    if shelf == "ratings":
        return parse_row_time(library.get_rows(shelf, film_id)[0]["rated_at"])
    if (
        shelf == "seen"
        and not library.last_writes.get_state(LibraryField(film_id, shelf)).is_present
    ):
        last_date = max(filter(None, library.get_viewing_dates(film_id)), default=None)
        return get_end_of_day(last_date, library.rater.zone) if last_date else None
    return library.get_entry_time(shelf, film_id)


def _combine_rows(shelf: str, rows: list[ShelfRow]) -> list[ShelfRow]:
    rows = sorted(rows, key=lambda row: row["updated_at"])
    if shelf == "seen":
        return _combine_viewings(rows)
    if shelf == "reviews":
        return [_combine_reviews(rows)]
    return rows[-1:]


def _combine_viewings(rows: list[ShelfRow]) -> list[ShelfRow]:
    """Return the last of `rows` for each date, with the tags of all rows of that date."""
    rows_by_date: dict[str | None, ShelfRow] = {}
    for row in rows:
        earlier_row = rows_by_date.get(row["watched_on"], row)
        tags = combine_tags(row["tags"], earlier_row["tags"])
        rows_by_date[row["watched_on"]] = row | {"tags": tags}
    return list(rows_by_date.values())


def _combine_reviews(rows: list[ShelfRow]) -> ShelfRow:
    """Join the texts of `rows`, with the narrowest audience among them, if they fit in one."""
    text = "\n\n".join(dict.fromkeys(row["text"] for row in rows))
    if len(text) > MAX_REVIEW_LENGTH:
        return rows[-1]
    audiences = [row["audience"] for row in rows]
    return rows[-1] | {
        "text": text,
        "audience": min(audiences, key=Review.Audience.values.index),
        "has_spoilers": any(row["has_spoilers"] for row in rows),
    }
