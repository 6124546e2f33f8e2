"""Loads the tables of an uploaded text file or workbook. Malformed rows are kept and marked."""

import sys
from collections.abc import Iterable, Iterator

from catalog.importing import uploads
from catalog.importing.errors import BadInputError
from catalog.importing.limits import ReadBudget
from catalog.importing.tables.decoding import decode_lines
from catalog.importing.tables.delimited import DelimitedReader
from catalog.importing.tables.rows import (
    TableRow,
    normalize_heading,
    normalize_spellings,
    split_at_header,
)
from catalog.importing.tables.table import HeadingsByField, Table
from catalog.importing.tables.workbook import WORKBOOK_ERRORS, Workbook
from catalog.importing.uploads import ImportFile

_TOTALS_LABELS = {"total", "totals", "grandtotal", "sum", "average"}


class TableReader:
    """Reads the tables of one upload's files, and adds their size to its `budget`.

    A table's header is the row near the top that has the most headings of `headings_by_field`.
    Given `key_fields`, a table with a heading for none of them is skipped without being loaded.
    """

    def __init__(
        self, headings_by_field: HeadingsByField, budget: ReadBudget, key_fields: Iterable[str] = ()
    ) -> None:
        self._known_headings = normalize_spellings(headings_by_field.values())
        self._key_headings = normalize_spellings(headings_by_field[field] for field in key_fields)
        self._budget = budget
        self.skipped_table_names: list[str] = []  # hidden, or with rows but no key heading

    def read_tables(self, file: ImportFile) -> list[Table]:
        """Return the non-empty tables of `file`: its text, or each of its visible worksheets."""
        if not file.is_zip:
            return list(self._read_text_file(file))
        try:
            return list(self._read_workbook(file))
        except WORKBOOK_ERRORS as error:
            raise BadInputError(f"{file.name} cannot be read as a workbook: {error}") from error

    def _read_text_file(self, file: ImportFile) -> Iterator[Table]:
        self._budget.add_lines(max(file.data.count(b"\n"), file.data.count(b"\r")))
        reader = DelimitedReader(decode_lines(file.name, file.data), self._known_headings)
        if reader.header and self._has_key_heading(reader.header):
            self._budget.add_cells(file.data.count(reader.delimiter.encode()))
            body = self._load_body(reader.header, reader)
            yield Table(file.name, reader.preamble, reader.header, body)
        elif reader.preamble or any(reader):
            self.skipped_table_names.append(file.name)

    def _read_workbook(self, file: ImportFile) -> Iterator[Table]:
        workbook = Workbook(file, self._budget)
        has_several_sheets = len(workbook.sheet_names_by_path) > 1
        for sheet_name in workbook.hidden_sheet_names:
            self._skip_sheet(file, sheet_name)
        for path, sheet_name in workbook.sheet_names_by_path.items():
            preamble, header, rows = split_at_header(workbook.iter_rows(path), self._known_headings)
            if header and self._has_key_heading(header):
                name = f"{file.name}/{sheet_name}" if has_several_sheets else file.name
                body = self._load_body(header, rows)
                yield Table(uploads.clean_file_name(name), preamble, header, body, sheet_name)
            elif header:
                self._skip_sheet(file, sheet_name)

    def _skip_sheet(self, file: ImportFile, sheet_name: str) -> None:
        self.skipped_table_names.append(uploads.clean_file_name(f"{file.name}/{sheet_name}"))

    def _has_key_heading(self, header: TableRow) -> bool:
        headings = map(normalize_heading, header.cells)
        return not self._key_headings or not self._key_headings.isdisjoint(headings)

    def _load_body(self, header: TableRow, rows: Iterable[TableRow]) -> list[TableRow]:
        """Return `rows` as a list, marking a final row of totals as invalid."""
        body = []
        for row in rows:
            self._budget.add_rows(1)
            row.cells = list(map(sys.intern, row.cells))  # a repeated value then costs 8 bytes
            body.append(row)
        if (
            body
            and len(header.cells) > 1
            and normalize_heading(body[-1].cells[0]) in _TOTALS_LABELS
        ):
            body[-1].error = body[-1].error or "it looks like a row of totals"
        return body
