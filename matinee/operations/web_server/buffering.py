"""Run a WSGI application in a thread pool, with buffered request and response bodies."""

import errno
import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

BLOCK_BYTES = 64 * 1024
MAX_MEMORY_BUFFER_BYTES = 256 * 1024  # a larger body moves to a temporary file
DEFAULT_MAX_BODY_BYTES = 500_000  # holds the longest review, percent-encoded

# A larger body is read only after a preflight: a call of the application with an empty input and
# this key set to None. To accept the body, the application sets the key to its limit in bytes.
# Otherwise its response goes to the client.
PREFLIGHT_KEY = "matinee.max_body_bytes"


def _create_buffer() -> IO[bytes]:
    return SpooledTemporaryFile(MAX_MEMORY_BUFFER_BYTES)


@dataclass
class BufferedResponse:
    status: str = ""
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: IO[bytes] = field(default_factory=_create_buffer)

    def start_response(
        self, status: str, headers: list[tuple[str, str]], exc_info: Any = None
    ) -> Callable[[bytes], object]:
        self.status, self.headers = status, headers
        return self.body.write


class BufferedApplication:
    def __init__(self, application: WSGIApplication, thread_count: int) -> None:
        self._application = application
        self._pool = ThreadPoolExecutor(thread_count, "application")

    def get_response(
        self, environ: WSGIEnvironment, read_block: Callable[[], bytes]
    ) -> BufferedResponse:
        """Return the complete response to `environ`. The caller must close its body.

        `read_block` returns the next block of the request body, or b"" at its end. It is called
        only in the caller's thread.
        """
        is_chunked = environ.pop("HTTP_TRANSFER_ENCODING", None) is not None
        content_length = int(environ.get("CONTENT_LENGTH", 0))
        if not (content_length or is_chunked):
            return self._run_in_pool(environ | {"wsgi.input": io.BytesIO()})

        max_bytes = DEFAULT_MAX_BODY_BYTES
        block = b""
        with _create_buffer() as body:
            while True:
                known_length = max(content_length, body.tell() + len(block))
                if known_length > max_bytes:
                    preflight = _replace_body(environ, io.BytesIO(), known_length)
                    preflight[PREFLIGHT_KEY] = None
                    response = self._run_in_pool(preflight)
                    if preflight[PREFLIGHT_KEY] is None:
                        return response
                    response.body.close()
                    max_bytes = preflight[PREFLIGHT_KEY]
                body.write(block)
                if not (block := read_block()):
                    break
            if body.tell() < content_length:
                raise ConnectionResetError(errno.ECONNRESET, "The request body is incomplete.")
            body.seek(0)
            return self._run_in_pool(_replace_body(environ, body, known_length))

    def _run_in_pool(self, environ: WSGIEnvironment) -> BufferedResponse:
        return self._pool.submit(self._run_application, environ).result()

    def _run_application(self, environ: WSGIEnvironment) -> BufferedResponse:
        """Consume and close the response here too, because both use this thread's connection."""
        response = BufferedResponse()
        chunks = self._application(environ, response.start_response)
        try:
            file = getattr(chunks, "filelike", None)  # set by `wsgi.file_wrapper`
            if isinstance(file, io.BufferedReader | io.BufferedRandom):
                response.body.close()
                response.body = os.fdopen(os.dup(file.fileno()), "rb")  # a file needs no copy
                start_offset = file.tell()
            else:
                for chunk in chunks:
                    response.body.write(chunk)
                start_offset = 0
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
        response.body.seek(start_offset)
        return response


def _replace_body(environ: WSGIEnvironment, body: IO[bytes], length: int) -> WSGIEnvironment:
    return environ | {"wsgi.input": body, "CONTENT_LENGTH": str(length)}
