"""Checks that `serve` runs before it starts. Each message tells the operator what to change."""

import logging
import shutil
import stat
import uuid
from collections.abc import Iterator

from celery import current_app
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

MIN_SECRET_KEY_LENGTH = 32
MIN_FREE_BYTES = 500_000_000


def run_startup_checks(host: str) -> None:
    """Raise `CommandError` for the first error when listening on `host`, or log all warnings."""
    if error := next(iter_errors(host), None):
        raise CommandError(error)
    for warning in iter_warnings():
        logger.warning(warning)


def iter_errors(host: str) -> Iterator[str]:
    if host not in {"127.0.0.1", "::1"} and not settings.PUBLIC_URL:
        yield f"To listen on {host}, set MATINEE_PUBLIC_URL to the address that people will use."
    if settings.DEBUG and settings.PUBLIC_URL:
        yield "MATINEE_DEBUG shows the site's insides to visitors. Unset it on a public site."
    if len(settings.SECRET_KEY) < MIN_SECRET_KEY_LENGTH:
        yield "The secret key is too short. Set MATINEE_SECRET_KEY from: openssl rand -hex 32"
    if (encoding := _get_database_encoding()) != "UTF8":
        yield f"The database's encoding is {encoding}. Make one with: createdb -E UTF8 -T template0"
    if settings.S3_OPTIONS:
        try:
            probe_name = default_storage.save(uuid.uuid4().hex, ContentFile(b"probe"))
            default_storage.delete(probe_name)
        except ConnectionError as error:
            yield f"{error}. Check MATINEE_STORAGE_URL, and that its bucket exists."


def iter_warnings() -> Iterator[str]:
    directory = settings.HOME
    if directory.stat().st_mode & (stat.S_IRGRP | stat.S_IWGRP | stat.S_IROTH | stat.S_IWOTH):
        yield f"Other users can look into {directory}. Close it with: chmod go-rw"
    if (free_bytes := shutil.disk_usage(directory).free) < MIN_FREE_BYTES:
        yield (
            f"Only {free_bytes // 10**6} MB are free in {directory}. "
            "Make room, or ratings cannot be saved."
        )
    if settings.PUBLIC_URL.startswith("http:"):
        yield "MATINEE_PUBLIC_URL is not https, so passwords travel in the clear. Add a TLS proxy."
    if settings.CLUSTER_VARIABLE_IS_SET["CELERY_BROKER_URL"] and not _is_broker_reachable():
        yield "The broker is not answering, so imports and training wait. Check CELERY_BROKER_URL."


def _get_database_encoding() -> str:
    with connection.cursor() as cursor:
        cursor.execute("SHOW server_encoding")
        return str(cursor.fetchone()[0])


def _is_broker_reachable() -> bool:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
