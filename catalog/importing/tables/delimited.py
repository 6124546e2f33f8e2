"""The parser of delimited text: CSV, TSV and their variants."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice
from statistics import median_high

from catalog.importing.tables.rows import (
    HEADER_SEARCH_ROWS,
    TableRow,
    is_blank_row,
    score_as_header,
    split_at_header,
)

DELIMITERS = "\t,;|"
MAX_ROW_LENGTH = 500_000  # characters; bounds the cells that the parser allocates for one row
_DETECTION_LINE_COUNT = 10_000


class DelimitedReader:
    """Detects the delimiter and header of `lines`, and yields the non-blank rows under the header.

    `known_headings` are the normalized headings that the caller expects. A malformed row is
    yielded with its `error` set, and does not affect the rows after it.
    """

    def __init__(self, lines: Iterable[str], known_headings: set[str]) -> None:
        lines = iter(lines)
        first_lines = list(islice(lines, _DETECTION_LINE_COUNT))
        self.delimiter = _detect_delimiter(first_lines, known_headings)
        self.preamble, self.header, self._body = split_at_header(
            _parse_rows(chain(first_lines, lines), self.delimiter), known_headings
        )

    def __iter__(self) -> Iterator[TableRow]:
        column_count = len(self.header.cells) if self.header else 0
        for row in self._body:
            if len(row.cells) > column_count and "".join(row.cells[column_count:]).strip():
                row.error = (
                    f"it has {len(row.cells)} values under {column_count} headings; "
                    f"put quotes around a value that holds {self.delimiter!r}"
                )
            yield row


def split_unquoted_rows(
    lines: Iterable[str], separator: str, min_cell_count: int
) -> Iterator[TableRow]:
    """Yield the non-blank rows of a file that has a fixed `separator`, no header and no quoting."""
    for line_number, line in enumerate(lines, 1):
        if line.strip():
            row = TableRow(line_number, line.rstrip("\n").split(separator))
            if len(row.cells) < min_cell_count:
                row.error = f"expected {min_cell_count} values separated by {separator!r}"
            yield row


def _detect_delimiter(lines: list[str], known_headings: set[str]) -> str:
    """Return the delimiter that gives `lines` the best header, or without one, most columns."""

    def score_delimiter(delimiter: str) -> tuple[int, ...]:
        rows = filterfalse(is_blank_row, _parse_rows(iter(lines), delimiter))
        first_rows = islice(rows, HEADER_SEARCH_ROWS)
        scores = [(*score_as_header(row, known_headings), len(row.cells)) for row in first_rows]
        best_score = max(scores, default=(0, 0, 0))
        known_count = best_score[0]
        # The median, so that a comma in one title does not split a plain list of titles.
        return best_score if known_count or not scores else median_high(scores)

    return max(DELIMITERS, key=score_delimiter)


def _parse_rows(lines: Iterator[str], delimiter: str) -> Iterator[TableRow]:
    """Yield the rows of `lines` in linear time. After a stray quotation mark, resume a line later.

    Each inner line of a malformed row ended inside quotes. A multi-line row that started there
    would be in the same parser state, and fail at the same position. So those lines are parsed
    singly, and only the last one can start a multi-line row.
    """
    row_lines: list[str] = []  # the lines that the parser has consumed for the current row
    line_number = 1

    def feed_parser(unparsed_lines: Iterable[str]) -> Iterator[str]:
        nonlocal line_number
        row_length = 0
        for line in unparsed_lines:
            if not row_lines:
                row_length = 0
                if line == "\n":
                    line_number += 1
                    continue
            row_lines.append(line)
            row_length += len(line)
            if row_length > MAX_ROW_LENGTH:
                raise csv.Error("the row exceeds MAX_ROW_LENGTH")
            yield line

    replayed_lines: list[str] = []
    while True:
        try:
            for cells in _parse_csv(feed_parser(chain(replayed_lines, lines)), delimiter):
                yield TableRow(line_number, cells)
                line_number += len(row_lines)
                row_lines.clear()
        except csv.Error:
            replayed_lines = [row_lines.pop()] if len(row_lines) > 1 else []
            for line in row_lines:
                yield _parse_single_line(line_number, line, delimiter)
                line_number += 1
            row_lines.clear()
        else:
            return


def _parse_single_line(line_number: int, line: str, delimiter: str) -> TableRow:
    """Parse `line` on its own, tolerating quotation marks that are misplaced but balanced."""
    if len(line) >= csv.field_size_limit():
        return TableRow(line_number, [line[:40]], "it is too long to be a row of a table")
    try:
        return TableRow(line_number, next(_parse_csv([line], delimiter)))
    except csv.Error:
        cells = next(_parse_csv([line.rstrip("\n")], delimiter, strict=False))
        error = "a quotation mark is not closed" if line.count('"') % 2 else ""
        return TableRow(line_number, cells, error)


def _parse_csv(lines: Iterable[str], delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
