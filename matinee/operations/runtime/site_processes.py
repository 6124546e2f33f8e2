"""The processes of a running site: web server, worker and scheduler."""

import logging
import os
import socket
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError
from django.db import Error, connection

from database.errors import format_error_line
from matinee.operations.embedded_postgres.server import EmbeddedPostgres
from matinee.operations.runtime.cluster import acquire_membership_locks
from matinee.operations.runtime.supervisor import ChildProcess, lock_data_directory, run_children

logger = logging.getLogger(__name__)

ROLES = ("web", "worker", "scheduler")
SUPERVISION_INTERVAL_SECONDS = 1
MAINTENANCE_INTERVAL_SECONDS = 60


@contextmanager
def reserve_directory_and_port(
    host: str, port: int, roles: Collection[str]
) -> Iterator[socket.socket]:
    """Lock the data directory and yield a socket, bound if `roles` includes "web".

    Call it first, so that a conflict is reported before any slow work.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with lock_data_directory(), socket.socket(family) as listener:
        if "web" in roles:
            _bind_listener(listener, host, port)
        yield listener


def _bind_listener(listener: socket.socket, host: str, port: int) -> None:
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # Without it, a connection made before gunicorn has started would delay every response.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if listener.family == socket.AF_INET6:  # otherwise IPv4 peers would have IPv6-mapped addresses
        listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
    try:
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        raise CommandError(
            f"Cannot use port {port} of {host}: {error}. Choose another with --port or --host."
        ) from error


def supervise_roles(
    listener: socket.socket, roles: Collection[str], run_maintenance: Callable[[], None]
) -> None:
    """Run a process for each of `roles` until interrupted, and restart any that exits.

    Call `run_maintenance` at once, and then every `MAINTENANCE_INTERVAL_SECONDS`.
    """
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # system checks would import every view into the worker
    children = [child for role, child in _build_children(listener).items() if role in roles]
    next_maintenance_time = time.monotonic()
    with run_children(children):
        while True:
            _recover_database_connection()
            if time.monotonic() >= next_maintenance_time:
                run_maintenance()
                next_maintenance_time = time.monotonic() + MAINTENANCE_INTERVAL_SECONDS
            for child in children:
                child.restart_if_exited()
            time.sleep(SUPERVISION_INTERVAL_SECONDS)


def _build_children(listener: socket.socket) -> dict[str, ChildProcess]:
    gunicorn = [
        "gunicorn",
        "matinee.wsgi",
        "--preload",
        "--no-control-socket",
        "--log-level=warning",
        f"--bind=fd://{listener.fileno()}",
        f"--workers={settings.WEB_WORKERS}",
        "--worker-class=matinee.operations.web_server.worker.BufferingWorker",
        "--threads=4",
        "--worker-connections=300",  # each has up to 3 file descriptors, of a usual limit of 1,024
        "--graceful-timeout=2",
        "--forwarded-allow-ips=",  # `config.reverse_proxy` handles forwarded headers
    ]
    celery = ["celery", "--app=matinee.celery", "--quiet"]
    worker = [*celery, "worker", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    # This scheduler reads and writes no schedule file, which could be corrupt or outdated.
    beat = [*celery, "beat", "--scheduler=celery.beat:Scheduler"]
    return {
        "web": ChildProcess("web server", gunicorn, inherited_fds=[listener.fileno()]),
        "worker": ChildProcess("worker", worker, has_low_priority=True),
        "scheduler": ChildProcess("scheduler", beat, has_low_priority=True),
    }


def _recover_database_connection() -> None:
    """Test the connection. After a failure, restart any embedded server and reconnect."""
    try:
        if connection.connection is None and settings.EMBEDDED_DATABASE:
            EmbeddedPostgres(settings.HOME).ensure_running()
        acquire_membership_locks()
    except (Error, CommandError) as error:
        logger.error("The database is not answering: %s", format_error_line(error))
        connection.close()
