"""PostgreSQL advisory locks, which work across machines and are released on disconnect."""

import logging
import math
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection

logger = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 0.1


class AdvisoryLock:
    """A session-level lock whose key is derived from `name`.

    Processes of different releases exclude each other only while `name` stays the same.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.key = zlib.crc32(f"matinee {name}".encode())

    @contextmanager
    def hold_exclusive(self, timeout_seconds: float = math.inf) -> Iterator[None]:
        """Wait for the lock, and hold it exclusively during the block.

        Raise `TimeoutError` if it is not free within `timeout_seconds`.
        """
        deadline = time.monotonic() + timeout_seconds
        # Poll, because Ctrl-C cannot interrupt a blocking call in the database driver.
        if not self._call_function("pg_try_advisory_lock"):
            logger.info("Waiting for another process to finish %s", self.name)
            while not self._call_function("pg_try_advisory_lock"):
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"Another process has not finished {self.name}.")
                time.sleep(POLL_INTERVAL_SECONDS)
        try:
            yield
        finally:
            self._release_lock("pg_advisory_unlock")

    @contextmanager
    def try_hold_exclusive(self) -> Iterator[bool]:
        """Yield whether the lock was free. If so, hold it exclusively during the block."""
        is_acquired = self._call_function("pg_try_advisory_lock")
        try:
            yield is_acquired
        finally:
            if is_acquired:
                self._release_lock("pg_advisory_unlock")

    @contextmanager
    def hold_shared(self) -> Iterator[None]:
        """Hold the lock in shared mode during the block."""
        self.acquire_shared()
        try:
            yield
        finally:
            self._release_lock("pg_advisory_unlock_shared")

    def acquire_shared(self) -> None:
        """Hold the lock in shared mode until this connection closes."""
        self._call_function("pg_advisory_lock_shared")

    def is_locked(self) -> bool:
        """Return whether another session holds the lock, in either mode."""
        if not self._call_function("pg_try_advisory_lock"):
            return True
        return not self._call_function("pg_advisory_unlock")

    def _release_lock(self, function_name: str) -> None:
        with suppress(Error):  # a broken connection has released the lock already
            self._call_function(function_name)

    def _call_function(self, function_name: str) -> bool:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function_name}(%s)", [self.key])
            return bool(cursor.fetchone()[0])
