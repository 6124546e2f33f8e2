"""IMDb's exports of ratings and lists, with any generation of header and in any language."""

import re
from pathlib import PurePosixPath

from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.history_table import SHELF_CHOICES, HistoryTable
from catalog.importing.tables.table import Record
from catalog.models import HistoryEntry

SOURCE_NAME = "IMDb"
_DESTINATION_CHOICES = {"list": "A list of mine", **SHELF_CHOICES}
_UUID = re.compile(r"[0-9a-f-]{32,36}\b")


def matches_format(table: HistoryTable) -> bool:
    return table.has_fields("const")


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    # The watchlist has the same header as any other list. Until 2017, so had the ratings.
    return read_ratings_or_list(table, table.has_fields("position"), SOURCE_NAME)


def read_ratings_or_list(
    table: HistoryTable, has_list_layout: bool, source_name: str
) -> list[HistoryEntry]:
    """Read ratings out of 10. With `has_list_layout`, the films also go to a list or a shelf."""
    is_list = has_list_layout and "ratings" not in table.path.name
    destination = _determine_destination(table) if is_list else ""

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        entries.set_rating(entry, record["rating"], scale=10)
        entry.logged_at = table.parse_optional_datetime(entry, record["date"])
        entry.rated_at = table.parse_optional_datetime(entry, record["rated_at"]) or entry.logged_at
        if destination == "list":
            entries.set_list(entry, _get_list_name(table, source_name))
        elif destination:
            entry.shelf = destination
        elif not entry.stars:
            entry.shelf = "seen"

    return entries.build_entries(table.records, fill_entry)


def _determine_destination(table: HistoryTable) -> str:
    """Return "list" or a shelf."""
    default = "watchlist" if table.has_watchlist_name else "list"
    text = f"What are the films in {table.name}?"
    return table.questions.get_answer("shelf", text, _DESTINATION_CHOICES, default)


def _get_list_name(table: HistoryTable, source_name: str) -> str:
    return f"From {source_name}" if _UUID.match(table.path.stem) else PurePosixPath(table.name).stem
