"""The worker under a real gunicorn, with one application thread."""

import hashlib
import os
import random
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import requests

from matinee.operations.web_server.buffering import DEFAULT_MAX_BODY_BYTES
from tests.matinee.operations.web_server import application
from tests.support.processes import REPOSITORY_ROOT

CONNECTION_LIMIT = 50
REQUEST_TIMEOUT = 30  # seconds; below the worker's own timeout, which would release a thread
HALF_HEADER = b"GET / HTTP/1.1\r\nHost: a\r\nAccept"
HALF_BODY = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\nabc"
STALLED_REQUESTS = {
    "no bytes": b"",
    "half a header": HALF_HEADER,
    "half a body": HALF_BODY,
    "half a chunk": b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nff\r\nabc",
    "refused body": b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 200000000\r\n\r\nabc",
    "no close": b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n",
}


@contextmanager
def run_gunicorn(**environment):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            *(sys.executable, "-m", "gunicorn", application.__name__, "--no-control-socket"),
            "--worker-class=matinee.operations.web_server.worker.BufferingWorker",
            f"--bind=fd://{listener.fileno()}",
            f"--worker-connections={CONNECTION_LIMIT}",
            "--graceful-timeout=1",
        ]
        with subprocess.Popen(
            command, cwd=REPOSITORY_ROOT, env=os.environ | environment, pass_fds=[listener.fileno()]
        ) as process:
            try:
                yield listener.getsockname()[1]
            finally:
                process.terminate()


@pytest.fixture(scope="module")
def port():
    with run_gunicorn() as port:
        yield port


@contextmanager
def open_connections(port, data, connection_count):
    with ExitStack() as stack:
        connections = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port), REQUEST_TIMEOUT))
            for _ in range(connection_count)
        ]
        for connection in connections:
            connection.sendall(data)
        yield connections


def post_body(port, path, body):
    return requests.post(f"http://127.0.0.1:{port}{path}", body, timeout=REQUEST_TIMEOUT)


@pytest.mark.parametrize("name", STALLED_REQUESTS)
def test_stalled_clients_beyond_the_connection_limit_block_no_request(port, name):
    with open_connections(port, STALLED_REQUESTS[name], CONNECTION_LIMIT + 20):
        assert post_body(port, "/", b"").ok


def test_slow_readers_block_no_request_and_receive_the_whole_response(port):
    with open_connections(port, b"GET /large HTTP/1.0\r\n\r\n", 3) as connections:
        for connection in connections:
            connection.recv(1, socket.MSG_PEEK)
        assert post_body(port, "/", b"").ok
        with connections[0].makefile("rb") as response:
            body = response.read().partition(b"\r\n\r\n")[2]
        assert len(body) == application.LARGE_RESPONSE_BYTES


def test_file_is_sent_from_its_current_offset(port):
    assert post_body(port, "/file", b"").content == Path(application.__file__).read_bytes()[3:]


def test_stalled_client_is_disconnected_without_a_response():
    with run_gunicorn(TEST_CLIENT_TIMEOUT_SECONDS="0.2") as port:
        for data in (HALF_HEADER, HALF_BODY):
            with open_connections(port, data, 1) as [connection]:
                assert connection.recv(100) == b""


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "max_bytes"),
    [("/", DEFAULT_MAX_BODY_BYTES), ("/upload", application.MAX_UPLOAD_BYTES)],
)
def test_body_is_passed_whole_up_to_its_limit(port, path, max_bytes, is_chunked):
    def post_bytes(body):
        return post_body(port, path, iter([body[:7], body[7:]]) if is_chunked else body)

    body = random.Random(0).randbytes(max_bytes)
    assert post_bytes(body).text == hashlib.sha256(body).hexdigest()
    assert post_bytes(body + b"x").status_code == 413
    assert post_bytes(body * 10).status_code == 413


@pytest.mark.parametrize(
    "body_start",
    [
        b"Content-Length: 200000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + bytes(2 * DEFAULT_MAX_BODY_BYTES),
    ],
    ids=["declared", "chunked"],
)
def test_oversized_body_is_refused_before_it_has_arrived(port, body_start):
    with open_connections(port, b"POST / HTTP/1.1\r\nHost: a\r\n" + body_start, 1) as [connection]:
        response = connection.recv(1000)
    assert response.startswith(b"HTTP/1.1 413")
    assert b"Connection: close" in response
