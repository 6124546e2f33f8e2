"""A WSGI application for the worker's tests. Only /upload accepts more than the default limit."""

import hashlib
import os
from pathlib import Path

from matinee.operations.web_server import worker
from matinee.operations.web_server.buffering import PREFLIGHT_KEY

MAX_UPLOAD_BYTES = 2_000_000
LARGE_RESPONSE_BYTES = 16_000_000  # more than the socket buffers hold

if timeout := os.environ.get("TEST_CLIENT_TIMEOUT_SECONDS"):
    worker.CLIENT_TIMEOUT_SECONDS = float(timeout)


def application(environ, start_response):
    path = environ["PATH_INFO"]
    if PREFLIGHT_KEY in environ:
        if path == "/upload" and int(environ["CONTENT_LENGTH"]) <= MAX_UPLOAD_BYTES:
            environ[PREFLIGHT_KEY] = MAX_UPLOAD_BYTES
        start_response("413 Content Too Large", [])
        return []
    start_response("200 OK", [])
    if path == "/large":
        return [bytes(LARGE_RESPONSE_BYTES)]
    if path == "/file":
        file = Path(__file__).open("rb")  # noqa: SIM115
        file.read(3)
        return environ["wsgi.file_wrapper"](file)
    body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH", 0)))
    return [hashlib.sha256(body).hexdigest().encode()]
