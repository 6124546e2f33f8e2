"""Streams selected columns of a file that must have no invalid row, such as a dataset's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from catalog.importing.errors import BadInputError
from catalog.importing.tables.decoding import decode_lines
from catalog.importing.tables.delimited import DelimitedReader, split_unquoted_rows
from catalog.importing.tables.rows import (
    HEADER_SEARCH_ROWS,
    HeaderIndex,
    TableRow,
    normalize_spellings,
)


@dataclass(frozen=True)
class ColumnSpec:
    """The headings that a column may have, in order of preference."""

    spellings: tuple[str, ...]
    required: bool = True


class ColumnReader:
    """Reads `columns` from `data` without keeping its rows in memory.

    With a `separator`, the file has no header and its columns are in the order of `columns`.
    Otherwise they are found by heading, and a missing required column raises `BadInputError`.
    """

    def __init__(
        self,
        file_name: str,
        data: bytes,
        columns: Sequence[ColumnSpec],
        separator: str | None = None,
    ) -> None:
        self._file_name = file_name
        self._rows: Iterable[TableRow]
        self.column_indexes: list[int | None]  # None for an optional column that is absent
        lines = decode_lines(file_name, data)
        if separator:
            required_count = sum(column.required for column in columns)
            self._rows = split_unquoted_rows(lines, separator, required_count)
            self.column_indexes = list(range(len(columns)))
        else:
            known_headings = normalize_spellings(column.spellings for column in columns)
            self._rows = reader = DelimitedReader(lines, known_headings)
            self.column_indexes = self._find_columns(reader.header or TableRow(1, []), columns)

    def for_each_row(self, handle_row: Callable[..., object], line_offset: int = 0) -> None:
        """Call `handle_row` with each row's cells, one argument per column, "" where absent.

        Raise `BadInputError` with the line number for a malformed row, and for a `ValueError`
        from `handle_row`. `line_offset` is the number of the file's lines that `data` omits.
        """
        # Padding supplies the cells that a short row lacks. Index -1 is always a padding cell.
        indexes = [-1 if index is None else index for index in self.column_indexes]
        padding = [""] * (max(indexes) + 2)
        for row in self._rows:
            try:
                if row.error:
                    raise ValueError(row.error)
                if "\0" in "".join(row.cells):
                    raise ValueError("it holds a NUL character, so this is not a text file")
                cells = row.cells + padding
                handle_row(*[cells[index] for index in indexes])
            except ValueError as error:
                message = f"{self._file_name}, line {row.line_number + line_offset}: {error}"
                raise BadInputError(message) from error

    def _find_columns(self, header: TableRow, columns: Sequence[ColumnSpec]) -> list[int | None]:
        header_index = HeaderIndex(self._file_name, header)
        indexes = []
        for column in columns:
            index = header_index.find_column(column.spellings)
            if index is None and column.required:
                required_names = ", ".join(spec.spellings[0] for spec in columns if spec.required)
                raise BadInputError(
                    f"{self._file_name}, line 1: no header with the columns {required_names}, "
                    f"here or in the next {HEADER_SEARCH_ROWS - 1} lines"
                )
            indexes.append(index)
        return indexes
