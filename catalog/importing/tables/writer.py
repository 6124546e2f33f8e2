"""CSV output in which a spreadsheet program evaluates no cell as a formula."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")


def format_csv_row(values: Iterable[object]) -> str:
    """Return `values` as one CSV row, with its line ending."""
    return format_escaped_csv_row(map(escape_formula, values))


def format_escaped_csv_row(cells: Iterable[object]) -> str:
    """Like `format_csv_row`, for `cells` that the caller has already made safe."""
    output = io.StringIO()
    csv.writer(output).writerow(cells)
    return output.getvalue()


def escape_formula(value: object) -> str:
    """Return `value` as text, prefixed with an apostrophe if it would start a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA_PREFIX.match(text) else text


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell) else cell
