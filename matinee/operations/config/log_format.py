"""Redact secrets from the log, and shorten library records that report expected conditions."""

import logging
import re

from database.errors import format_error_line, is_transient_database_error

_SECRET_PATTERN = re.compile(
    r"""
    (?<=/accounts/reset/) \w+-[\w-]+  # a password reset token
    | (?<=[?&]invitation=) [\w-]+
    | (?<=[?&]secret=) [\w-]+  # a webhook secret
    | (?<=://) [^\s/:@]*:[^\s/]+ (?=@)  # the credentials in a service URL
    """,
    re.VERBOSE,
)


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _SECRET_PATTERN.sub("***", super().format(record))


def shorten_disallowed_host_record(record: logging.LogRecord) -> bool:
    """Replace Django's traceback and its advice on ALLOWED_HOSTS, which operators cannot set."""
    host = vars(record)["request"].META.get("HTTP_HOST", "")
    message = "A request for %r was refused. If that is this site, set MATINEE_PUBLIC_URL to it."
    _replace_message(record, message, host)
    return True


def shorten_database_outage_record(record: logging.LogRecord) -> bool:
    """Replace the traceback that Django logs for each request during a database outage."""
    error = record.exc_info[1] if record.exc_info else None
    if is_transient_database_error(error):
        message = "A request found the database unavailable: %s"
        _replace_message(record, message, format_error_line(error))
    return True


def shorten_unregistered_task_record(record: logging.LogRecord) -> bool:
    """Replace Celery's traceback for a message with an unknown task name.

    An earlier release may leave such messages in the broker. Discarding them is safe, because
    `requeue_lost_jobs` publishes each unfinished job again under the name in its row.
    """
    if str(record.msg).startswith("Received unregistered task") and record.exc_info:
        _replace_message(record, "Discarded a message for the unknown task %s", record.exc_info[1])
        record.levelno = logging.WARNING
        record.levelname = "WARNING"
    return True


def _replace_message(record: logging.LogRecord, message: str, *arguments: object) -> None:
    record.msg = message
    record.args = arguments
    record.exc_info = None
