"""The columns that a history may have, and the table that a format's reader receives."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath

from catalog import titles
from catalog.importing.history.parsing import entries
from catalog.importing.history.parsing.dates import DateParser
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import headings
from catalog.importing.tables.rows import normalize_heading
from catalog.importing.tables.table import HeadingsByField, Record, Table
from catalog.models import HistoryEntry

# The member's own rating takes precedence, because a plain "Rating" beside it is the public one.
OWN_RATING_HEADINGS = (
    *("your rating", "my rating", "you rated", "personal rating", "your score", "my score"),
    *("personal score", "my stars", "ma note", "meine bewertung", "user rating", "user score"),
)
PLAIN_RATING_HEADINGS = (
    *("rating", "stars", "star rating", "score", "mark", "grade"),
    *("bewertung", "voto", "nota", "note"),
)
TICK_HEADINGS = ("watched", "seen", "viewed", "is watched", "vu", "gesehen", "visto")


def build_rating_headings(names: tuple[str, ...], scale: int) -> tuple[str, ...]:
    """Return the headings that state `scale` after one of `names`, like "Rating (1-10)"."""
    prefixes = ("", "out of ", "1-", "0-")
    return tuple(f"{name} {prefix}{scale}" for name in names for prefix in prefixes)


def _build_rating_field_headings(names: tuple[str, ...]) -> tuple[str, ...]:
    return (*names, *build_rating_headings(names, 5), *build_rating_headings(names, 100))


HISTORY_HEADINGS: HeadingsByField = {
    **headings.FILM_HEADINGS,
    **headings.MATCH_HINT_HEADINGS,
    "kind": (*headings.MATCH_HINT_HEADINGS["kind"], "media", "medium", "category"),
    "season": ("season number", "season no", "season", "staffel", "saison", "temporada"),
    "episode": ("episode number", "episode no", "episode", "folge", "episodio"),
    "last_episode": ("last ep watched", "last episode watched", "last episode"),
    "rating": (
        *_build_rating_field_headings(OWN_RATING_HEADINGS),
        *_build_rating_field_headings(PLAIN_RATING_HEADINGS),
    ),
    "rating_of_10": build_rating_headings((*OWN_RATING_HEADINGS, *PLAIN_RATING_HEADINGS), 10),
    "watched_on": (
        *("watched date", "date watched", "watched on", "watched at", "last watched"),
        *("date seen", "seen on", "viewing date", "watch date", "date viewed", "viewed on"),
        *("last watched at", "last watched date", "seen at", "viewed at", "last played"),
        *("date finished", "finish date", "finished at", "date completed", "completed at"),
        *("end date", "last seen", "when", "vu le", "gesehen am", "visto el", "visto il"),
        *TICK_HEADINGS,  # beside a status column
    ),
    "status": ("watch status", "my status", "status", *TICK_HEADINGS),
    "on_watchlist": ("watchlist", "in watchlist", "on watchlist", "to watch", "want to watch"),
    "rated_at": ("date rated", "rated at", "rated on", "rating date"),
    "added_at": ("added at", "date added", "added on", "added", "listed at", "created at"),
    "date": ("date", "created", "start time", "timestamp", "datum", "fecha", "data"),
    "review": (
        *("review", "my review", "comment", "comments", "notes", "thoughts", "memo", "note"),
    ),
    "spoiler": ("contains spoilers", "spoilers", "spoiler"),
    "tags": ("tags",),
    "vote_count": ("votes", "num votes", "vote count", "number of votes", "rating count"),
    # The remaining fields distinguish the formats.
    "const": ("const",),
    "position": ("position",),
    "url": ("url",),
    "description": ("description",),
    "letterboxd_uri": ("letterboxd uri",),
    "rewatch": ("rewatch",),
    "average_rating": ("average rating",),
    "movie_id": ("movie id",),
    "simkl_id": ("simkl id",),
    "media_id": ("media id",),
    "source": ("source",),
    "profile": ("profile name",),
    "duration": ("duration",),
    "supplement": ("supplemental video type",),
}
DATE_FIELDS = ("watched_on", "status", "rated_at", "added_at", "date")
SHELF_CHOICES = {"seen": "I have seen them", "watchlist": "They are on my watchlist"}
TRUE_VALUES = {
    "yes",
    "y",
    "true",
    "x",
    "1",
    "✓",
    "✔",
    "✔️",
    "✅",
    "☑",
    "ja",
    "oui",
    "si",
    "sí",
    "sì",
    "wahr",
    "vrai",
    "verdadero",
    "vero",
}
WATCHLIST_PATTERN = re.compile(
    r"\b(?:to ?(?:watch|see)|un(?:watched|seen)|not (?:yet|watched|seen))\b|w(?:atch|ish) ?list"
)


@dataclass
class HistoryTable:
    """A table of a history, with its detected columns and the context of its upload."""

    raw_table: Table
    column_indexes: dict[str, int]
    questions: ImportQuestions
    upload_file_names: set[str]  # of every file in the upload, in lower case
    default_date_order: str | None = None  # the format's own, for dates that do not show theirs

    @cached_property
    def records(self) -> list[Record]:
        return self.raw_table.get_records(self.column_indexes)

    @cached_property
    def date_parser(self) -> DateParser:
        date_cells = (record[field] for record in self.records for field in DATE_FIELDS)
        return DateParser(date_cells, self.questions, self.default_date_order)

    @property
    def name(self) -> str:
        return self.raw_table.name

    @property
    def path(self) -> PurePosixPath:
        """The table's lower-case path in the upload."""
        return PurePosixPath(self.name.lower())

    @property
    def has_watchlist_name(self) -> bool:
        names = f"{self.path.name} {self.raw_table.sheet_name}".replace("_", " ")
        return bool(WATCHLIST_PATTERN.search(titles.normalize_text(names)))

    def has_fields(self, *fields: str) -> bool:
        return all(field in self.column_indexes for field in fields)

    def has_any_field(self, *fields: str) -> bool:
        return any(field in self.column_indexes for field in fields)

    def has_heading(self, field: str, spellings: Iterable[str]) -> bool:
        """Return whether the column of `field` is headed with one of `spellings`."""
        if field not in self.column_indexes:
            return False
        heading = self.raw_table.header.cells[self.column_indexes[field]]
        return normalize_heading(heading) in map(normalize_heading, spellings)

    def rename_field(self, field: str, new_field: str) -> HistoryTable:
        """Return a copy in which the column of `field` supplies `new_field` instead."""
        column_indexes = dict(self.column_indexes)
        column_indexes[new_field] = column_indexes.pop(field)
        return replace(self, column_indexes=column_indexes)

    def parse_optional_datetime(self, entry: HistoryEntry, cell: str) -> datetime | None:
        """Parse `cell`. If it is invalid, note that on `entry` and return None."""
        try:
            return self.date_parser.parse_datetime(cell)
        except ValueError as error:
            entries.record_cell_error(entry, error)
            return None

    def determine_shelf(self, default: str | None = None) -> str:
        """Return the shelf for films without a rating or date, from the name or by asking."""
        if self.has_watchlist_name:
            return "watchlist"
        text = f"{self.name} gives no ratings or viewing dates. What are its films?"
        return self.questions.get_answer("shelf", text, SHELF_CHOICES, default)
