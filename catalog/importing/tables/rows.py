"""Table rows, and detection of the header among them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, filterfalse, islice

from catalog import titles
from catalog.importing.errors import BadInputError

HEADER_SEARCH_ROWS = 20
_MAX_HEADING_LENGTH = 100
_MAX_SCORED_COLUMNS = 256
_BLANK_ROW_TEXTS = {"", "```"}  # a table copied from a chat has code fences around it


@dataclass(slots=True)
class TableRow:
    """The raw cells of a row that starts at `line_number`. `error` is set if it is malformed."""

    line_number: int
    cells: list[str]
    error: str = ""


def normalize_heading(heading: str) -> str:
    """Return `heading` without case, accents, punctuation and spaces, unless nothing remains."""
    return _normalize_short_heading(heading[:_MAX_HEADING_LENGTH])


@lru_cache(maxsize=1000)  # each table looks up the same spellings
def _normalize_short_heading(heading: str) -> str:
    return titles.normalize_text(heading).replace(" ", "") or heading


def normalize_spellings(spellings_by_column: Iterable[Iterable[str]]) -> set[str]:
    return {normalize_heading(spelling) for spelling in chain.from_iterable(spellings_by_column)}


def score_as_header(row: TableRow, known_headings: set[str]) -> tuple[int, int]:
    """Return the number of `known_headings` in `row`, then its number of distinct cells."""
    headings = {normalize_heading(cell) for cell in row.cells[:_MAX_SCORED_COLUMNS] if cell.strip()}
    return len(headings & known_headings), len(headings)


def is_blank_row(row: TableRow) -> bool:
    return "".join(row.cells).strip() in _BLANK_ROW_TEXTS


def split_at_header(
    rows: Iterable[TableRow], known_headings: set[str]
) -> tuple[list[TableRow], TableRow | None, Iterator[TableRow]]:
    """Return the non-blank `rows` as (preamble, header, body). The body is read lazily.

    The header is the best-scoring of the first `HEADER_SEARCH_ROWS` rows, and None if all rows
    are blank. The body omits copies of a header with several headings.
    """
    non_blank_rows = filterfalse(is_blank_row, rows)
    first_rows = list(islice(non_blank_rows, HEADER_SEARCH_ROWS))
    if not first_rows:
        return [], None, non_blank_rows
    header = max(first_rows, key=lambda row: score_as_header(row, known_headings))
    header_index = first_rows.index(header)
    body: Iterator[TableRow] = chain(first_rows[header_index + 1 :], non_blank_rows)
    # Concatenated exports repeat the header. Under a single heading, an equal row may be data:
    # "Film" is also a title.
    if sum(bool(cell.strip()) for cell in header.cells) > 1:
        body = (row for row in body if row.cells != header.cells)
    return first_rows[:header_index], header, body


class HeaderIndex:
    """Finds the columns of `header` by heading. `file_name` is for error messages."""

    def __init__(self, file_name: str, header: TableRow) -> None:
        self._location = f"{file_name}, line {header.line_number}"
        self._indexes_by_heading: dict[str, int] = {}
        self._repeated_headings = set()
        for index, heading in enumerate(map(normalize_heading, header.cells)):
            if self._indexes_by_heading.setdefault(heading, index) != index:
                self._repeated_headings.add(heading)

    def find_column(self, spellings: Iterable[str]) -> int | None:
        """Return the index of the first of `spellings` that the header has, or None.

        Raise `BadInputError` if two columns have that heading.
        """
        for heading in map(normalize_heading, spellings):
            if heading in self._repeated_headings:
                raise BadInputError(
                    f"{self._location}: two columns are named {heading}. Rename or remove one."
                )
            if heading in self._indexes_by_heading:
                return self._indexes_by_heading[heading]
        return None
