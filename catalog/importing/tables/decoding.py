"""Decoding of text files."""

import io
from typing import TextIO

from charset_normalizer import from_bytes

from catalog.importing.errors import BadInputError


def decode_lines(file_name: str, data: bytes) -> TextIO:
    """Return the lines of `data`, which is UTF-8, UTF-16 with a byte order mark, or Windows-1252.

    Valid UTF-8 is always read as UTF-8. Raise `BadInputError` if no encoding decodes `data`.
    """
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        # An empty sample disables statistical scoring, which can rank Windows-1252 above valid
        # UTF-8. The first encoding that decodes `data` is returned.
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,  # "charset=..." in a cell is not a declaration
    ).best()
    if match is None:
        raise BadInputError(f"{file_name} is not text in UTF-8, UTF-16 or Windows-1252.")
    # Decode lazily: keeping a decoded copy of millions of ratings would double the memory use.
    return io.TextIOWrapper(io.BytesIO(data), match.encoding.replace("utf_8", "utf_8_sig"))
