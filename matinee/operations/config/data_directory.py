"""The data directory (MATINEE_HOME), which holds all local state of a site."""

import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs
from django.core.exceptions import ImproperlyConfigured

SECRET_KEY_FILE_NAME = "secret-key"


def prepare_data_directory() -> Path:
    """Create the data directory and its required subdirectories, and return its path."""
    default = "/var/lib/matinee" if os.geteuid() == 0 else platformdirs.user_data_dir("matinee")
    directory = Path(os.environ.get("MATINEE_HOME") or default).expanduser().resolve()
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        _restrict_access_if_empty(directory)
        (directory / "broker").mkdir(mode=0o700, exist_ok=True)
        (directory / "static").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot keep data in {directory}: {error.strerror}. "
            "Set MATINEE_HOME to another folder."
        ) from error
    return directory


def _restrict_access_if_empty(directory: Path) -> None:
    """Set mode 700 on `directory`, unless it has other content or is shared, as /tmp is."""
    is_shared = directory.stat().st_mode & stat.S_ISVTX
    if not any(directory.iterdir()) and not is_shared:
        with suppress(PermissionError):
            directory.chmod(0o700)


def load_or_create_secret_key(data_directory: Path) -> str:
    path = data_directory / SECRET_KEY_FILE_NAME
    if not path.exists():
        # A hard link is atomic and never overwrites, so concurrent commands agree on one key.
        with (
            tempfile.NamedTemporaryFile("w", dir=data_directory) as temporary_file,
            suppress(FileExistsError),
        ):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            path.hardlink_to(temporary_file.name)
    if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise ImproperlyConfigured(f"Other users can read {path}. Close it with: chmod 600")
    return path.read_text().strip()
