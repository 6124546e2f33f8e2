r"""Streams one of IMDb's files: gzipped UTF-8 with a header, tabs, no quoting, and \N for null."""

import gzip
import logging
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from io import BufferedIOBase
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from catalog.sources.http_client import ServiceError
from jobs.progress import ProgressTracker

logger = logging.getLogger(__name__)

BLOCK_BYTES = 8 << 20  # uncompressed
MAX_LINE_BYTES = 1 << 19
BYTES_PER_PROGRESS_STEP = 4 << 20  # compressed
MAX_DIGIT_COUNT = 10
# A few malformed rows are skipped. Above both of these limits, the format has changed.
MAX_MALFORMED_COUNT = 10
MAX_MALFORMED_SHARE = 0.01

type ColumnParser = Callable[[pa.Array], pa.Array]  # from strings; null for an invalid value


def parse_text(strings: pa.Array) -> pa.Array:
    return strings


def parse_integers(strings: pa.Array) -> pa.Array:
    is_short = pc.less_equal(pc.binary_length(strings), MAX_DIGIT_COUNT)
    return _cast_valid(strings, pc.and_(pc.ascii_is_decimal(strings), is_short), pa.int64())


def parse_decimals(strings: pa.Array) -> pa.Array:
    return _cast_valid(strings, pc.match_substring_regex(strings, r"^\d+(\.\d+)?$"), pa.float64())


def parse_ids(strings: pa.Array) -> pa.Array:
    """Return the numbers in ids such as "tt0133093" and "nm0000206"."""
    return parse_integers(pc.ascii_ltrim(strings, "tnm"))


def read_blocks(
    path: Path, parsers: Mapping[str, ColumnParser], progress: ProgressTracker
) -> Iterator[pa.Table]:
    """Yield the rows of `path` in blocks, or raise `ServiceError`, at the latest after the last.

    `parsers` names the columns to read. Rows without a value in the first of them are omitted.
    """
    offsets = range(BYTES_PER_PROGRESS_STEP, path.stat().st_size, BYTES_PER_PROGRESS_STEP)
    try:
        with path.open("rb") as compressed_file, gzip.open(compressed_file) as file:
            parser = _BlockParser(path.name, file.readline(MAX_LINE_BYTES), parsers)
            for end_offset in progress(f"Reading {path.name}", [*offsets, math.inf]):
                while compressed_file.tell() < end_offset and (block := _read_lines(file)):
                    yield parser.parse_block(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ServiceError(f"IMDb's {path.name} is not a complete gzip file: {error}.") from error
    except pa.ArrowInvalid as error:
        raise ServiceError(f"IMDb's {path.name} is not tab-separated UTF-8 text.") from error
    parser.check_malformed_count()


class _BlockParser:
    def __init__(self, file_name: str, header: bytes, parsers: Mapping[str, ColumnParser]) -> None:
        self.file_name = file_name
        self.parsers = parsers
        names_by_key = {name.casefold(): name for name in parsers}
        headings = map(str.strip, header.decode("utf-8-sig", "replace").casefold().split("\t"))
        self.column_names = [names_by_key.get(heading, heading) for heading in headings]
        self.row_count = 0
        self.malformed_count = 0
        if not header:
            raise ServiceError(f"IMDb's {file_name} is empty.")
        if missing_names := [name for name in parsers if name not in self.column_names]:
            raise ServiceError(
                f"The header of IMDb's {file_name} has changed: "
                f"it has no column {' or '.join(missing_names)}."
            )

    def parse_block(self, block: bytes) -> pa.Table:
        # Not `csv.open_csv`, whose read-ahead makes its memory use depend on the consumer's speed.
        strings = csv.read_csv(
            pa.BufferReader(block.replace(b"\0", b"")),  # PostgreSQL cannot store NUL
            csv.ReadOptions(column_names=self.column_names, use_threads=False),
            csv.ParseOptions(delimiter="\t", quote_char=False, invalid_row_handler=self._skip_row),
            csv.ConvertOptions(
                include_columns=list(self.parsers),
                column_types=dict.fromkeys(self.parsers, pa.string()),
                null_values=[r"\N", ""],
                strings_can_be_null=True,
            ),
        )
        columns = {name: parse(strings[name]) for name, parse in self.parsers.items()}
        self.row_count += len(strings)
        for name, column in columns.items():
            self.malformed_count += column.null_count - strings[name].null_count
        table = pa.table(columns)
        return table.filter(table.column(0).is_valid()) if table.column(0).null_count else table

    def check_malformed_count(self) -> None:
        message = (
            f"IMDb's {self.file_name} has {self.malformed_count:,} malformed values "
            f"in {self.row_count:,} rows."
        )
        if self.malformed_count > max(MAX_MALFORMED_COUNT, self.row_count * MAX_MALFORMED_SHARE):
            raise ServiceError(f"{message} Its format may have changed.")
        if self.malformed_count:
            logger.warning("%s They were skipped.", message)

    def _skip_row(self, row: csv.InvalidRow) -> str:
        self.row_count += 1
        self.malformed_count += 1
        return "skip"


def _read_lines(file: BufferedIOBase) -> bytes:
    return file.read(BLOCK_BYTES) + file.readline(MAX_LINE_BYTES)


def _cast_valid(strings: pa.Array, valid_mask: pa.Array, data_type: pa.DataType) -> pa.Array:
    return pc.if_else(valid_mask, strings, None).cast(data_type)
