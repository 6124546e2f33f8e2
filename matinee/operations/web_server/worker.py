"""A gunicorn worker with a thread for each connection, and a timeout for each wait on a client.

gunicorn's threaded worker reads, runs the application and writes in one small pool, without a
timeout. Its ASGI worker has no header timeout, and under ASGI Django runs each request in a new
thread, which loses the database connection and its prepared statements.
"""

import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from gunicorn.workers.gthread import TConn, ThreadWorker

from matinee.operations.web_server.buffering import (
    BLOCK_BYTES,
    DEFAULT_MAX_BODY_BYTES,
    BufferedApplication,
)

CLIENT_TIMEOUT_SECONDS = 60  # for a request's headers, and for each block of a body
EVICTION_TIMEOUT_SECONDS = 0.25  # replaces it while the worker is at its connection limit


class BufferingWorker(ThreadWorker):
    """Runs the application in `--threads` threads, which never wait for a client."""

    def init_process(self) -> None:
        # The monotonic time since which each connection's thread has waited for its client.
        self.wait_start_times: dict[socket.socket, float] = {}
        super().init_process()

    def get_thread_pool(self) -> ThreadPoolExecutor:
        """Return the pool of connection threads. It starts a thread only if none is idle."""
        return ThreadPoolExecutor(self.worker_connections, "connection")

    def load_wsgi(self) -> None:
        super().load_wsgi()
        self.application = BufferedApplication(self.wsgi, self.cfg.threads)
        self.wsgi: Any = self._serve_request

    def run(self) -> None:
        super().run()
        for client_socket in self.wait_start_times.copy():  # their threads would block the exit
            self._disconnect_client(client_socket)

    def handle(self, conn: TConn) -> bool:
        """Serve one request in a connection thread, and return whether to keep `conn` alive."""
        conn.data_ready = True  # skips gunicorn's own wait for the first byte
        self._restart_timeout(conn.sock)
        try:
            should_keep_alive = super().handle(conn)
            if not should_keep_alive:
                self._discard_remaining_input(conn.sock)
            return should_keep_alive
        finally:
            self.wait_start_times.pop(conn.sock, None)

    def handle_request(self, req: Any, conn: TConn) -> bool:
        headers = dict(req.headers)
        is_large = int(headers.get("CONTENT-LENGTH", 0)) > DEFAULT_MAX_BODY_BYTES
        if is_large or "TRANSFER-ENCODING" in headers:
            req.force_close()  # the body may remain unread, and the response must announce that
        return super().handle_request(req, conn)

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        """Run one iteration of the main loop, after disconnecting the clients that timed out."""
        start_times = self.wait_start_times.copy()
        now = time.monotonic()
        for client_socket, start_time in start_times.items():
            if now - start_time > CLIENT_TIMEOUT_SECONDS:
                self._disconnect_client(client_socket)
        if self.nr_conns >= self.worker_connections:
            timeout = min(timeout, EVICTION_TIMEOUT_SECONDS / 2)
            slowest_socket = min(start_times, key=start_times.__getitem__, default=None)
            if slowest_socket and now - start_times[slowest_socket] > EVICTION_TIMEOUT_SECONDS:
                self._disconnect_client(slowest_socket)
        super().wait_for_and_dispatch_events(timeout)

    def _serve_request(
        self, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterator[bytes]:
        """Act as the WSGI application, in a connection thread."""
        client_socket = environ["gunicorn.socket"]
        request_body = environ["wsgi.input"]

        def read_block() -> bytes:
            self._restart_timeout(client_socket)
            block = request_body.read(BLOCK_BYTES)
            self.wait_start_times.pop(client_socket, None)
            return block

        self.wait_start_times.pop(client_socket, None)  # the application's time is not the client's
        response = self.application.get_response(environ, read_block)
        with response.body:
            start_response(response.status, response.headers)
            while True:
                self._restart_timeout(client_socket)
                if not (block := response.body.read(BLOCK_BYTES)):
                    return
                yield block

    def _discard_remaining_input(self, client_socket: socket.socket) -> None:
        """Read until the client closes, because unread input would reset the connection.

        A client that is still sending a refused body would then lose the response. gunicorn does
        the same in its main loop, where each client that stays connected blocks all others.
        """
        self._restart_timeout(client_socket)
        with suppress(OSError):
            client_socket.shutdown(socket.SHUT_WR)
            while client_socket.recv(BLOCK_BYTES):
                pass

    def _restart_timeout(self, client_socket: socket.socket) -> None:
        self.wait_start_times[client_socket] = time.monotonic()

    def _disconnect_client(self, client_socket: socket.socket) -> None:
        """Interrupt the blocking call on `client_socket`. Its thread then releases it."""
        self.wait_start_times.pop(client_socket, None)
        with suppress(OSError):
            client_socket.shutdown(socket.SHUT_RDWR)
