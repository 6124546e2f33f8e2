"""What a row of a tracker's export or of a spreadsheet says about its film."""

import re
from dataclasses import dataclass

from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.dates import set_viewing_time
from catalog.importing.history.parsing.history_table import TRUE_VALUES, HistoryTable
from catalog.importing.history.parsing.statuses import parse_status_shelf
from catalog.importing.tables import cells
from catalog.importing.tables.table import Record
from catalog.models import HistoryEntry

_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class RowReader:
    """Reads the rating, review, dates and shelf of each row of `table`."""

    table: HistoryTable
    scale: int
    default_shelf: str = "seen"  # for a row without a status, viewing date or rating
    is_utc: bool = False  # whether times without a zone are in UTC

    def read_entries(self) -> list[HistoryEntry]:
        return entries.build_entries(self.table.records, self.fill_entry)

    def fill_entry(self, entry: HistoryEntry, record: Record) -> None:
        entries.set_rating(entry, record["rating"], self.scale)
        entries.set_review(entry, record["review"])
        entry.has_spoilers = record["spoiler"].lower() in TRUE_VALUES

        parse_datetime = self.table.parse_optional_datetime
        row_time = parse_datetime(entry, self._get_date_cell(record))
        entry.logged_at = parse_datetime(entry, record["added_at"])
        entry.rated_at = parse_datetime(entry, record["rated_at"]) or row_time or entry.logged_at
        entry.shelf = self._determine_shelf(entry, record, has_date=row_time is not None)
        if entry.shelf == "seen":
            set_viewing_time(entry, row_time, is_utc=self.is_utc)
            entry.seen_before = bool(row_time) and record["rewatch"].lower() in TRUE_VALUES

    def _get_date_cell(self, record: Record) -> str:
        """Return the cell with the row's date. A column like "Watched" may hold ticks or dates."""
        status = record["status"]
        if not parse_status_shelf(status) and _DIGIT.search(status):
            return status
        if self.table.has_fields("watched_on") and not parse_status_shelf(record["watched_on"]):
            return record["watched_on"]
        return "" if parse_status_shelf(record["date"]) else record["date"]

    def _determine_shelf(self, entry: HistoryEntry, record: Record, has_date: bool) -> str:
        """Return the shelf from the first that the row has: status, viewing date, tick, rating."""
        status = record["status"]
        is_on_watchlist = record["on_watchlist"].lower() in TRUE_VALUES
        if shelf := parse_status_shelf(status) or parse_status_shelf(record["watched_on"]):
            return shelf
        if _DIGIT.search(status + record["watched_on"]):  # even a partial date, like "2019"
            return "seen"
        if is_on_watchlist:
            return "watchlist"
        if entry.stars:
            return "seen" if has_date else ""
        if not self.table.has_fields("status"):
            return "seen" if has_date else self.default_shelf
        if not cells.is_blank(status):
            raise ValueError(f"{cells.quote_cell(status)} does not say whether it was watched")
        return "watchlist"  # in a column of ticks, a blank means not watched
