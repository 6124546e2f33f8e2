"""The ticks and status words of trackers and spreadsheets, and the shelf that each means."""

from catalog.importing.history.parsing.history_table import TRUE_VALUES, WATCHLIST_PATTERN
from catalog.importing.tables import cells
from catalog.importing.tables.rows import normalize_heading
from catalog.importing.tables.table import Table

_FALSE_VALUES = {"no", "n", "false", "0", "✗", "❌", "☐", "nein", "non", "falsch", "faux", "falso"}
_STATUSES_BY_SHELF = {
    "seen": (
        *("watched", "rewatched", "rewatching", "repeating", "seen", "viewed", "played", "done"),
        *("completed", "complete", "finished", "gesehen", "vu", "visto", "vista", "看过"),
    ),
    "watchlist": (
        *("plan to watch", "planning to watch", "planned", "planning", "plan", "ptw", "want"),
        *("want to watch", "want to see", "to watch", "to see", "watch later", "watchlist"),
        *("wishlist", "todo", "backlog", "queued", "pending", "not started", "unwatched"),
        *("unseen", "geplant", "à voir", "por ver", "pendiente", "da vedere", "想看"),
        # A film that was started is still to be watched.
        *("watching", "currently watching", "current", "in progress", "started", "unfinished"),
        *("on hold", "hold", "paused", "en cours", "viendo", "在看"),
    ),
    "dismissed": (
        *("dropped", "abandoned", "gave up", "did not finish", "dnf", "not interested"),
        *("not interesting", "abgebrochen", "abandonné", "abandonado", "abbandonato"),
    ),
}
_SHELVES_BY_STATUS = {
    normalize_heading(status): shelf
    for shelf, statuses in _STATUSES_BY_SHELF.items()
    for status in statuses
}
_SAMPLE_ROW_COUNT = 100


def parse_status_shelf(cell: str) -> str:
    """Return the shelf that a tick or status in `cell` means, or "" if it is neither."""
    text = cell.lower()
    if text in TRUE_VALUES:
        return "seen"
    if text in _FALSE_VALUES:
        return "watchlist"
    if shelf := _SHELVES_BY_STATUS.get(normalize_heading(cell)):
        return shelf
    return "watchlist" if WATCHLIST_PATTERN.search(text) else ""


def is_status_column(table: Table, index: int) -> bool:
    """Return whether most non-blank cells at the top of column `index` are status words."""
    column = (row.cells[index] for row in table.body[:_SAMPLE_ROW_COUNT] if index < len(row.cells))
    values = [cell for cell in column if not cells.is_blank(cell)]
    status_count = sum(normalize_heading(value) in _SHELVES_BY_STATUS for value in values)
    return 2 * status_count > len(values)
