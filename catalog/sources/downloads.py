"""Conditional, resumable downloads of large files."""

import hashlib
import math
from http import HTTPStatus
from pathlib import Path

from catalog.sources.http_client import (
    CHUNK_BYTES,
    ExternalService,
    Response,
    ServiceError,
    TransientError,
    call_with_retries,
    send_request,
)
from jobs.progress import ProgressTracker

DOWNLOAD_TIMEOUT_SECONDS = 30  # without receiving any data
BYTES_PER_PROGRESS_STEP = 1 << 20


class MissingFileError(ServiceError):
    """A download that the host answered with a 404."""


def download_file(
    service: ExternalService,
    url: str,
    path: Path,
    *,
    max_bytes: int,
    progress: ProgressTracker,
    known_version: str = "",
) -> str:
    """Make `path` a copy of the file at `url`, and return the version of that file.

    The version is an opaque string that changes with the content. An unchanged file costs one
    conditional request. A caller that has deleted `path` can pass its `known_version`: if that
    is returned, `path` may not exist. An interrupted download resumes, also in a later call,
    and `path` is replaced only when it is complete. This retries, so use it only in jobs.
    """
    local_copy = _LocalCopy(path)

    def attempt_download() -> str:
        service.check_rate_limit()
        version = local_copy.get_complete_version() or known_version
        headers = local_copy.build_range_headers() or _build_conditional_headers(version)
        # Identity, so that lengths and offsets are those of the file itservice.
        headers["Accept-Encoding"] = "identity"
        with (
            service.translate_network_errors(),
            send_request(url, headers=headers, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response,
        ):
            if response.status_code == HTTPStatus.NOT_MODIFIED and version:
                return version
            _save_response(service, response, local_copy, max_bytes, progress)
        return local_copy.commit_partial_file()

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return call_with_retries(attempt_download)
    except OSError as error:
        raise ServiceError(f"Could not save {path.name}: {error.strerror}.") from error


def _save_response(
    service: ExternalService,
    response: Response,
    local_copy: _LocalCopy,
    max_bytes: int,
    progress: ProgressTracker,
) -> None:
    """Write the body of `response` to the partial file of `local_copy`."""
    file_name = local_copy.path.name
    status = response.status_code
    if status == HTTPStatus.NOT_FOUND:
        raise MissingFileError(
            f"{service.name} has no file {file_name}. {service.authorization_hint}"
        )
    if status not in {HTTPStatus.PARTIAL_CONTENT, HTTPStatus.RANGE_NOT_SATISFIABLE}:
        service.check_status(response)
        local_copy.start_partial_file(_get_version(response))
    elif not local_copy.is_continued_by(response):
        local_copy.discard_partial_file()
        raise TransientError(f"{service.name} could not resume the download of {file_name}.")

    def check_size(byte_count: int) -> None:
        if byte_count > max_bytes:
            local_copy.discard_partial_file()
            raise ServiceError(f"{file_name} is over {max_bytes:,} bytes, the limit.")

    with local_copy.partial_path.open("ab") as file:
        content_length = response.headers.get("Content-Length", "")
        total_bytes = file.tell() + (int(content_length) if content_length.isdecimal() else 0)
        check_size(total_bytes)
        chunks = response.iter_content(CHUNK_BYTES)
        offsets = range(0, total_bytes, BYTES_PER_PROGRESS_STEP)
        # The last step reads to the end, since the length may be unknown.
        for end_offset in progress(f"Downloading {file_name}", [*offsets[1:], math.inf]):
            while file.tell() < end_offset and (chunk := next(chunks, b"")):
                file.write(chunk)
                check_size(file.tell())


class _LocalCopy:
    """A downloaded file and its unfinished successor, each with its version in a sidecar file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.partial_path = path.with_name(f"{path.name}.part")

    def get_complete_version(self) -> str:
        return self._read_version(self.path)

    def build_range_headers(self) -> dict[str, str]:
        """Return the headers that request the rest of the partial file, if it can be resumed."""
        version = self._read_version(self.partial_path)
        if not version or version.startswith("W/"):  # RFC 9110 forbids a weak ETag in If-Range
            return {}
        return {"Range": f"bytes={self.partial_path.stat().st_size}-", "If-Range": version}

    def is_continued_by(self, response: Response) -> bool:
        """Return whether the body of `response` is the rest of the partial file."""
        version = self._read_version(self.partial_path)
        if not version or _get_version(response) not in {"", version}:
            return False
        expected_prefix = f"bytes {self.partial_path.stat().st_size}-"
        return response.headers.get("Content-Range", "").startswith(expected_prefix)

    def start_partial_file(self, version: str) -> None:
        self.partial_path.write_bytes(b"")
        self._get_version_path(self.partial_path).write_text(version)

    def discard_partial_file(self) -> None:
        self.partial_path.unlink(missing_ok=True)

    def commit_partial_file(self) -> str:
        """Replace the complete file with the partial one, and return its version."""
        version = self._read_version(self.partial_path)
        if not version:
            with self.partial_path.open("rb") as file:
                version = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        # In this order, a crash never leaves a file with another file's version.
        self.path.unlink(missing_ok=True)
        self._get_version_path(self.path).write_text(version)
        self.partial_path.replace(self.path)
        return version

    def _read_version(self, path: Path) -> str:
        version_path = self._get_version_path(path)
        return version_path.read_text() if path.exists() and version_path.exists() else ""

    def _get_version_path(self, path: Path) -> Path:
        return path.with_name(f"{path.name}.version")


def _get_version(response: Response) -> str:
    return response.headers.get("ETag") or response.headers.get("Last-Modified", "")


def _build_conditional_headers(version: str) -> dict[str, str]:
    if not version or version.startswith("sha256:"):
        return {}
    return {"If-Modified-Since" if version.endswith("GMT") else "If-None-Match": version}
