"""Build an export in a temporary file, within limits on concurrency and rate."""

import math
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from django.http import FileResponse
from rest_framework.throttling import UserRateThrottle

from database.locks import AdvisoryLock

EXPORT_BATCH_SIZE = 500  # the rows that an export holds in memory
MAX_EXPORTS_PER_PROCESS = 2  # half of the application threads
BUSY_RETRY_SECONDS = 5

_export_slots = threading.BoundedSemaphore(MAX_EXPORTS_PER_PROCESS)


class ExportThrottledError(Exception):
    def __init__(self, message: str, retry_after_seconds: int = BUSY_RETRY_SECONDS) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ExportRateThrottle(UserRateThrottle):
    scope = "export"
    rate = "30/hour"


def build_export_response(request: Any, write_export: Callable[[IO[bytes]], str]) -> FileResponse:
    """Return an attachment from `write_export`, which fills a file and returns its name.

    Raise `ExportThrottledError` if `request.user` may not export now.
    """
    with _reserve_export_slot(request), ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile())
        file_name = write_export(file)
        file.seek(0)
        stack.pop_all()  # the response closes the file
    content_type = "text/csv; charset=utf-8" if file_name.endswith(".csv") else "application/zip"
    return FileResponse(file, as_attachment=True, filename=file_name, content_type=content_type)


@contextmanager
def _reserve_export_slot(request: Any) -> Iterator[None]:
    """Never wait for a slot, because a waiting request would occupy an application thread."""
    with ExitStack() as stack:
        member_lock = AdvisoryLock(f"export for member {request.user.pk}")
        if not stack.enter_context(member_lock.try_hold_exclusive()):
            raise ExportThrottledError("Another of your exports is running. Try again after it.")
        if not _export_slots.acquire(blocking=False):
            raise ExportThrottledError("Other exports are running. Try again in a moment.")
        stack.callback(_export_slots.release)
        throttle = ExportRateThrottle()
        if not throttle.allow_request(request, None):  # type: ignore[arg-type]
            wait_seconds = math.ceil(throttle.wait() or BUSY_RETRY_SECONDS)
            message = f"Too many exports. Try again in {math.ceil(wait_seconds / 60)} min."
            raise ExportThrottledError(message, wait_seconds)
        yield
