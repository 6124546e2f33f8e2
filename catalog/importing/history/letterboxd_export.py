"""Exports a member's ratings, viewings and reviews in the CSV format that Letterboxd imports."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db.models import CharField, DateField, F, FloatField, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast

from accounts.exports import EXPORT_BATCH_SIZE
from accounts.models import Rater
from catalog.importing.history.parsing.json_records import JsonObject
from catalog.importing.tables.writer import escape_formula, format_escaped_csv_row
from catalog.library.validators import combine_tags
from catalog.models import HistoryEntry, Rating, Review, Viewing

type FilmCells = tuple[str, int | None, str, int | None]  # the first four columns of `HEADER`

HEADER = ("imdbID", "tmdbID", "Title", "Year", "Rating", "WatchedDate", "Rewatch", "Tags", "Review")
MAX_FILE_BYTES = 1_000_000  # Letterboxd's limit

# Without a function call or a link to another program, a spreadsheet has nothing to run.
_DASHED_PROSE = re.compile(r"-[^(|]*")
_FILM_FIELDS = ("imdb_id", "tmdb_id", "title", "year")
# The other keys of an item, each with its value in a table that has no such column.
_ITEM_DEFAULTS = {
    "stars": Cast(Value(None), FloatField()),
    "watched_on": Cast(Value(None), DateField()),
    "tags": Cast(Value([]), ArrayField(CharField())),
    "shelf": Value("", TextField()),
    "text": Value("", TextField()),
}


def iter_letterboxd_files(rater: Rater) -> Iterator[bytes]:
    """Yield CSV files of up to `MAX_FILE_BYTES`. A film's rows are never split between files."""
    header = format_escaped_csv_row(HEADER).encode()
    file = bytearray(header)
    for film_values, items in groupby(_iter_items(rater), itemgetter(*_FILM_FIELDS)):
        imdb_id, tmdb_id, title, year = film_values
        film_cells = (imdb_id, tmdb_id, escape_formula(_replace_quotation_marks(title)), year)
        rows = _iter_film_rows(film_cells, list(items))
        film_csv = "".join(map(format_escaped_csv_row, rows)).encode()
        if len(file) + len(film_csv) > MAX_FILE_BYTES:
            yield bytes(file)
            file = bytearray(header)
        file += film_csv
    yield bytes(file)


def _iter_items(rater: Rater) -> Iterator[JsonObject]:
    """Yield the ratings, viewings and reviews of `rater` by film, with pending entries last.

    The watchlist is omitted, because Letterboxd marks every film in the file as watched.
    """
    pending_entries = HistoryEntry.objects.filter_pending().filter(
        Q(stars__gt=0) | ~Q(review="") | Q(shelf="seen"), run__rater=rater
    )
    items = _select_items(Rating.objects.filter(rater=rater), stars=F("stars")).union(
        _select_items(
            Viewing.objects.filter(rater=rater),
            watched_on=F("watched_on"),
            tags=F("tags"),
            shelf=Value("seen"),
        ),
        _select_items(Review.objects.filter(rater=rater).exclude(text=""), text=F("text")),
        _select_items(
            pending_entries,
            stars=F("stars"),
            watched_on=F("watched_on"),
            tags=F("tags"),
            shelf=F("shelf"),
            text=F("review"),
        ),
        all=True,
    )
    sort_keys = ("title", "year", "imdb_id", "tmdb_id", "is_pending", "id")
    for row in items.order_by(*(f"item_{key}" for key in sort_keys)).iterator(EXPORT_BATCH_SIZE):
        yield {alias.removeprefix("item_"): value for alias, value in row.items()}


def _select_items(rows: QuerySet[Any], **columns: Any) -> QuerySet[Any, JsonObject]:
    """Select the keys of an item from `rows`, with a prefix that avoids the model's field names."""
    is_pending = rows.model is HistoryEntry
    expressions = {
        **{field: F(field if is_pending else f"film__{field}") for field in _FILM_FIELDS},
        **(_ITEM_DEFAULTS | columns),
        "is_pending": Value(is_pending),
        "id": F("id"),
    }
    return rows.order_by().values(**{f"item_{key}": value for key, value in expressions.items()})


def _iter_film_rows(film_cells: FilmCells, items: list[JsonObject]) -> Iterator[tuple[Any, ...]]:
    """Yield a row for each dated viewing, or one undated row. The last has rating and review."""
    tags_by_date: dict[date, list[str]] = defaultdict(list)
    for item in items:
        if item["watched_on"]:
            tags_by_date[item["watched_on"]] += item["tags"]
    has_undated_viewing = any(
        item.get("shelf") == "seen" and not item["watched_on"] for item in items
    )
    viewing_cells: list[tuple[date | str, str, str]] = [
        (watched_on, "true" if has_undated_viewing or index > 0 else "false", _format_tags(tags))
        for index, (watched_on, tags) in enumerate(sorted(tags_by_date.items()))
    ]
    *earlier_viewings, latest_viewing = viewing_cells or [("", "", "")]
    for viewing in earlier_viewings:
        yield (*film_cells, "", *viewing, "")
    review_html = _escape_review(_get_last_value(items, "text"))
    yield (*film_cells, _get_last_value(items, "stars"), *latest_viewing, review_html)


def _get_last_value(items: list[JsonObject], key: str) -> Any:
    return next((item[key] for item in reversed(items) if item.get(key)), "")


def _replace_quotation_marks(text: str) -> str:
    # Letterboxd documents \" as the escape of a quotation mark, where CSV has "".
    # A typographic quotation mark needs neither.
    return text.replace('"', "\u201d")


def _format_tags(tags: list[str]) -> str:
    """Return `tags` as a cell that is no formula, without changing a first tag such as "@home"."""
    cell = _replace_quotation_marks(", ".join(combine_tags(tags)))
    return cell if escape_formula(cell) == cell else f", {cell}"


def _escape_review(review: str) -> str:
    """Return `review` as HTML that runs no formula, and has no quotation marks or backslashes."""
    cell = html.escape(review, quote=False).replace('"', "&quot;").replace("\\", "&#92;")
    if escape_formula(cell) == cell or _DASHED_PROSE.fullmatch(cell):
        return cell
    # Letterboxd would display the apostrophe of `escape_formula`, but decodes this reference.
    return f"&#{ord(cell[0])};{cell[1:]}"
