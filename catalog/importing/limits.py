"""The limits on an upload's content. Each applies to the sum over its files and worksheets."""

from catalog.importing.errors import LimitExceededError

MAX_UNPACKED_UPLOAD_BYTES = 250_000_000
# Real exports have a ratio of 3 to 30. The limit keeps time and memory proportional to the upload.
MAX_COMPRESSION_RATIO = 100
RATIO_EXEMPT_BYTES = 5_000_000  # an upload may unpack to this size at any ratio
MAX_ZIP_MEMBERS = 5_000
MAX_ROWS = 200_000
# A row costs about as much to import however well it compresses, so a compressed upload's size
# also limits its rows.
MIN_BYTES_PER_ROW = 8
SIZE_EXEMPT_ROWS = 5_000  # an upload of any size may have this many
MAX_LINES = 20 * MAX_ROWS  # a review may span many lines
MAX_CELLS = 10_000_000
MAX_JSON_CONTAINERS = 1_000_000  # per file, because only one document is in memory at a time


class ReadBudget:
    """Counts what is read from one upload, and raises `LimitExceededError` beyond a limit.

    A reader adds its counts before it allocates the corresponding objects.
    """

    def __init__(self, upload_name: str, upload_byte_count: int) -> None:
        self._upload_name = upload_name
        ratio_limit = max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * upload_byte_count)
        self.max_unpacked_bytes = min(ratio_limit, MAX_UNPACKED_UPLOAD_BYTES)
        self._upload_byte_count = upload_byte_count
        self._is_compressed = False
        self._row_count = self._line_count = self._cell_count = self._character_count = 0

    def add_rows(self, row_count: int) -> None:
        self._row_count += row_count
        if self._row_count > MAX_ROWS:
            raise self.build_error(MAX_ROWS, "rows")
        max_rows = max(SIZE_EXEMPT_ROWS, self._upload_byte_count // MIN_BYTES_PER_ROW)
        if self._is_compressed and self._row_count > max_rows:
            raise LimitExceededError(
                f"{self._upload_name} has over {max_rows:,} rows, the limit for its size. "
                "Upload it as an uncompressed CSV or JSON file, or split it in parts."
            )

    def add_lines(self, line_count: int) -> None:
        self._line_count += line_count
        if self._line_count > MAX_LINES:
            raise self.build_error(MAX_LINES, "lines")

    def add_cells(self, cell_count: int) -> None:
        self._cell_count += cell_count
        if self._cell_count > MAX_CELLS:
            raise self.build_error(MAX_CELLS, "cells")

    def add_characters(self, character_count: int) -> None:
        """Count text that the unpacked size omits, such as a workbook's shared strings."""
        self._character_count += character_count
        self.check_unpacked_size(self._character_count)

    def check_unpacked_size(self, byte_count: int) -> None:
        self._is_compressed |= byte_count > self._upload_byte_count
        if byte_count <= self.max_unpacked_bytes:
            return
        if self.max_unpacked_bytes == MAX_UNPACKED_UPLOAD_BYTES:
            raise self.build_error(MAX_UNPACKED_UPLOAD_BYTES // 10**6, "MB unpacked")
        raise LimitExceededError(
            f"{self._upload_name} unpacks to over {MAX_COMPRESSION_RATIO} times its size, "
            "the limit. Upload it as an uncompressed CSV or JSON file."
        )

    def build_error(self, max_count: int, unit: str) -> LimitExceededError:
        return LimitExceededError(
            f"{self._upload_name} has over {max_count:,} {unit}, the limit. Split it in parts."
        )
