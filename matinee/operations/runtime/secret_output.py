"""Give the operator a secret without writing it to a log."""

import os

from django.conf import settings
from django.core.management.base import OutputWrapper

DEMO_LOGINS_FILE_NAME = "demo-logins.txt"
FIRST_ADMIN_FILE_NAME = "first-admin.txt"


def write_secret(stdout: OutputWrapper, text: str, description: str, file_name: str) -> None:
    """Print `text` if `stdout` is a terminal, and otherwise save it for the site's owner alone.

    `file_name` is relative to the data directory. Its path is printed after `description`.
    """
    delete_secret(file_name)
    if stdout.isatty():
        stdout.write(text)
    else:
        path = settings.HOME / file_name
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(text)
        stdout.write(f"{description}: see {path}")
    stdout.flush()


def delete_secret(file_name: str) -> None:
    (settings.HOME / file_name).unlink(missing_ok=True)
