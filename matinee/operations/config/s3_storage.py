"""S3-compatible storage for models and uploads. Imported only if MATINEE_STORAGE_URL is set."""

import posixpath
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from django.core.files import File
from django.utils.encoding import filepath_to_uri
from storages.backends.s3 import S3Storage

CIRCUIT_BREAKER_SECONDS = 10
CLIENT_CONFIG = Config(
    connect_timeout=3,
    read_timeout=20,
    retries={"total_max_attempts": 2},
    s3={"addressing_style": "path"},
    signature_version="s3v4",
    # Not every S3 implementation supports Amazon's newer checksums, and models have their own.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class PrivateS3Storage(S3Storage):
    """Stores files under `key_prefix` in the bucket of `settings.S3_OPTIONS`.

    A missing file raises `FileNotFoundError`, and any other failure raises `ConnectionError`.
    """

    def __init__(self, key_prefix: str) -> None:
        location = posixpath.join(settings.S3_OPTIONS["location"], key_prefix)
        options = settings.S3_OPTIONS | {"location": location, "client_config": CLIENT_CONFIG}
        super().__init__(**options)
        self._last_error_message = ""
        self._retry_time = 0.0

    def url(self, name: str | None, *args: Any, **kwargs: Any) -> str:
        """Return a URL on this site, so the bucket stays private and pages use no other host."""
        return f"{settings.MEDIA_URL}{filepath_to_uri(name)}"

    def _open(self, name: str, mode: str = "rb") -> File:
        with self._use_circuit_breaker():
            return File(super()._open(name, mode).file, name)  # accessing `.file` downloads it

    def _save(self, name: str, content: File) -> str:
        with self._use_circuit_breaker():
            return super()._save(name, content)

    def delete(self, name: str) -> None:
        with self._use_circuit_breaker():
            super().delete(name)

    def exists(self, name: str) -> bool:
        with self._use_circuit_breaker():
            return super().exists(name)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with self._use_circuit_breaker():
            return super().listdir(name)

    @contextmanager
    def _use_circuit_breaker(self) -> Iterator[None]:
        """Raise boto errors as `ConnectionError`, then fail at once for `CIRCUIT_BREAKER_SECONDS`.

        Otherwise every request would wait for the timeout of an unresponsive server.
        """
        if time.monotonic() < self._retry_time:
            raise ConnectionError(self._last_error_message)
        try:
            yield
        except (Boto3Error, BotoCoreError, ClientError) as error:
            self._last_error_message = f"The store of models and uploads failed: {error}"
            self._retry_time = time.monotonic() + CIRCUIT_BREAKER_SECONDS
            raise ConnectionError(self._last_error_message) from error
