"""Yamtrack's export: one table of films, series, books and games, each with its source's id."""

from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.history_table import HistoryTable
from catalog.importing.history.parsing.row_reader import RowReader
from catalog.importing.tables import cells
from catalog.importing.tables.table import Record
from catalog.models import HistoryEntry
from catalog.models.imports import RowOutcome

SOURCE_NAME = "Yamtrack"


def matches_format(table: HistoryTable) -> bool:
    return table.has_fields("media_id", "kind", "status", "season")


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    row_reader = RowReader(table, scale=10)

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        if record["kind"].lower() != "movie":
            entry.set_outcome(RowOutcome.SKIPPED, cells.format_non_film_reason(record["kind"]))
            return
        if record["source"].lower() in {"tmdb", ""}:  # early versions have no source column
            entry.tmdb_id = cells.parse_tmdb_id(record["media_id"])
        row_reader.fill_entry(entry, record)

    return entries.build_entries(table.records, fill_entry)
