"""The fallback format: any table with recognizable columns."""

import re
from dataclasses import replace

from catalog.importing.history.formats import letterboxd
from catalog.importing.history.parsing import entries, episode_titles, statuses
from catalog.importing.history.parsing.history_table import (
    OWN_RATING_HEADINGS,
    PLAIN_RATING_HEADINGS,
    SHELF_CHOICES,
    TICK_HEADINGS,
    HistoryTable,
    build_rating_headings,
)
from catalog.importing.history.parsing.row_reader import RowReader
from catalog.importing.tables import cells, column_mapping, headings
from catalog.importing.tables.table import Record
from catalog.models import HistoryEntry

SOURCE_NAME = "A spreadsheet"
RATING_SCALES = {"5": "Out of 5", "10": "Out of 10", "100": "Out of 100"}
_MAPPABLE_FIELDS = (
    *headings.FILM_HEADINGS,
    *headings.MATCH_HINT_HEADINGS,
    *("season", "episode", "last_episode", "rating", "rating_of_10", "review", "spoiler", "tags"),
    *("watched_on", "status", "on_watchlist", "rewatch", "rated_at", "added_at", "date"),
)
FIELD_LABELS = {
    **{field: headings.get_field_label(field) for field in _MAPPABLE_FIELDS},
    "status": "Watched or not",
}
# A table with any of these lists films that were seen, unless its name says otherwise.
_VIEWING_FIELDS = ("rating", "watched_on", "status", "on_watchlist", "date", "review")
# Trackers use these headings, each with its own scale, so stars cannot be assumed.
_UNKNOWN_SCALE_HEADINGS = (
    *("your rating", "you rated", "user rating", "personal rating"),
    *("score", "my score", "your score", "user score", "personal score"),
)
_KNOWN_RATING_HEADINGS = (*OWN_RATING_HEADINGS, *PLAIN_RATING_HEADINGS)
_STATED_SCALE_PATTERN = re.compile(
    r"(?:out of|/|(?<!\d)[01] ?(?:[-\N{EN DASH}]|to)) ?(5|100?)\W*$", re.I
)


def read_entries(table: HistoryTable) -> list[HistoryEntry]:
    column_indexes = column_mapping.ask_column_mapping(
        table.raw_table, _refine_column_indexes(table), FIELD_LABELS, table.questions
    )
    table = replace(table, column_indexes=column_indexes)
    if table.has_fields("rating_of_10"):
        table, scale = table.rename_field("rating_of_10", "rating"), 10
    else:
        scale = _determine_rating_scale(table)
    if _has_listing_dates(table):
        table = table.rename_field("date", "added_at")
    if table.has_any_field(*_VIEWING_FIELDS) and not table.has_watchlist_name:
        default_shelf = "seen"
    else:
        default_shelf = table.determine_shelf(default="seen")
    row_reader = RowReader(table, scale, default_shelf)

    def fill_entry(entry: HistoryEntry, record: Record) -> None:
        row_reader.fill_entry(entry, record)
        episode_titles.mark_numbered_episode(entry)  # as in Netflix's file with an added column
        letterboxd.set_tags(entry, record["tags"])
        # A file made for Letterboxd's importer has a Rewatch column, and reviews in HTML.
        if table.has_fields("rewatch"):
            entries.set_review(entry, letterboxd.convert_html_to_text(record["review"]))

    return entries.build_entries(table.records, fill_entry)


def _refine_column_indexes(table: HistoryTable) -> dict[str, int]:
    """Return the detected columns without a public rating, and with a status under any heading."""
    column_indexes = {
        field: index
        for field, index in table.column_indexes.items()
        if field in FIELD_LABELS and not _is_public_rating(table, field)
    }
    excluded_indexes = {
        index for field, index in column_indexes.items() if field not in {"status", "on_watchlist"}
    }
    for index in range(min(len(table.raw_table.header.cells), column_mapping.MAX_COLUMNS)):
        if index not in excluded_indexes and statuses.is_status_column(table.raw_table, index):
            other_indexes = {field: i for field, i in column_indexes.items() if i != index}
            return other_indexes | {"status": index}
    if table.has_heading("watched_on", TICK_HEADINGS):  # any "Status" is about something else
        column_indexes["status"] = column_indexes.pop("watched_on")
    return column_indexes


def _is_public_rating(table: HistoryTable, field: str) -> bool:
    """Return whether `field` is a plain rating beside the member's own, or beside a vote count."""
    rating_fields = ("rating", "rating_of_10")
    if field not in rating_fields:
        return False
    own_headings = [
        *OWN_RATING_HEADINGS,
        *(
            heading
            for scale in RATING_SCALES
            for heading in build_rating_headings(OWN_RATING_HEADINGS, int(scale))
        ),
    ]
    own_fields = [name for name in rating_fields if table.has_heading(name, own_headings)]
    return field not in own_fields and bool(own_fields or table.has_fields("vote_count"))


def _determine_rating_scale(table: HistoryTable) -> int:
    """Return the top rating that the heading states, or else ask for it.

    Under a known heading the answer defaults to stars, the site's own scale. The values never
    select a scale: a value above 5 only removes that default.
    """
    numbers = [cells.parse_number(record["rating"]) for record in table.records]
    if not any(number > 0 for number in numbers):
        return 5  # any other rating, like "8/10", states its own scale
    is_stars = (
        table.has_heading("rating", _KNOWN_RATING_HEADINGS)
        and not table.has_heading("rating", _UNKNOWN_SCALE_HEADINGS)
        and not any(5 < number <= 100 for number in numbers)
    )
    default = _find_stated_scale(table) or ("5" if is_stars else None)
    text = f"What are the ratings in {table.name} out of?"
    return int(table.questions.get_answer("scale", text, RATING_SCALES, default))


def _find_stated_scale(table: HistoryTable) -> str | None:
    """Return the top rating in a rating heading such as "Rating10" or "Verdict (1-10)"."""
    for scale in RATING_SCALES:
        if table.has_heading("rating", build_rating_headings(_KNOWN_RATING_HEADINGS, int(scale))):
            return scale
    heading = table.raw_table.header.cells[table.column_indexes["rating"]]
    match = _STATED_SCALE_PATTERN.search(heading[: cells.MAX_NAME_LENGTH])
    return match[1] if match else None


def _has_listing_dates(table: HistoryTable) -> bool:
    """Return whether a plain "Date" is when each film was put on the watchlist.

    That is asked if the file is named like a watchlist, and every row is dated and unrated.
    """
    if (
        not (table.has_watchlist_name and table.has_fields("date"))
        or table.has_any_field("watched_on", "status")
        or any(record["rating"] or not record["date"] for record in table.records)
    ):
        return False
    text = f"{table.name} does not say what its dates mean. What are its films?"
    return table.questions.get_answer("shelf", text, SHELF_CHOICES) == "watchlist"
