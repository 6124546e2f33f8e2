"""Trakt's export: JSON arrays of objects whose keys show what each object records."""

import re
from contextlib import suppress
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Any

from catalog.importing.errors import BadInputError
from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.dates import DateParser, set_viewing_time
from catalog.importing.history.parsing.history_table import DATE_FIELDS
from catalog.importing.history.parsing.json_records import (
    JsonObject,
    build_record,
    coerce_list,
    coerce_object,
    coerce_object_list,
    format_cell,
    load_json,
)
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells
from catalog.importing.tables.table import Record
from catalog.importing.uploads import ImportFile
from catalog.models import HistoryEntry
from catalog.models.imports import RowOutcome

SOURCE_NAME = "Trakt"
_MEDIA_TYPES = ("movie", "show", "season", "episode", "person")
_LIST_FILE_STEM = re.compile(r"\blist-(?P<id>\d+)-(?P<slug>.+?)(?:-\d{1,2})?$")
_LIST_INDEX_STEM = re.compile(r"(?:lists-)?lists(?:-\d+)?")
_MAX_NAMED_ENDPOINTS = 10
# The keys that `_flatten_item` reads, and those that hold only Trakt's own bookkeeping.
_KNOWN_KEYS = {
    *("movie", "rating", "rated_at", "watched_at", "last_watched_at", "listed_at", "hidden_at"),
    *("comment", "id", "type", "action", "rank", "last_updated_at", "updated_at"),
}


class ListIndex:
    """The names and descriptions in the lists.json among `upload_files`, which is parsed once."""

    def __init__(self, upload_files: list[ImportFile]) -> None:
        self._upload_files = upload_files

    def get_name_and_description(self, file: ImportFile) -> tuple[str, str]:
        """Look up the list that `file` holds, falling back to the slug in its name."""
        stem = _get_stem(file.name)
        match = _LIST_FILE_STEM.search(stem)
        if not match:
            return ("Favourites" if "favorites" in stem else "From Trakt"), ""
        if match["id"] in self._metadata_by_list_id:
            name, description = self._metadata_by_list_id[match["id"]]
            return name or match["slug"], description
        return match["slug"].replace("-", " ").capitalize(), ""

    @cached_property
    def _metadata_by_list_id(self) -> dict[str, tuple[str, str]]:
        metadata_by_list_id: dict[str, tuple[str, str]] = {}
        for file in self._upload_files:
            if not is_list_index(file):
                continue
            with suppress(BadInputError):  # reported when `file` itself is imported
                for item in coerce_object_list(load_json(file)):
                    list_id = coerce_object(item.get("ids")).get("trakt")
                    record = build_record(file.name, 1, item | {"id": list_id})
                    metadata = entries.truncate_list_metadata(record["name"], record["description"])
                    metadata_by_list_id.setdefault(record["id"], metadata)
        return metadata_by_list_id


def matches_format(document: Any) -> bool:
    objects = (item for item in coerce_list(document) if item and isinstance(item, dict))
    return any(map(_get_media_type, objects))


def is_list_index(file: ImportFile) -> bool:
    return bool(_LIST_INDEX_STEM.fullmatch(_get_stem(file.name)))


def is_error_log(file: ImportFile) -> bool:
    return _get_stem(file.name) == "_errors"


def describe_error_log(file: ImportFile, document: Any) -> str:
    """Return a warning for `document`, in which the exporter lists its failed requests."""
    urls = (format_cell(item.get("endpoint")) for item in coerce_object_list(document))
    endpoints = list(
        dict.fromkeys(cells.truncate_name(url.partition("?")[0]) for url in urls if url)
    )
    names = ", ".join(endpoints[:_MAX_NAMED_ENDPOINTS]) or "everything"
    if len(endpoints) > _MAX_NAMED_ENDPOINTS:
        names += " and more"
    return (
        f"This export is incomplete: {file.name} says that Trakt could not fetch {names}. "
        "Export again later, and import that too: nothing is added twice."
    )


def find_unused_keys(document: Any) -> list[str]:
    """Return the keys of `document`'s films that have a value and are not read, such as "notes"."""
    return [
        format_cell(key)
        for item in coerce_object_list(document)
        if _get_media_type(item) == "movie"
        for key, value in item.items()
        if value and key not in _KNOWN_KEYS
    ]


def count_entries(document: Any) -> int:
    return len(document)


def read_entries(
    file: ImportFile, document: Any, list_index: ListIndex, questions: ImportQuestions
) -> list[HistoryEntry]:
    """Read `document`, the content of `file`. A list's name comes from `list_index`."""
    records = [
        build_record(file.name, position, _flatten_item(item))
        for position, item in enumerate(coerce_object_list(document), 1)
    ]
    date_cells = (record[field] for record in records for field in DATE_FIELDS)
    date_parser = DateParser(date_cells, questions)
    get_list_metadata = cache(lambda: list_index.get_name_and_description(file))
    stem = _get_stem(file.name)
    is_watchlist = "watchlist" in stem and not _LIST_FILE_STEM.search(stem)

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        entry.logged_at = date_parser.parse_datetime(record["date"])
        if record["media_type"] != "movie":
            entry.set_outcome(RowOutcome.SKIPPED, "it is not a film")
        elif record["is_reply"]:
            entry.set_outcome(RowOutcome.SKIPPED, "it is a reply to a comment, not a review")
        elif record["is_listed"] and is_watchlist:
            entry.shelf = "watchlist"
        elif record["is_listed"]:
            entries.set_list(entry, *get_list_metadata())
        else:
            _fill_interactions(entry, record, date_parser)

    return entries.build_entries(records, fill_entry)


def _fill_interactions(entry: HistoryEntry, record: Record, date_parser: DateParser) -> None:
    """Set the rating, review, viewing or dismissal of `record`. Skip `entry` if it has none."""
    entry.stars = entries.parse_optional_stars(record["rating"], scale=10)
    entry.rated_at = date_parser.parse_datetime(record["rated_at"])
    entries.set_review(entry, record["review"])
    entry.has_spoilers = bool(record["spoiler"])
    if record["is_watched"]:
        set_viewing_time(entry, date_parser.parse_datetime(record["watched_on"]))
        entry.shelf = "seen"
    elif record["is_hidden"] and "recommendations" in _get_stem(record.file):
        entry.shelf = "dismissed"
    elif not (entry.stars or entry.review):
        entry.set_outcome(RowOutcome.SKIPPED, "it is no rating, viewing, comment or list entry")


def _get_stem(file_name: str) -> str:
    return PurePosixPath(file_name).stem.lower()


def _get_media_type(item: JsonObject) -> str:
    return next((name for name in _MEDIA_TYPES if isinstance(item.get(name), dict)), "")


def _flatten_item(item: JsonObject) -> JsonObject:
    media_type = _get_media_type(item)
    media = coerce_object(item.get(media_type))
    external_ids = coerce_object(media.get("ids"))
    comment = coerce_object(item.get("comment"))
    return {
        "media_type": media_type,
        "title": media.get("title"),
        "year": media.get("year"),
        "imdb_id": external_ids.get("imdb"),
        "tmdb_id": external_ids.get("tmdb"),
        "rating": item.get("rating"),
        "rated_at": item.get("rated_at"),
        "watched_on": item.get("watched_at") or item.get("last_watched_at"),
        "date": item.get("listed_at") or comment.get("created_at"),
        "review": comment.get("comment"),
        "spoiler": comment.get("spoiler"),
        "is_reply": bool(comment.get("parent_id")),  # it is 0 for a top-level comment
        "is_watched": "watched_at" in item or "last_watched_at" in item,
        "is_listed": "listed_at" in item,
        "is_hidden": "hidden_at" in item,
    }
