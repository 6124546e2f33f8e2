from contextlib import contextmanager

from django.db import connection


@contextmanager
def hold_lock_in_other_session(lock):
    """Hold the advisory `lock` in shared mode on a second connection, as another process would."""
    other_connection = connection.copy()
    other_connection.cursor().execute("SELECT pg_advisory_lock_shared(%s)", [lock.key])
    try:
        yield
    finally:
        # `close` returns before the server has released the session's locks.
        other_connection.cursor().execute("SELECT pg_advisory_unlock_all()")
        other_connection.close()
