"""Parses the rows of a catalogue file into film records. A blank cell leaves its field out."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from catalog.films import records
from catalog.films.credits import PersonReference
from catalog.films.records import FilmRecord
from catalog.importing import uploads
from catalog.importing.errors import BadInputError
from catalog.importing.limits import ReadBudget
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells, column_mapping, header_inference, headings, reader
from catalog.importing.tables.table import HeadingsByField, Record, Table
from catalog.importing.uploads import ImportFile
from catalog.models import CatalogRow
from catalog.models.films import MAX_TITLE_LENGTH
from catalog.models.imports import RowOutcome

MAX_VALUES_PER_CELL = 500
MAX_SERIES_LENGTH = 200
# The fields of a `FilmRecord`, in the column order of an export.
RECORD_HEADINGS: HeadingsByField = {
    **headings.FILM_HEADINGS,
    "runtime": (*headings.FILM_HEADINGS["runtime"], "duration"),
    "other_titles": ("other titles", "alternative titles", "also known as", "aka"),
    "series": ("series", "franchise", "collection"),
    "genres": ("genres", "genre", "category"),
    "tags": ("tags", "keywords"),
    "cast": ("cast", "actors", "starring"),
    "language": ("language", "original language"),
    "countries": ("countries", "country"),
    "summary": ("summary", "synopsis", "overview", "plot", "description"),
    "writers": ("writers", "writer", "written by", "screenplay"),
    "votes": ("votes", "num votes", "imdb votes", "vote count"),
    "score": ("score", "imdb rating", "imdb score", "average rating", "vote average"),
}
CATALOG_HEADINGS: HeadingsByField = {**RECORD_HEADINGS, **headings.MATCH_HINT_HEADINGS}
CATALOG_FIELD_LABELS = {field: headings.get_field_label(field) for field in CATALOG_HEADINGS}
_TITLE_HEADINGS = {"title": CATALOG_HEADINGS["title"]}
_NAME_WITH_ID = re.compile(r"(.+) \((?:(nm[0-9]{7,10})|(Q[1-9][0-9]{0,10}))\)")


def _parse_credits(cell: str) -> list[str | PersonReference]:
    """Return the people in `cell`. An id may follow a name: "Steve McQueen (nm2588606)"."""
    names = cells.parse_people(cell)
    if "(" not in cell:
        return list(names)
    return [
        PersonReference(match[1], match[2] or "", match[3] or "")
        if (match := _NAME_WITH_ID.fullmatch(name))
        else name
        for name in names
    ]


_CELL_PARSERS: dict[str, Callable[[str], Any]] = {
    "imdb_id": cells.parse_imdb_id,
    "tmdb_id": cells.parse_tmdb_id,
    "runtime": cells.parse_runtime,
    "directors": _parse_credits,
    "other_titles": partial(
        cells.split_values, label="title", max_length=MAX_TITLE_LENGTH, separators="|;\n"
    ),
    "series": partial(cells.parse_single_line, label="series", max_length=MAX_SERIES_LENGTH),
    "genres": cells.parse_genres,
    "tags": partial(cells.split_values, label="tag", max_length=cells.MAX_NAME_LENGTH),
    "cast": _parse_credits,
    "language": partial(
        cells.parse_single_line, label="language", max_length=cells.MAX_NAME_LENGTH
    ),
    "countries": partial(cells.split_values, label="country", max_length=cells.MAX_NAME_LENGTH),
    "summary": str,
    "writers": _parse_credits,
    "votes": cells.parse_votes,
    "score": cells.parse_score,
}


def read_catalog_rows(upload: ImportFile, questions: ImportQuestions) -> list[CatalogRow]:
    """Return an unsaved row for each film in `upload`, with its film record in `after`."""
    budget = ReadBudget(upload.name, len(upload.data))
    table_reader = reader.TableReader(CATALOG_HEADINGS, budget)
    files = uploads.unpack_upload(upload, budget).files
    tables = [table for file in files for table in table_reader.read_tables(file)]
    if not tables:
        raise BadInputError(f"{upload.name} holds no table.")
    if not any(header_inference.has_key_heading(table, _TITLE_HEADINGS) for table in tables):
        tables = header_inference.infer_headers(tables, CATALOG_HEADINGS, questions)
    film_tables = [
        (table, column_indexes)
        for table in tables
        if "title" in (column_indexes := _map_columns(table, questions))
    ]
    if not film_tables:
        raise column_mapping.build_missing_title_error(tables[0])
    table_records = [
        record
        for table, column_indexes in film_tables
        for record in table.get_records(column_indexes)
    ]
    if not table_records:
        raise BadInputError(f"{upload.name} has headings, and no films under them.")
    return [_build_row(record) for record in table_records]


def _map_columns(table: Table, questions: ImportQuestions) -> dict[str, int]:
    """Return the column index of each field, from the headings and the answers to `questions`."""
    detected = headings.detect_columns(table, CATALOG_HEADINGS)
    return column_mapping.ask_column_mapping(table, detected, CATALOG_FIELD_LABELS, questions)


def _build_row(record: Record) -> CatalogRow:
    row = CatalogRow(file=record.file, line=record.line, title=record["title"][:MAX_TITLE_LENGTH])
    try:
        row.after = _parse_film_record(record)
        row.original_title = cells.clean_title(record["original_title"])
    except ValueError as error:
        row.set_outcome(RowOutcome.INVALID, str(error))
        return row
    row.skip_reason_if_unmatched = cells.get_non_film_reason(record["kind"])
    if row.skip_reason_if_unmatched:
        row.after.pop("tmdb_id", None)  # TMDB numbers series and films separately
    row.has_compound_title = record.values.keys().isdisjoint({"other_titles", "original_title"})
    row.title, row.year = row.after["title"], row.after.get("year")
    return row


def _parse_film_record(record: Record) -> FilmRecord:
    """Return the non-empty fields of `record`. Raise `ValueError` for an invalid cell."""
    if record.error:
        raise ValueError(record.error)
    title, year = headings.parse_title_and_year(record["title"], record["year"])
    if not title:
        raise ValueError("it has no title")
    film_record = {"title": title, "year": year}
    for field, parse_cell in _CELL_PARSERS.items():
        if not (cell := record[field]) or cells.is_blank(cell):
            continue
        value = parse_cell(cell)
        if isinstance(value, list) and len(value) > MAX_VALUES_PER_CELL:
            label = CATALOG_FIELD_LABELS[field].lower()
            raise ValueError(f"its {label} are over {MAX_VALUES_PER_CELL} names")
        film_record[field] = value
    return {field: value for field, value in film_record.items() if not records.is_empty(value)}
