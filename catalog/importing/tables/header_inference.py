"""Finds the header of a table whose headings are unknown, or generates one if it has none."""

import re
from dataclasses import replace

from catalog import titles
from catalog.importing.errors import BadInputError
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells
from catalog.importing.tables.column_mapping import (
    MAX_COLUMNS,
    build_default_heading,
    build_question_name,
)
from catalog.importing.tables.rows import HEADER_SEARCH_ROWS, TableRow
from catalog.importing.tables.table import HeadingsByField, Table
from catalog.importing.text import clean_text

MAX_TABLE_COUNT = 8  # of up to `MAX_COLUMNS` questions; Django accepts 1,000 fields in a form
HEADER_CHOICES = {"yes": "Headings", "no": "A film"}
# A number, date, rating, IMDb id or URL, or a title with its year.
_DATA_CELL = re.compile(r"[\d★⭐½][\d\s.,:/%★⭐½☆TZ+-]*|tt\d+|https?://.*|.*\(\d{4}\)")
_HEADING_WORD = re.compile(r"(?:my |our )?(?:film[es]?|movies?|titles?|watchlist)\b")


def has_key_heading(table: Table, key_headings: HeadingsByField) -> bool:
    """Return whether the header has one of `key_headings`, and not as a value such as "movie"."""
    column_indexes = table.find_columns(key_headings).values()
    if not _has_data_cell(table.header):
        return bool(column_indexes)
    other_rows = [*table.preamble, *table.body[:HEADER_SEARCH_ROWS]]
    return any(
        all(row.cells[index : index + 1] != [table.header.cells[index]] for row in other_rows)
        for index in column_indexes
    )


def infer_headers(
    tables: list[Table], headings_by_field: HeadingsByField, questions: ImportQuestions
) -> list[Table]:
    """Return `tables`, each with a heading for every column. Ask whether the first row has them."""
    if len(tables) > MAX_TABLE_COUNT:
        raise BadInputError(
            f"No column is named Title in any of the {len(tables):,} tables. "
            "Import the one with the films by itself."
        )
    return [_infer_header(table, headings_by_field, questions) for table in tables]


def _infer_header(
    table: Table, headings_by_field: HeadingsByField, questions: ImportQuestions
) -> Table:
    rows = [*table.preamble, table.header, *table.body]
    has_known_heading = table.find_columns(headings_by_field) and not _has_data_cell(table.header)
    is_certain = bool(has_known_heading) and len(table.header.cells) > 1
    first_index = len(table.preamble) if is_certain else _find_first_row(rows)
    preamble, (first_row, *other_rows) = rows[:first_index], rows[first_index:]
    quoted_row = cells.quote_cell(clean_text(", ".join(filter(None, first_row.cells))))
    text = f"What does line {first_row.line_number} of {table.name}, {quoted_row}, hold?"
    default = "yes" if is_certain or _is_likely_header(first_row, other_rows, questions) else "no"
    has_header = questions.get_answer("header", text, HEADER_CHOICES, default) == "yes"

    body = other_rows if has_header else rows
    headings = dict(enumerate(first_row.cells)) if has_header else {}
    column_count = min(max(len(row.cells) for row in rows), MAX_COLUMNS)
    header_cells = [
        headings.get(index, "").strip() or build_default_heading(index)
        for index in range(column_count)
    ]
    return replace(
        table,
        preamble=preamble if has_header else [],
        header=TableRow(first_row.line_number, header_cells),
        body=body,
    )


def _find_first_row(rows: list[TableRow]) -> int:
    """Return the index of the first of `rows` that has several values, and so is no caption."""
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        if _has_several_values(row):
            return index
    return 0


def _is_likely_header(
    row: TableRow, other_rows: list[TableRow], questions: ImportQuestions
) -> bool:
    """In doubt, return False: a heading shows up as an unknown film, but a film would be lost."""
    row_cells = row.cells[:MAX_COLUMNS]
    if any(questions.has_answer(build_question_name(cell)) for cell in row_cells):
        return True
    if _has_data_cell(row):
        return False
    sample_rows = other_rows[:HEADER_SEARCH_ROWS]
    is_above_data = 2 * sum(map(_has_data_cell, sample_rows)) > len(sample_rows)
    if is_above_data and _has_several_values(row):
        return True
    return any(
        _HEADING_WORD.match(titles.normalize_text(cell[: cells.MAX_NAME_LENGTH]))
        for cell in row_cells
    )


def _has_several_values(row: TableRow) -> bool:
    return sum(bool(cell.strip()) for cell in row.cells) > 1


def _has_data_cell(row: TableRow) -> bool:
    return any(_DATA_CELL.fullmatch(cell.strip()) for cell in row.cells[:MAX_COLUMNS])
