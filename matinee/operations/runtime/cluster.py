"""Verify that all machines that use one database share the same configuration.

Each serving machine holds one advisory lock per setting, named after its value. A machine that
starts later has the same value if that lock is already held.
"""

import socket

from django.conf import settings
from django.core.management import CommandError

from database.locks import AdvisoryLock
from matinee.operations.runtime.upgrade import SERVING_LOCK

_JOIN_LOCK = AdvisoryLock("joining the site")


def require_cluster_variables() -> None:
    """Raise `CommandError` unless every variable that machines must share is set."""
    missing_names = [
        name for name, is_set in settings.CLUSTER_VARIABLE_IS_SET.items() if not is_set
    ]
    if missing_names:
        raise CommandError(
            "The other roles run elsewhere, so all machines must share "
            f"{', '.join(missing_names)}. Set each, or leave out --roles."
        )


def join_cluster() -> None:
    """Acquire the membership locks. Raise `CommandError` if a running machine's settings differ."""
    with _JOIN_LOCK.hold_exclusive():
        if SERVING_LOCK.is_locked():
            _require_matching_settings()
        acquire_membership_locks()


def acquire_membership_locks() -> None:
    """Acquire the locks of a serving machine. Repeat it to restore them after a reconnect."""
    for lock in (*_build_setting_locks().values(), SERVING_LOCK):
        lock.acquire_shared()


def _require_matching_settings() -> None:
    differing_names = [
        name for name, lock in _build_setting_locks().items() if not lock.is_locked()
    ]
    if differing_names:
        raise CommandError(
            "Another Matinee is running on this database, and does not share this one's "
            f"{', '.join(differing_names)}. Set each to the same on every machine."
        )


def _build_setting_locks() -> dict[str, AdvisoryLock]:
    # Machines may reach one service under different host names, so hosts are not compared.
    local_id = f"{socket.gethostname()}:{settings.HOME}"
    s3_options = settings.S3_OPTIONS
    storage_id = (s3_options["bucket_name"], s3_options["location"]) if s3_options else local_id
    broker_id = "outside" if settings.CLUSTER_VARIABLE_IS_SET["CELERY_BROKER_URL"] else local_id
    values = {
        "MATINEE_SECRET_KEY": settings.SECRET_KEY,
        "MATINEE_STORAGE_URL": storage_id,
        "CELERY_BROKER_URL": broker_id,
    }
    return {name: AdvisoryLock(f"{name}={value}") for name, value in values.items()}
