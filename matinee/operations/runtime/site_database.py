"""Access to the site's database, embedded or external, for the duration of a command."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connections

from matinee.operations.embedded_postgres.server import EmbeddedPostgres


@contextmanager
def open_database() -> Iterator[None]:
    """Keep any embedded server running during the block, and close all connections after it."""
    with ExitStack() as stack:
        if settings.EMBEDDED_DATABASE:
            stack.enter_context(EmbeddedPostgres(settings.HOME).keep_running())
        stack.callback(connections.close_all)
        yield


def is_embedded_database_missing() -> bool:
    """Return whether `open_database` would create a new embedded database."""
    cluster_directory = EmbeddedPostgres(settings.HOME).cluster_directory
    return settings.EMBEDDED_DATABASE and not cluster_directory.exists()
