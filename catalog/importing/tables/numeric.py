"""A vectorized path for ratings files that hold only numbers, many times faster than row by row."""

import io
import re
from collections.abc import Sequence

import numpy as np

from catalog.importing.errors import BadInputError
from catalog.importing.tables.column_reader import ColumnReader, ColumnSpec

_FIRST_LINE = re.compile(rb"[^\r\n]*\r?\n")
_NUMERIC_BYTES = b"0123456789.\r\n"
_RATING_COLUMN = 2


def read_numeric_columns(
    data: bytes, columns: Sequence[ColumnSpec], separator: str | None
) -> list[np.ndarray] | None:
    """Return an array for each of `columns` that `data` has, or None to use `ColumnReader`.

    `columns` are the user id, film id, rating and optional timestamp. The rating is read as a
    float and the others as integers. `separator` has the same meaning as for `ColumnReader`.
    """
    if separator:
        header, body, delimiter = b"", data, separator.encode()
    elif first_line := _FIRST_LINE.match(data):
        header, body, delimiter = first_line[0], data[first_line.end() :], b","
    else:
        return None
    if not body[:1].isdigit() or body.translate(None, _NUMERIC_BYTES + delimiter):
        return None

    try:
        header_reader = ColumnReader("", header, columns, separator)
    except BadInputError:
        return None
    indexes = [index for index in header_reader.column_indexes if index is not None]
    column_count = header.count(delimiter) + 1 if header else len(columns)
    if max(indexes) >= column_count:  # the header has a delimiter other than the comma
        return None

    dtype = [
        (str(index), float if index == indexes[_RATING_COLUMN] else np.int64)
        for index in range(column_count)
    ]
    try:
        rows = np.loadtxt(io.BytesIO(body.replace(delimiter, b",")), dtype, delimiter=",", ndmin=1)
    except ValueError:
        return None
    return [rows[str(index)] for index in indexes]
