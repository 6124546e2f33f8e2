"""Simkl's CSV backup. Its dates are month first and in UTC."""

from dataclasses import replace

from catalog.importing.history.parsing.history_table import HistoryTable
from catalog.importing.history.parsing.row_reader import RowReader
from catalog.models import HistoryEntry

SOURCE_NAME = "Simkl"


def matches_format(table: HistoryTable) -> bool:
    return table.has_fields("simkl_id", "on_watchlist")


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    # The column headed "Watchlist" holds every status, including "completed".
    table = replace(table.rename_field("on_watchlist", "status"), default_date_order="mdy")
    return RowReader(table, scale=10, is_utc=True).read_entries()
