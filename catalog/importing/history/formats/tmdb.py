"""TMDB's exports. Ratings, the watchlist, favourites and lists all have the same header."""

from catalog.importing.history.formats import imdb
from catalog.importing.history.parsing.history_table import HistoryTable
from catalog.importing.tables import cells
from catalog.models import HistoryEntry

SOURCE_NAME = "TMDB"


def matches_format(table: HistoryTable) -> bool:
    has_own_rating = table.has_heading("rating", ["your rating"])
    return has_own_rating and table.has_fields("tmdb_id", "kind", "rated_at")


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    is_fully_rated = not any(cells.is_blank(record["rating"]) for record in table.records)
    is_list = not is_fully_rated or "favo" in table.path.name
    return imdb.read_ratings_or_list(table, is_list, SOURCE_NAME)
