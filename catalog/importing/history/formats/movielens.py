"""A member's ratings or wishlist from movielens.org. Neither has dates."""

from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.history_table import HistoryTable
from catalog.importing.tables.table import Record
from catalog.models import HistoryEntry

SOURCE_NAME = "MovieLens"
_HIDDEN_FILM_RATINGS = {"-1", "-1.0"}


def matches_format(table: HistoryTable) -> bool:
    return table.has_fields("movie_id", "average_rating")


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    is_wishlist = not table.has_fields("rating")

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        if is_wishlist:
            entry.shelf = "watchlist"
        elif record["rating"] in _HIDDEN_FILM_RATINGS:
            entry.shelf = "dismissed"
        else:
            entry.stars = entries.parse_optional_stars(record["rating"], scale=5)
            entry.shelf = "" if entry.stars else "seen"

    return entries.build_entries(table.records, fill_entry)
