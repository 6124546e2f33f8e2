"""The writer and reader of library.json in Matinee's account export.

Members keep these files, so a `FORMAT_VERSION` only ever gains optional keys.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Any

from django.db.models import F, QuerySet

from accounts.exports import EXPORT_BATCH_SIZE
from accounts.models import Rater
from catalog.importing.errors import BadInputError
from catalog.importing.history import archived_settings
from catalog.importing.history.formats import letterboxd
from catalog.importing.history.list_order import merge_orders
from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.dates import DateParser
from catalog.importing.history.parsing.json_records import (
    JsonObject,
    build_record,
    coerce_list,
    coerce_object,
    coerce_object_list,
    format_cell,
    is_json,
    load_json,
)
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells
from catalog.importing.tables.table import Record
from catalog.importing.uploads import ImportFile
from catalog.models import HistoryEntry, ListEntry
from catalog.models.imports import EntryShelf, RowOutcome
from catalog.models.library import SHELF_MODELS

SOURCE_NAME = "Matinee"
FORMAT_VERSION = "matinee-library-1"
_FILM_FIELDS = ("title", "year", "imdb_id", "tmdb_id")
_EXTRA_FIELDS_BY_SHELF = {
    "ratings": ("stars", "rated_at"),
    "seen": ("watched_on", "tags"),
    "reviews": ("text", "audience", "has_spoilers"),
}
_PENDING_ENTRY_FIELDS = (
    *_FILM_FIELDS,
    *("original_title", "runtime", "directors", "stars", "rated_at", "shelf", "watched_on"),
    *("seen_before", "has_spoilers", "list_name", "list_description", "is_private"),
    *("tags", "watched_at"),
)
_DIAL_NAMES = ("adventure", "obscurity", "recency")
_MAX_GENRE_COUNT = 200
_MAX_SETTINGS_FILE_BYTES = 100_000


def build_library_archive(rater: Rater) -> JsonObject:
    """Return the settings of `rater`, and lazy iterators of shelves, lists and pending entries."""
    archive: JsonObject = {"format": FORMAT_VERSION}
    archive["settings"] = archived_settings.get_backend().get_values(rater)
    for shelf, model in SHELF_MODELS.items():
        rows = model.objects.filter(rater=rater).order_by("id")
        extra_fields = _EXTRA_FIELDS_BY_SHELF.get(shelf, ())
        archive[shelf] = _iter_film_rows(rows, "updated_at", *extra_fields)
    archive["lists"] = _iter_lists(rater)
    archive["waiting"] = _iter_pending_entries(rater)
    return archive


def is_library_file(file: ImportFile) -> bool:
    """Recognize library.json without parsing, so that an export's other files are not parsed."""
    return is_json(file) and FORMAT_VERSION.encode() in file.data[:100]


def is_settings_file(file: ImportFile) -> bool:
    return PurePosixPath(file.name).name in {"dials.json", "left-out-genres.json"}


def matches_format(document: Any) -> bool:
    return coerce_object(document).get("format") == FORMAT_VERSION


def count_entries(document: JsonObject) -> int:
    """Return the number of entries that `read_entries` builds from `document`."""
    shelf_count = sum(len(coerce_list(document.get(key))) for key in (*SHELF_MODELS, "waiting"))
    return shelf_count + sum(
        len(coerce_list(coerce_object(film_list).get("films"))) or 1
        for film_list in coerce_list(document.get("lists"))
    )


def read_entries(
    file: ImportFile, document: JsonObject, questions: ImportQuestions
) -> list[HistoryEntry]:
    records = [
        build_record(file.name, position, item | {"tags": _join_tags(item)})
        for position, item in enumerate(_iter_items(document), 1)
    ]
    date_parser = DateParser([], questions)

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        if record["shelf"] and record["shelf"] not in EntryShelf.values:
            raise ValueError("it is on a shelf that this site does not have")
        entry.stars = entries.parse_optional_stars(record["stars"], scale=5)
        entry.rated_at = date_parser.parse_datetime(record["rated_at"])
        entry.logged_at = date_parser.parse_datetime(record["updated_at"])
        entry.watched_on = date_parser.parse_date(record["watched_on"])
        entry.watched_at = date_parser.parse_datetime(record["watched_at"])
        letterboxd.set_tags(entry, record["tags"])
        entry.shelf = record["shelf"]
        entry.seen_before = bool(record["seen_before"])
        entry.is_private = bool(record["is_private"])
        entry.has_spoilers = bool(record["has_spoilers"])
        entries.set_review(entry, record["text"])
        entries.set_list(entry, record["list_name"], record["list_description"])
        if record["is_empty_list"]:
            entry.set_outcome(RowOutcome.SKIPPED, "it is a list without films, and is made as such")

    return entries.build_entries(records, fill_entry)


def read_settings(document: JsonObject, files: list[ImportFile]) -> JsonObject:
    """Return the well-typed settings of `document`, or else of the other `files` of its zip."""
    values = coerce_object(document.get("settings")) or _read_settings_files(files)
    settings = {name: values[name] for name in _DIAL_NAMES if type(values.get(name)) is int}
    if isinstance(values.get("learns_from_browsing"), bool):
        settings["learns_from_browsing"] = values["learns_from_browsing"]
    if genres := coerce_list(values.get("left_out_genres"))[:_MAX_GENRE_COUNT]:
        settings["left_out_genres"] = [cells.truncate_name(format_cell(name)) for name in genres]
    if zone := cells.truncate_name(format_cell(values.get("time_zone"))):
        settings["time_zone"] = zone
    return settings


def _read_settings_files(files: list[ImportFile]) -> JsonObject:
    """Return the settings in an account zip of release 0.1.0, whose library.json has none."""

    def read_rows(name: str) -> list[JsonObject]:
        for file in files:
            if PurePosixPath(file.name).name == name and len(file.data) < _MAX_SETTINGS_FILE_BYTES:
                with suppress(BadInputError):
                    return coerce_object_list(load_json(file))
        return []

    values = next(iter(read_rows("dials.json")), {})
    values["left_out_genres"] = [
        row.get("genre__name") for row in read_rows("left-out-genres.json")
    ]
    # There, only a webhook has a time zone, and UTC is its default.
    for webhook in read_rows("webhook.json"):
        if webhook.get("time_zone") != "UTC":
            values["time_zone"] = webhook.get("time_zone")
    return values


def _join_tags(item: JsonObject) -> str:
    return ",".join(map(format_cell, coerce_list(item.get("tags"))))


def _iter_pending_entries(rater: Rater) -> Iterator[JsonObject]:
    pending_entries = HistoryEntry.objects.filter_pending().filter(run__rater=rater)
    list_indexes = _get_list_indexes(rater, pending_entries)
    rows: Any = pending_entries.values(
        "id", *_PENDING_ENTRY_FIELDS, text=F("review"), updated_at=F("logged_at")
    )
    for row in rows.iterator(EXPORT_BATCH_SIZE):
        list_index = list_indexes.get(row.pop("id"))
        yield row | {"list_index": list_index}


def _get_list_indexes(rater: Rater, pending_entries: QuerySet[HistoryEntry]) -> dict[int, int]:
    """Return, by entry id, the index that each of `pending_entries` has in its complete list."""
    pending_rows = pending_entries.exclude(list_name="").order_by("list_name")
    list_indexes: dict[int, int] = {}
    for name, rows in groupby(pending_rows.values_list("list_name", "run", "id"), itemgetter(0)):
        # A listed film is represented by its id, and a pending entry by its negated id.
        run_ids_by_item = {-entry_id: run_id for _, run_id, entry_id in rows}
        listed_entries = ListEntry.objects.filter(list__owner=rater, list__name=name)
        order = list(listed_entries.values_list("film", flat=True))
        for run_id in sorted(set(run_ids_by_item.values())):
            run_entries = HistoryEntry.objects.filter(run=run_id, list_name=name)
            source = (film or -entry_id for film, entry_id in run_entries.values_list("film", "id"))
            order = merge_orders(order, source, run_ids_by_item)
        list_indexes |= {-item: index for index, item in enumerate(order) if item < 0}
    return list_indexes


def _iter_film_rows(rows: QuerySet[Any], *fields: str) -> Iterator[JsonObject]:
    """Yield each of `rows` as its film's identifying fields and its own `fields`."""
    keys = [*_FILM_FIELDS, *fields]
    film_lookups = [f"film__{field}" for field in _FILM_FIELDS]
    for row in rows.values_list(*film_lookups, *fields).iterator(EXPORT_BATCH_SIZE):
        yield dict(zip(keys, row, strict=True))


def _iter_lists(rater: Rater) -> Iterator[JsonObject]:
    rows = rater.lists.order_by("id").values("id", "name", "description", "is_shared", "updated_at")
    lists_by_id: dict[int, JsonObject] = {row["id"]: dict(row) for row in rows}
    entries = ListEntry.objects.filter(list__in=lists_by_id).order_by("list_id", "position", "id")
    films = _iter_film_rows(entries, "list")
    next_film = next(films, None)
    # A merge join, which needs two queries and holds only one list's films in memory.
    for list_id, film_list in lists_by_id.items():
        list_films = []
        while next_film and next_film["list"] == list_id:
            del next_film["list"]
            list_films.append(next_film)
            next_film = next(films, None)
        yield film_list | {"films": list_films}


def _iter_items(document: JsonObject) -> Iterator[JsonObject]:
    """Yield each item of `document` with the keys of a pending entry, which cover every kind."""
    undated_viewing_keys = {
        _get_film_key(viewing)
        for viewing in coerce_object_list(document.get("seen"))
        if not viewing.get("watched_on")
    }
    for shelf in SHELF_MODELS:
        shelf_fields = {"shelf": shelf} if shelf in EntryShelf.values else {}
        for item in coerce_object_list(document.get(shelf)):
            seen_before = _get_film_key(item) in undated_viewing_keys
            yield item | shelf_fields | {"seen_before": seen_before}

    # An import keeps the order of a list's items, so the pending ones go among the others.
    pending_by_list: dict[str, list[JsonObject]] = defaultdict(list)
    other_pending_items = []
    for item in coerce_object_list(document.get("waiting")):
        if type(item.get("list_index")) is int:
            pending_by_list[format_cell(item.get("list_name"))].append(item)
        else:
            other_pending_items.append(item)

    for film_list in coerce_object_list(document.get("lists")):
        name, description = entries.truncate_list_metadata(
            format_cell(film_list.get("name")), format_cell(film_list.get("description"))
        )
        list_fields = {"list_name": name, "list_description": description}
        films = coerce_object_list(film_list.get("films")) or [{"is_empty_list": True}]
        for film in _insert_pending_items(films, pending_by_list.pop(name, [])):
            yield film | list_fields

    for pending_items in pending_by_list.values():
        yield from _insert_pending_items([], pending_items)
    yield from other_pending_items


def _insert_pending_items(
    films: Iterable[JsonObject], pending_items: list[JsonObject]
) -> Iterator[JsonObject]:
    """Yield `films`, with each of `pending_items` at its "list_index"."""
    pending_items = sorted(pending_items, key=itemgetter("list_index"), reverse=True)
    index = 0
    for film in films:
        while pending_items and pending_items[-1]["list_index"] <= index:
            yield pending_items.pop()
            index += 1
        yield film
        index += 1
    yield from reversed(pending_items)


def _get_film_key(item: JsonObject) -> tuple[str, ...]:
    return tuple(format_cell(item.get(field)) for field in _FILM_FIELDS)
