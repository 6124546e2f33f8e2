"""Letterboxd's export. `Date` is when a row was logged; only `Watched Date` dates a viewing."""

import html
import re
from dataclasses import replace
from functools import partial

from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.dates import set_viewing_time
from catalog.importing.history.parsing.history_table import (
    HISTORY_HEADINGS,
    TRUE_VALUES,
    HistoryTable,
)
from catalog.importing.tables.table import Record
from catalog.importing.text import clean_text
from catalog.library.validators import combine_tags, normalize_tags
from catalog.models import HistoryEntry
from catalog.models.imports import RowOutcome
from catalog.models.library import MAX_TAG_LENGTH, MAX_TAGS_PER_VIEWING

SOURCE_NAME = "Letterboxd"
LIKES_LIST_NAME = "Liked on Letterboxd"
_DELETED_DIRECTORIES = {"deleted", "orphaned"}
_HTML_LINE_BREAK = re.compile(r"<br ?/?>|</p>\s*<p>", re.IGNORECASE)
_OVERLONG_CHARACTER_REFERENCE = re.compile(r"&#\d{100,};?")
_HTML_TAG = re.compile(r"</?(?:a|b|i|p|em|strong|blockquote)(?: [^<>]*)?>", re.IGNORECASE)


def matches_format(table: HistoryTable) -> bool:
    return table.has_fields("letterboxd_uri", "date") or _is_list(table)


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    if _DELETED_DIRECTORIES.intersection(table.path.parts):
        return entries.build_entries(table.records, _skip_deleted_entry)
    if _is_list(table):
        return _read_list(table, *_get_list_name_and_description(table))
    if table.path.match("likes/films.csv"):
        return _read_list(table, LIKES_LIST_NAME)
    if table.has_any_field("rating", "watched_on"):
        return entries.build_entries(table.records, partial(_fill_rating_or_viewing, table))
    return _read_shelf(table)


def convert_html_to_text(review_html: str) -> str:
    """Return a Letterboxd review or description, which is HTML, as plain text."""
    text = _HTML_TAG.sub("", _HTML_LINE_BREAK.sub("\n", review_html))
    # `html.unescape` raises `ValueError` for a number with thousands of digits.
    return clean_text(html.unescape(_OVERLONG_CHARACTER_REFERENCE.sub("\ufffd", text)))


def is_rewatch(record: Record) -> bool:
    return record["rewatch"].lower() in TRUE_VALUES


def set_tags(entry: HistoryEntry, cell: str) -> None:
    """Set `entry.tags` from the comma-separated `cell`. Set `entry.watched_on` first."""
    tags = normalize_tags(cell.split(","))
    if tags and not entry.watched_on:
        entries.add_remark(entry, "its tags are left out, because it has no viewing date")
        return
    entry.tags = combine_tags(tag[:MAX_TAG_LENGTH] for tag in tags)
    if entry.tags != tags:
        limits = f"{MAX_TAGS_PER_VIEWING} tags of {MAX_TAG_LENGTH} characters"
        entries.add_remark(entry, f"only {limits} are kept")


def _skip_deleted_entry(entry: HistoryEntry, record: Record) -> None:
    entry.set_outcome(RowOutcome.SKIPPED, "it was deleted on Letterboxd")


def _fill_rating_or_viewing(table: HistoryTable, entry: HistoryEntry, record: Record) -> None:
    """Fill `entry` from a `record` of ratings.csv, diary.csv or reviews.csv."""
    entry.logged_at = table.parse_optional_datetime(entry, record["date"])
    watched_at = table.parse_optional_datetime(entry, record["watched_on"])
    if watched_at:
        set_viewing_time(entry, watched_at)
        entry.seen_before = is_rewatch(record)
    set_tags(entry, record["tags"])
    entries.set_review(entry, convert_html_to_text(record["review"]))

    # A diary has the rating at the time of each viewing. ratings.csv has the current one.
    is_diary = table.has_fields("watched_on")
    if not (is_diary and str(table.path.with_name("ratings.csv")) in table.upload_file_names):
        entries.set_rating(entry, record["rating"], scale=5)
        entry.rated_at = watched_at or entry.logged_at
    if is_diary or not entry.stars:
        entry.shelf = "seen"


def _read_shelf(table: HistoryTable) -> list[HistoryEntry]:
    """Read watched.csv or watchlist.csv, which have the same header."""
    is_watched_file = "watched" in table.path.name and not table.has_watchlist_name
    shelf = "seen" if is_watched_file else table.determine_shelf()

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        entry.logged_at = table.date_parser.parse_datetime(record["date"])
        entry.shelf = shelf

    return entries.build_entries(table.records, fill_entry)


def _is_list(table: HistoryTable) -> bool:
    is_imdb_list = table.has_fields("const")
    return table.has_fields("position", "title", "url", "description") and not is_imdb_list


def _get_list_name_and_description(table: HistoryTable) -> tuple[str, str]:
    """Read the one-row table about the list itself, which precedes the table of its films."""
    preamble = table.raw_table.preamble
    if len(preamble) >= 2:
        metadata = replace(table.raw_table, preamble=[], header=preamble[-2], body=preamble[-1:])
        for record in metadata.get_records(metadata.find_columns(HISTORY_HEADINGS)):
            if record["title"]:
                return record["title"], convert_html_to_text(record["description"])
    return table.path.stem, ""


def _read_list(table: HistoryTable, name: str, description: str = "") -> list[HistoryEntry]:
    name, description = entries.truncate_list_metadata(name, description)

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        entries.set_list(entry, name, description)

    return entries.build_entries(table.records, fill_entry)
