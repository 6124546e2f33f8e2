"""Loading of JSON files, and conversion of their objects to records like a table's."""

import json
import reprlib
from collections.abc import Mapping
from typing import Any

from catalog.importing import limits, uploads
from catalog.importing.errors import BadInputError
from catalog.importing.tables import cells
from catalog.importing.tables.decoding import decode_lines
from catalog.importing.tables.table import Record
from catalog.importing.text import clean_text
from catalog.importing.uploads import ImportFile

type JsonObject = dict[str, Any]

# Byte order marks and whitespace, in any of the supported encodings.
_LEADING_BYTES = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
_SHALLOW_REPR = reprlib.Repr(maxlevel=0)  # `str` overflows the stack on a deeply nested value


def is_json(file: ImportFile) -> bool:
    start = file.data[:100].lstrip(_LEADING_BYTES)
    return start.startswith((b"[", b"{")) or file.name.lower().endswith(".json")


def count_values(file: ImportFile) -> int:
    """Return an upper bound on the number of values in `file`, without parsing it."""
    return file.data.count(b",") + _count_containers(file)


def load_json(file: ImportFile) -> Any:
    # The whole file is parsed in memory, where a container takes up to 40 times its size.
    uploads.check_upload_size(file.name, len(file.data))
    if _count_containers(file) > limits.MAX_JSON_CONTAINERS:
        raise BadInputError(
            f"{file.name} has over {limits.MAX_JSON_CONTAINERS:,} objects and arrays, the limit."
        )
    text = decode_lines(file.name, file.data).read()
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"it is not whole JSON ({error.msg})"
        raise BadInputError(f"{file.name}, line {error.lineno}: {cause}.") from error
    except (RecursionError, ValueError) as error:
        raise BadInputError(f"{file.name} is JSON too deep or too long to read.") from error


def build_record(file_name: str, position: int, values: Mapping[str, Any]) -> Record:
    """Return `values` as a record of text cells. The 1-based `position` is its line number."""
    return Record(
        file_name, position, {field: format_cell(value) for field, value in values.items()}
    )


def coerce_object(value: Any) -> JsonObject:
    """Return `value` if it is a JSON object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def coerce_list(value: Any) -> list[Any]:
    """Return `value` if it is a JSON array, and otherwise an empty one."""
    return value if isinstance(value, list) else []


def coerce_object_list(value: Any) -> list[JsonObject]:
    """Return the items of `value` as objects, or no items if it is not a JSON array."""
    return [coerce_object(item) for item in coerce_list(value)]


def _count_containers(file: ImportFile) -> int:
    return file.data.count(b"{") + file.data.count(b"[")


def format_cell(value: Any) -> str:
    if isinstance(value, list):
        return cells.join_values([_format_scalar(item) for item in value])
    return _format_scalar(value)


def _format_scalar(value: Any) -> str:
    if value is None or value is False:
        return ""
    return clean_text(_SHALLOW_REPR.repr(value) if isinstance(value, dict | list) else str(value))
