"""Simkl's zipped backup: a JSON object with arrays of movies, shows and anime."""

from typing import Any

from catalog.importing.history.parsing.history_table import HistoryTable
from catalog.importing.history.parsing.json_records import (
    JsonObject,
    coerce_list,
    coerce_object,
    coerce_object_list,
    format_cell,
)
from catalog.importing.history.parsing.row_reader import RowReader
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables.rows import TableRow
from catalog.importing.tables.table import Table
from catalog.importing.uploads import ImportFile
from catalog.models import HistoryEntry

SOURCE_NAME = "Simkl"
_KINDS_BY_SECTION = {"movies": "movie", "shows": "show", "anime": "anime"}


def matches_format(document: Any) -> bool:
    return any(
        "simkl" in coerce_object(_get_media(item).get("ids")) for _, item in _list_items(document)
    )


def count_entries(document: Any) -> int:
    return sum(len(coerce_list(document.get(section))) for section in _KINDS_BY_SECTION)


def read_entries(file: ImportFile, document: Any, questions: ImportQuestions) -> list[HistoryEntry]:
    """Read `document`, the content of `file`, as a table with a row for each item."""
    items = [_flatten_item(kind, item) for kind, item in _list_items(document)]
    fields = list(items[0])
    body = [
        TableRow(position, [format_cell(value) for value in item.values()])
        for position, item in enumerate(items, 1)
    ]
    raw_table = Table(file.name, [], TableRow(0, fields), body)
    column_indexes = {field: index for index, field in enumerate(fields)}
    table = HistoryTable(raw_table, column_indexes, questions, set())
    return RowReader(table, scale=10).read_entries()


def _list_items(document: Any) -> list[tuple[str, JsonObject]]:
    return [
        (kind, item)
        for section, kind in _KINDS_BY_SECTION.items()
        for item in coerce_object_list(coerce_object(document).get(section))
    ]


def _get_media(item: JsonObject) -> JsonObject:
    return coerce_object(item.get("movie") or item.get("show"))


def _flatten_item(kind: str, item: JsonObject) -> JsonObject:
    media = _get_media(item)
    external_ids = coerce_object(media.get("ids"))
    return {
        "kind": "movie" if item.get("anime_type") == "movie" else kind,
        "title": media.get("title"),
        "year": media.get("year"),
        "imdb_id": external_ids.get("imdb"),
        "tmdb_id": external_ids.get("tmdb"),
        "status": item.get("status"),
        "rating": item.get("user_rating"),
        "rated_at": item.get("user_rated_at"),
        "watched_on": item.get("last_watched_at"),
        "added_at": item.get("added_to_watchlist_at"),
    }
