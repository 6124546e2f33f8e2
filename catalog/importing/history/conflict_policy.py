"""Selects the commands for a member's imported entries, and applies them in memory.

An import only adds. What the member entered on this site wins, and a fact that was imported once
is never imported again, because the member may have removed it since.
"""

from collections.abc import Collection
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts.time_zones import DATE_ONLY_TIME
from catalog.importing.history.film_resolution import UNUSABLE_OUTCOMES
from catalog.importing.history.recorded_plays import RecordedPlays
from catalog.library.commands.base import FilmCommand
from catalog.library.commands.shelves import (
    CONFLICTING_SHELVES,
    AddViewing,
    SetRating,
    SetReview,
    SetShelf,
    SetViewingTags,
    needs_undated_viewing,
    was_marked_seen_before,
)
from catalog.library.last_writes import WriteTimestamp
from catalog.library.policies import HistoricalPolicy, get_end_of_day
from catalog.library.store import LibraryTransaction, parse_row_time
from catalog.library.validators import combine_tags
from catalog.models import HistoryEntry, ListEntry, Review
from catalog.models.imports import EntryEffect

_FACT_COLUMNS = (
    "film_id",
    "key",
    "stars",
    "rated_at",
    "shelf",
    "watched_on",
    "tags",
    "review",
    "list_name",
)
_SINGLE_VALUE_SHELVES = {"ratings", "reviews"}
# An entry with several facts gets the first of these that any of them has.
_EFFECT_PRIORITY: list[str] = [EntryEffect.ADDS, EntryEffect.OVERRULED, EntryEffect.NOTHING]
_CONFLICT_REASONS = {
    "watchlist": "it stays on your watchlist",
    "dismissed": "your “Not interested” here stays",
}
_MIN_TIME = datetime.min.replace(tzinfo=UTC)


class Fact(NamedTuple):
    """One statement of an entry: a rating, viewing, tag, shelf, review or list membership."""

    film: int | str  # the film's id, or the entry's match key if it has no film yet
    shelf: str  # or "lists" or "tags"
    value: float | date | str | tuple[date, str] | None  # the tuple is a viewing's date and tag


class HistoryMerger:
    """Merges one batch of entries into `library`.

    `is_webhook` means that the entries are a media server's events, each of which is a new viewing.
    `removed_facts` are not written, because the member has removed them since they were imported.
    """

    def __init__(
        self,
        library: LibraryTransaction,
        *,
        is_webhook: bool = False,
        removed_facts: Collection[Fact] = (),
    ) -> None:
        self.new_list_entries: list[HistoryEntry] = []  # for the caller to write
        self._library = library
        self._is_webhook = is_webhook
        self._removed_facts = removed_facts
        self._now = timezone.now()
        self._zone = library.rater.zone
        self._processed_facts: set[Fact] = set()
        self._watchlisted_film_ids: set[int | None] = set()
        self._undated_film_ids: set[int | None] = set()
        self._list_memberships: set[tuple[int, str]] = set()
        self._imported_facts: dict[Fact, datetime] = {}  # each with its latest `rated_at`
        self._last_imported_stars: dict[int | str, float] = {}

    def merge_entries(self, entries: list[HistoryEntry]) -> None:
        """Apply `entries` to the library, and set the `effect` of each."""
        entries = [entry for entry in entries if entry.outcome not in UNUSABLE_OUTCOMES]
        self._load_earlier_imports(entries)
        self._load_list_memberships(entries)
        self._watchlisted_film_ids = {
            entry.film_id for entry in entries if entry.shelf == "watchlist"
        }
        self._undated_film_ids = {
            entry.film_id
            for entry in entries
            if entry.shelf == "seen" and entry.seen_before and not entry.watched_on
        }
        for entry in entries:
            entry.effect = EntryEffect.NOTHING
        entry_facts = [(entry, fact) for entry in entries for fact in extract_facts(entry)]
        recorded_plays = RecordedPlays(self._library, entries)
        entry_facts = [
            (entry, fact)
            for entry, fact in entry_facts
            if not (fact.shelf == "seen" and recorded_plays.is_recorded(entry))
        ]
        entry_facts.sort(key=lambda pair: _get_precedence(*pair), reverse=True)
        for entry, fact in entry_facts:
            effect = self._merge_fact(entry, fact)
            entry.effect = min(entry.effect, effect, key=_EFFECT_PRIORITY.index)

    def _load_list_memberships(self, entries: list[HistoryEntry]) -> None:
        film_ids = {entry.film_id for entry in entries if entry.film_id and entry.list_name}
        list_entries = ListEntry.objects.filter(list__owner=self._library.rater, film__in=film_ids)
        self._list_memberships = set(list_entries.values_list("film", "list__name"))

    def _load_earlier_imports(self, entries: list[HistoryEntry]) -> None:
        """Load the facts that other applied entries state about the films of `entries`."""
        film_ids = {entry.film_id for entry in entries if entry.film_id}
        keys = {entry.key for entry in entries if not entry.film_id}
        earlier_entries = (
            HistoryEntry.objects.filter_applied()
            .filter(Q(film__in=film_ids) | Q(film=None, key__in=keys))
            .filter(run__rater=self._library.rater)
            .order_by(Coalesce("rated_at", "run__created_at"), "id")
        )
        own_ids = {entry.pk for entry in entries}
        rows: Any = earlier_entries.values_list("id", *_FACT_COLUMNS, named=True)
        for row in rows:
            if row.id in own_ids:
                continue
            for fact in extract_facts(row):
                latest_time = self._imported_facts.get(fact, _MIN_TIME)
                self._imported_facts[fact] = max(row.rated_at or _MIN_TIME, latest_time)
            if row.stars:
                self._last_imported_stars[row.film_id or row.key] = row.stars

    def _merge_fact(self, entry: HistoryEntry, fact: Fact) -> EntryEffect:
        # Only the first rating and the first review of a film count, whatever their values.
        identity = fact._replace(value=None) if fact.shelf in _SINGLE_VALUE_SHELVES else fact
        if identity in self._processed_facts:
            return EntryEffect.NOTHING
        self._processed_facts.add(identity)
        if fact in self._removed_facts:
            return EntryEffect.ADDS  # so that later imports still treat it as imported

        film_id = entry.film_id
        if film_id and fact.shelf == "ratings":
            return self._merge_rating(entry, film_id, fact)
        if self._was_imported(entry, fact):
            return EntryEffect.NOTHING
        if not film_id:
            return EntryEffect.ADDS  # pending until the catalogue has the film
        if isinstance(fact.value, tuple):
            return self._merge_tag(entry, film_id, *fact.value)
        match fact.shelf:
            case "seen":
                return self._merge_viewing(entry, film_id)
            case "reviews":
                return self._merge_review(entry, film_id)
            case "lists":
                return self._merge_list_entry(entry, film_id)
            case _:
                return self._merge_shelf_entry(entry, film_id)

    def _was_imported(self, entry: HistoryEntry, fact: Fact) -> bool:
        """Return whether `fact` is a repeat. A later rating that returns to old stars is not."""
        if fact not in self._imported_facts:
            return False
        if fact.shelf != "ratings" or self._last_imported_stars[fact.film] == entry.stars:
            return True
        return entry.rated_at is None or entry.rated_at <= self._imported_facts[fact]

    def _merge_rating(self, entry: HistoryEntry, film_id: int, fact: Fact) -> EntryEffect:
        existing = self._library.get_row("ratings", film_id)
        is_repeat = self._was_imported(entry, fact)
        if existing is None:
            if is_repeat:
                return EntryEffect.NOTHING
        elif existing["stars"] == entry.stars:
            return EntryEffect.NOTHING
        else:
            # Only a rating from an earlier import may be replaced, and not by an older one.
            is_from_import = Fact(film_id, "ratings", existing["stars"]) in self._imported_facts
            existing_time = parse_row_time(existing["rated_at"])
            is_older = existing_time and entry.rated_at and entry.rated_at < existing_time
            if is_repeat or is_older or not is_from_import:
                entry.reason = f"your rating here, {existing['stars']:g}, stays"
                return EntryEffect.OVERRULED
        command = SetRating(film_id, entry.stars, entry.rated_at, is_revision=existing is not None)
        return self._apply_watch_command(entry, command)

    def _merge_viewing(self, entry: HistoryEntry, film_id: int) -> EntryEffect:
        known_dates = self._library.get_viewing_dates(film_id)
        if entry.watched_on in known_dates:
            return EntryEffect.NOTHING
        seen_before = entry.seen_before
        if entry.watched_on is None:
            if known_dates and not seen_before:
                return EntryEffect.NOTHING
        elif self._is_webhook:
            event_time = entry.logged_at or get_end_of_day(entry.watched_on, self._zone)
            seen_before = was_marked_seen_before(self._library, film_id, event_time)
        elif seen_before and film_id in self._undated_film_ids:
            # The file's own entry adds the undated viewing, with its own `logged_at`.
            seen_before = None in known_dates
        elif seen_before:
            seen_before = needs_undated_viewing(self._library, film_id, entry.watched_on)
        return self._apply_watch_command(entry, AddViewing(film_id, entry.watched_on, seen_before))

    def _merge_tag(
        self, entry: HistoryEntry, film_id: int, watched_on: date, tag: str
    ) -> EntryEffect:
        for row in self._library.get_rows("seen", film_id):
            tags = combine_tags(row["tags"], [tag])
            if row["watched_on"] == watched_on.isoformat() and tags != row["tags"]:
                policy = self._build_policy(entry, None)
                SetViewingTags(film_id, watched_on, tags).apply_to(self._library, policy)
                return EntryEffect.ADDS
        return EntryEffect.NOTHING

    def _merge_review(self, entry: HistoryEntry, film_id: int) -> EntryEffect:
        if existing := self._library.get_row("reviews", film_id):
            if existing["text"] == entry.review:
                return EntryEffect.NOTHING
            entry.reason = "your review here stays"
            return EntryEffect.OVERRULED
        review = {
            "text": entry.review,
            "has_spoilers": entry.has_spoilers,
            "audience": Review.Audience.NOBODY.value,
        }
        SetReview(film_id, review).apply_to(self._library, self._build_policy(entry, None))
        return EntryEffect.ADDS

    def _merge_shelf_entry(self, entry: HistoryEntry, film_id: int) -> EntryEffect:
        if self._library.get_rows(entry.shelf, film_id):
            return EntryEffect.NOTHING
        policy = self._build_policy(entry, self._get_event_time(entry))
        conflicting_shelf = CONFLICTING_SHELVES.get(entry.shelf)
        if (
            conflicting_shelf
            and self._library.get_rows(conflicting_shelf, film_id)
            and not policy.can_clear(self._library, film_id, conflicting_shelf)
        ):
            entry.reason = _CONFLICT_REASONS[conflicting_shelf]
            return EntryEffect.OVERRULED
        SetShelf(film_id, entry.shelf, is_present=True).apply_to(self._library, policy)
        return EntryEffect.ADDS

    def _merge_list_entry(self, entry: HistoryEntry, film_id: int) -> EntryEffect:
        if (film_id, entry.list_name) in self._list_memberships:
            return EntryEffect.NOTHING
        self.new_list_entries.append(entry)
        return EntryEffect.ADDS

    def _apply_watch_command(self, entry: HistoryEntry, command: FilmCommand) -> EntryEffect:
        """Apply a rating or viewing. A film that the same file has on its watchlist stays there."""
        is_watchlisted = command.film_id in self._watchlisted_film_ids
        occurred_at = None if is_watchlisted else self._get_event_time(entry)
        command.apply_to(self._library, self._build_policy(entry, occurred_at))
        return EntryEffect.ADDS

    def _build_policy(self, entry: HistoryEntry, occurred_at: datetime | None) -> HistoricalPolicy:
        row_time = entry.logged_at or entry.rated_at or self._now
        return HistoricalPolicy(WriteTimestamp(row_time), occurred_at)

    def _get_event_time(self, entry: HistoryEntry) -> datetime | None:
        """Return the latest time at which `entry` can have happened, or None if it is undated."""
        exact_time = entry.rated_at or entry.logged_at
        if self._is_webhook and exact_time:
            return exact_time
        if entry.watched_on:
            return get_end_of_day(entry.watched_on, self._zone)
        if exact_time and exact_time.timetz() == DATE_ONLY_TIME:
            return get_end_of_day(exact_time.date(), self._zone)
        return exact_time


def extract_facts(entry: HistoryEntry) -> list[Fact]:
    film = entry.film_id or entry.key
    facts = []
    if entry.stars:
        facts.append(Fact(film, "ratings", entry.stars))
    if entry.shelf:
        facts.append(Fact(film, entry.shelf, entry.watched_on))
    if entry.watched_on:
        facts += [Fact(film, "tags", (entry.watched_on, tag)) for tag in entry.tags]
    if entry.review:
        facts.append(Fact(film, "reviews", entry.review))
    if entry.list_name:
        facts.append(Fact(film, "lists", entry.list_name))
    return facts


def _get_precedence(entry: HistoryEntry, fact: Fact) -> tuple[datetime, int]:
    """Return a descending sort key: latest rating or review first, and earliest viewing first.

    List entries and tags tie, so they follow the viewings and keep the order of the file.
    """
    if fact.shelf in _SINGLE_VALUE_SHELVES:
        return entry.rated_at or entry.logged_at or _MIN_TIME, entry.line
    if isinstance(fact.value, date):
        return _MIN_TIME, (date.max - fact.value).days
    return _MIN_TIME, 0
