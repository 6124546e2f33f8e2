"""Distinguish database outages from programming errors, and format them for the log."""

import psycopg2
from django.db import InterfaceError, OperationalError


def is_transient_database_error(error: BaseException | None) -> bool:
    """Return whether a retry may succeed, as after a lost connection, a restart or a deadlock."""
    if isinstance(error, OperationalError | InterfaceError):
        return True
    # psycopg2 raises its base class for some connections that break in the middle of a response.
    return error is not None and type(error.__cause__) is psycopg2.DatabaseError


def format_error_line(error: BaseException | None) -> str:
    """Return the message of `error` on one line, or its repr if it has no message."""
    return " ".join(str(error).split()) or repr(error)
