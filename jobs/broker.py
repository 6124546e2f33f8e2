"""A kombu transport that stores each message as a file, so that a site needs no broker service.

kombu's filesystem transport writes messages and routing tables in place: a crash can leave a
truncated file that stops every later worker. This one implements the same extension interface
(`kombu.transport.virtual`) with atomic writes, and keeps routes in memory.
"""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class DirectoryChannel(virtual.Channel):
    """Stores messages as TIMESTAMP_UUID.QUEUE.msg in the transport option `directory`."""

    @property
    def directory(self) -> Path:
        return Path(self.connection.client.transport_options["directory"])

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        self.directory.mkdir(mode=0o700, exist_ok=True)
        temporary_path = self.directory / f"{time.time_ns()}_{uuid.uuid4()}.part"
        temporary_path.write_text(dumps(message), "utf-8")
        temporary_path.rename(temporary_path.with_suffix(f".{queue}.msg"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in self._list_message_paths(queue):
            # Skip a file that another reader took or that is corrupt: the job is published again.
            with suppress(OSError, ValueError):
                content = path.read_bytes()
                path.unlink()  # succeeds for exactly one reader
                return loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._list_message_paths(queue))

    def _purge(self, queue: str) -> int:
        paths = self._list_message_paths(queue)
        for path in paths:
            path.unlink(missing_ok=True)
        return len(paths)

    def _list_message_paths(self, queue: str) -> list[Path]:
        """Return the files of `queue`, oldest first. A missing directory has none."""
        return sorted(self.directory.glob(f"*.{queue}.msg"))


class DirectoryTransport(virtual.Transport):
    Channel = DirectoryChannel
    driver_type = driver_name = "directory"
    # Without an event loop, Celery's processes share one lock and hang if its holder is killed.
    implements = virtual.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.call_repeatedly(self.polling_interval, self._deliver_pending_messages, connection)

    def _deliver_pending_messages(self, connection: Any) -> None:
        with suppress(TimeoutError):  # the queues are empty, or the prefetch limit is reached
            while True:
                self.drain_events(connection, timeout=0)
