"""Movary's exports: history, ratings, watchlist and reviews, which share four first columns."""

from catalog.importing.history.parsing.history_table import HistoryTable
from catalog.importing.history.parsing.row_reader import RowReader
from catalog.importing.tables.rows import normalize_heading
from catalog.models import HistoryEntry

SOURCE_NAME = "Movary"
_FILM_HEADINGS = ("title", "year", "tmdbid", "imdbid")
_HEADINGS_BY_FILE = {
    "history": ("watchedat", "comment", "location"),
    "ratings": ("userrating",),
    "watchlist": ("addedat",),
    "reviews": ("review", "containsspoilers", "createdat", "updatedat"),
}


def matches_format(table: HistoryTable) -> bool:
    return bool(_detect_file_type(table))


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    default_shelf = "watchlist" if _detect_file_type(table) == "watchlist" else "seen"
    return RowReader(table, scale=10, default_shelf=default_shelf).read_entries()


def _detect_file_type(table: HistoryTable) -> str:
    """Return a key of `_HEADINGS_BY_FILE`, or "". Older versions lack the last columns."""
    header = {normalize_heading(cell) for cell in table.raw_table.header.cells if cell.strip()}
    for file_type, headings in _HEADINGS_BY_FILE.items():
        if {*_FILM_HEADINGS, headings[0]} <= header <= {*_FILM_HEADINGS, *headings}:
            return file_type
    return ""
