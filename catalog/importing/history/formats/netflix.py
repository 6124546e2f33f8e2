"""Netflix's exports: a profile's titles and dates, and an account's sessions, ratings and list."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, partial

from catalog.importing.history.parsing import entries, episode_titles
from catalog.importing.history.parsing.dates import set_viewing_time
from catalog.importing.history.parsing.history_table import HistoryTable
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells
from catalog.importing.tables.table import HeadingsByField, Record
from catalog.models import HistoryEntry
from catalog.models.imports import RowOutcome

SOURCE_NAME = "Netflix"
LIKES_LIST_NAME = "Liked on Netflix"
MIN_VIEWING_SECONDS = 40 * 60  # summed over a viewing's sessions
MAX_SESSION_GAP = timedelta(days=3)  # between sessions of one viewing
_ACCOUNT_HEADINGS: HeadingsByField = {
    "profile": ("profile name",),
    "title": ("title", "title name"),
    "date": ("start time", "event utc ts", "utc title add date"),
    "duration": ("duration",),
    "supplement": ("supplemental video type",),
    "stars": ("star value",),
    "thumb": ("thumbs value",),
    "added_on": ("utc title add date",),
}
_THUMB_DOWN = 1
_THUMBS_UP = (2, 3)  # one thumb, and two
_MIN_TIME = datetime.min.replace(tzinfo=UTC)


def matches_format(table: HistoryTable) -> bool:
    account_table = _map_account_columns(table)
    if account_table.has_fields("profile", "title"):
        return account_table.has_any_field("duration", "stars", "thumb", "added_on")
    column_count = sum(bool(heading.strip()) for heading in table.raw_table.header.cells)
    return table.has_fields("title", "date") and column_count == 2


class AccountReader:
    """Reads the Netflix tables of one upload, which share their profiles and their series."""

    def __init__(self, questions: ImportQuestions) -> None:
        self._questions = questions
        self._account_tables: list[HistoryTable] = []

    def add_table(self, table: HistoryTable) -> Callable[[], list[HistoryEntry]]:
        """Return a function that reads `table`. Call it only after every table was added."""
        account_table = _map_account_columns(table)
        if not account_table.has_fields("profile"):
            return partial(_read_viewing_history, table)
        self._account_tables.append(account_table)
        if account_table.has_fields("duration"):
            return partial(self._read_sessions, account_table)
        if account_table.has_fields("added_on"):
            return partial(self._read_list, account_table)
        return partial(self._read_ratings, account_table)

    @cached_property
    def _profile(self) -> str:
        names = (record["profile"] for table in self._account_tables for record in table.records)
        choices = {name: name for name in names if name}
        default = next(iter(choices), "") if len(choices) < 2 else None
        text = "Which Netflix profile is yours?"
        return self._questions.get_answer("profile", text, choices, default).casefold()

    @cached_property
    def _series_names(self) -> set[str]:
        """The titles that the profile played only as a series. A film may have the same title."""
        return episode_titles.find_series_names(
            record["title"]
            for table in self._account_tables
            if table.has_fields("duration")
            for record in table.records
            if record["profile"].casefold() == self._profile
            and cells.is_blank(record["supplement"])
        )

    def _build_entries(
        self, table: HistoryTable, fill_entry: Callable[[HistoryEntry, Record], None]
    ) -> list[HistoryEntry]:
        """Return an entry for each record of `table`. Only those of the profile get any data."""
        profile = self._profile

        def fill_own_entry(entry: HistoryEntry, record: Record) -> None:
            if record["profile"].casefold() == profile:
                fill_entry(entry, record)
            else:
                entry.set_outcome(RowOutcome.SKIPPED, "it is another profile's")

        return entries.build_entries(table.records, fill_own_entry)

    def _read_sessions(self, table: HistoryTable) -> list[HistoryEntry]:
        """Return an entry for each session. All but the last of each viewing are skipped."""
        seconds_by_line: dict[int, int] = {}
        date_parser = table.date_parser

        def fill_entry(entry: HistoryEntry, record: Record) -> None:
            if cells.is_blank(record["supplement"]):
                _set_viewing(entry, date_parser.parse_datetime(record["date"]), is_utc=True)
                seconds_by_line[entry.line] = cells.parse_duration_seconds(record["duration"])
            else:
                entry.set_outcome(RowOutcome.SKIPPED, "it is a trailer or a preview")

        sessions = self._build_entries(table, fill_entry)
        own_sessions = [session for session in sessions if not session.outcome]
        max_seconds_by_title: dict[str, int] = defaultdict(int)
        for session in own_sessions:
            seconds = max(seconds_by_line[session.line], max_seconds_by_title[session.title])
            max_seconds_by_title[session.title] = seconds
        episode_titles.mark_episodes(own_sessions, max_seconds_by_title)

        for viewing in _group_into_viewings(own_sessions):
            *earlier_sessions, last_session = viewing
            for session in earlier_sessions:
                reason = f"it is a part of the viewing on line {last_session.line}"
                session.set_outcome(RowOutcome.SKIPPED, reason)
            played_seconds = sum(seconds_by_line[session.line] for session in viewing)
            if played_seconds < MIN_VIEWING_SECONDS:
                reason = f"only {played_seconds // 60} minutes were played"
                last_session.set_outcome(RowOutcome.SKIPPED, reason)
        return sessions

    def _read_list(self, table: HistoryTable) -> list[HistoryEntry]:
        date_parser = table.date_parser

        def fill_entry(entry: HistoryEntry, record: Record) -> None:
            entry.logged_at = date_parser.parse_datetime(record["date"])
            entry.shelf = "watchlist"
            self._skip_if_series(entry)

        return self._build_entries(table, fill_entry)

    def _read_ratings(self, table: HistoryTable) -> list[HistoryEntry]:
        """Read a log of ratings, in which a title's latest thumb replaces its earlier ones."""
        thumbs_by_title: dict[str, list[HistoryEntry]] = defaultdict(list)
        date_parser = table.date_parser

        def fill_entry(entry: HistoryEntry, record: Record) -> None:
            entry.logged_at = date_parser.parse_datetime(record["date"])
            thumb = record["thumb"]
            if cells.parse_number(record["stars"]) > 0:
                entry.stars = cells.parse_stars(record["stars"], scale=5)
                entry.rated_at = entry.logged_at
            else:
                _set_thumb(entry, cells.parse_number(thumb))
                thumbs_by_title[entry.title].append(entry)
            self._skip_if_series(entry)

        ratings = self._build_entries(table, fill_entry)
        for thumbs in thumbs_by_title.values():
            latest = max(thumbs, key=lambda entry: entry.logged_at or _MIN_TIME)
            for entry in thumbs:
                if entry is not latest:
                    reason = f"the thumb on line {latest.line} replaces it"
                    entry.set_outcome(RowOutcome.SKIPPED, reason)
        return ratings

    def _skip_if_series(self, entry: HistoryEntry) -> None:
        if entry.title in self._series_names:
            entry.set_outcome(RowOutcome.SKIPPED, "you watched a series of this name")


def _map_account_columns(table: HistoryTable) -> HistoryTable:
    return replace(table, column_indexes=table.raw_table.find_columns(_ACCOUNT_HEADINGS))


def _read_viewing_history(table: HistoryTable) -> list[HistoryEntry]:
    date_parser = table.date_parser

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        _set_viewing(entry, date_parser.parse_datetime(record["date"]))

    viewings = entries.build_entries(table.records, fill_entry)
    episode_titles.mark_episodes(viewings, {})
    return viewings


def _set_viewing(entry: HistoryEntry, time: datetime | None, *, is_utc: bool = False) -> None:
    set_viewing_time(entry, time, is_utc=is_utc)
    entry.shelf = "seen"
    if not entry.title.partition(":")[0].strip():
        entry.set_outcome(RowOutcome.SKIPPED, "Netflix left its title blank")


def _set_thumb(entry: HistoryEntry, thumb: float) -> None:
    """Record `thumb` as a like or a dislike. It says too little to be converted to stars."""
    if thumb in _THUMBS_UP:
        entry.shelf = "seen"
        entries.set_list(entry, LIKES_LIST_NAME)
    elif thumb == _THUMB_DOWN:
        entry.shelf = "dismissed"
    else:
        entry.set_outcome(RowOutcome.SKIPPED, "it has neither stars nor a thumb")


def _group_into_viewings(sessions: list[HistoryEntry]) -> list[list[HistoryEntry]]:
    """Group each title's `sessions`, oldest first, splitting at gaps over `MAX_SESSION_GAP`."""
    viewings_by_title: dict[str, list[list[HistoryEntry]]] = defaultdict(list)
    for session in sorted(sessions, key=_get_session_order):
        viewings = viewings_by_title[session.title]
        if not viewings or _get_date(session) - _get_date(viewings[-1][-1]) > MAX_SESSION_GAP:
            viewings.append([])
        viewings[-1].append(session)
    return [viewing for viewings in viewings_by_title.values() for viewing in viewings]


def _get_session_order(session: HistoryEntry) -> tuple[date, datetime, int]:
    # The file is newest first, so without a time the higher line number is the older session.
    return _get_date(session), session.watched_at or _MIN_TIME, -session.line


def _get_date(session: HistoryEntry) -> date:
    return session.watched_on or date.min
