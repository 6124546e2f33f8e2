"""A table in memory, and its rows as records keyed by field."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from catalog.importing.tables.rows import HeaderIndex, TableRow
from catalog.importing.tables.writer import unescape_formula
from catalog.importing.text import clean_text

type HeadingsByField = Mapping[str, tuple[str, ...]]  # each field's headings, the likeliest first


@dataclass(frozen=True)
class Record:
    """One row's cleaned cells by field. A field that the file lacks reads as ""."""

    file: str
    line: int
    values: Mapping[str, str]
    error: str = ""
    # The fields that were read. The records of one table share the set.
    read_fields: set[str] = dataclasses.field(default_factory=set, compare=False)

    def __getitem__(self, field: str) -> str:
        self.read_fields.add(field)
        return self.values.get(field, "")


@dataclass(frozen=True)
class Table:
    """The non-blank rows of a text file or of one worksheet."""

    name: str
    preamble: list[TableRow]  # the rows above the header, such as a title
    header: TableRow
    body: list[TableRow]
    sheet_name: str = ""  # empty for a text file
    # For each call of `get_records`: its column indexes, and the fields that were read since.
    read_log: list[tuple[Mapping[str, int], set[str]]] = dataclasses.field(
        default_factory=list, init=False, compare=False
    )

    def find_columns(self, headings_by_field: HeadingsByField) -> dict[str, int]:
        """Return the column index of each field that has one of its headings in the header."""
        header_index = HeaderIndex(self.name, self.header)
        column_indexes = {}
        for field, spellings in headings_by_field.items():
            index = header_index.find_column(spellings)
            if index is not None:
                column_indexes[field] = index
        return column_indexes

    def get_records(self, column_indexes: Mapping[str, int]) -> list[Record]:
        """Return a record for each body row, with the fields of `column_indexes`."""
        read_fields: set[str] = set()
        self.read_log.append((column_indexes, read_fields))
        return [
            Record(
                self.name,
                row.line_number,
                _extract_values(row, column_indexes),
                row.error,
                read_fields,
            )
            for row in self.body
        ]

    def find_unread_headings(self) -> list[str]:
        """Return the headings of the columns that have a value, and that were never read."""
        read_indexes = {
            column_indexes.get(field)
            for column_indexes, read_fields in self.read_log
            for field in read_fields
        }
        filled_indexes = {
            index
            for row in self.body
            if not row.error
            for index, cell in enumerate(row.cells)
            if index not in read_indexes and cell.strip()
        }
        headings = dict(enumerate(self.header.cells))
        return [
            clean_text(headings.get(index, "")) or f"column {index + 1}"
            for index in sorted(filled_indexes)
        ]


def _extract_values(row: TableRow, column_indexes: Mapping[str, int]) -> dict[str, str]:
    cell_count = len(row.cells)
    return {
        field: unescape_formula(clean_text(row.cells[index]))
        for field, index in column_indexes.items()
        if index < cell_count
    }
