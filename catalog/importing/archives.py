"""Size-limited reading of files in a directory or a zip. Any of the files may be gzipped."""

import gzip
import posixpath
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any

from catalog.importing.errors import BadInputError
from jobs.progress import ProgressTracker, ignore_progress

MAX_UNPACKED_FILE_BYTES = 1_500_000_000  # MovieLens 32M's ratings take 0.9 GB
# `zipfile` or `gzip` raises each of these for some kind of corruption.
CORRUPT_ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    LZMAError,
)
_CHUNK_BYTES = 1 << 20
_GZIP_SIGNATURE = b"\x1f\x8b"

type BundlePath = Path | zipfile.Path


class FileBundle:
    """The files of `directory`, on disk or in a zip, by lower-case name without ".gz"."""

    def __init__(
        self, directory: BundlePath, list_children: Callable[[Any], Iterable[BundlePath]]
    ) -> None:
        self._list_children = list_children
        self._paths_by_name: dict[str, BundlePath] = {}
        for path in sorted(list_children(directory), key=lambda path: path.name):
            self._paths_by_name.setdefault(path.name.lower().removesuffix(".gz"), path)

    def __contains__(self, name: str) -> bool:
        return name in self._paths_by_name

    def list_subdirectories(self) -> list[FileBundle]:
        paths = self._paths_by_name.values()
        return [FileBundle(path, self._list_children) for path in paths if path.is_dir()]

    def read_file(self, name: str) -> bytes:
        return b"".join(self.iter_chunks(name))

    def iter_chunks(
        self, name: str, label: str = "", progress: ProgressTracker = ignore_progress
    ) -> Iterator[bytes]:
        """Yield the content of the file `name` in chunks, and report `progress` under `label`."""
        path = self._paths_by_name[name]
        check_size = partial(check_file_size, path.name, MAX_UNPACKED_FILE_BYTES)
        declared_size = _get_declared_size(path)
        check_size(declared_size)
        chunks = _iter_checked_chunks(check_size, path.name, lambda: path.open("rb"))
        for _ in progress(label, range(declared_size // _CHUNK_BYTES)):
            yield from islice(chunks, 1)
        yield from chunks  # a gzipped file is longer than its declared size


@contextmanager
def open_bundle(path: Path) -> Iterator[FileBundle]:
    """Open the directory or zip at `path`."""
    if path.is_dir():
        yield FileBundle(path, Path.iterdir)
        return
    if not path.exists():
        raise BadInputError(f"There is no folder or zip at {path}.")
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise BadInputError(f"{path} is neither a folder nor a whole zip.") from error
    with archive:
        root = zipfile.Path(archive)
        # `zipfile.Path.iterdir` scans the whole archive for each directory, which is quadratic.
        children_by_directory = defaultdict(list)
        for name in root.root.namelist():
            parent_name = posixpath.dirname(name.rstrip("/"))
            children_by_directory[parent_name].append(zipfile.Path(root.root, name))
        yield FileBundle(root, lambda directory: children_by_directory[directory.at.rstrip("/")])


def read_with_size_check(
    check_size: Callable[[int], None], file_name: str, open_file: Callable[[], IO[bytes]]
) -> bytes:
    """Return the content of `open_file()`, decompressed if it is gzipped.

    Call `check_size` with the byte count after each chunk. Raise `BadInputError` if it is corrupt.
    """
    return b"".join(_iter_checked_chunks(check_size, file_name, open_file))


def _iter_checked_chunks(
    check_size: Callable[[int], None], file_name: str, open_file: Callable[[], IO[bytes]]
) -> Iterator[bytes]:
    byte_count = 0
    try:
        with open_file() as raw_file:
            is_gzipped = raw_file.read(len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE
            raw_file.seek(0)
            file = gzip.GzipFile(fileobj=raw_file, mode="rb") if is_gzipped else raw_file
            while chunk := file.read(_CHUNK_BYTES):
                byte_count += len(chunk)
                check_size(byte_count)
                yield chunk
    except CORRUPT_ARCHIVE_ERRORS as error:
        raise BadInputError(f"{file_name} cannot be read: {error}") from error


def check_file_size(file_name: str, max_bytes: int, byte_count: int) -> None:
    if byte_count > max_bytes:
        raise BadInputError(f"{file_name} holds over {max_bytes / 1e6:,g} MB, the limit.")


def _get_declared_size(path: BundlePath) -> int:
    if isinstance(path, Path):
        return path.stat().st_size
    return path.root.getinfo(path.at).file_size
