"""This machine's cache of model files. The supervisor imports it, so it must not load NumPy."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings

from recommender.models import ModelVersion


@contextmanager
def lock_local_copies(*, blocking: bool = True) -> Iterator[None]:
    """Serialize downloads across processes, so that all of them map the same inodes.

    Unless `blocking`, raise `BlockingIOError` if another process holds the lock.
    """
    settings.MODEL_CACHE.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(settings.MODEL_CACHE, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def prune_local_copies() -> None:
    """Delete the copies of versions that are not usable, unless a download is in progress."""
    with suppress(BlockingIOError), lock_local_copies(blocking=False):
        usable_names = set(
            ModelVersion.objects.filter_usable().values_list("directory_name", flat=True)
        )
        for directory in settings.MODEL_CACHE.iterdir():
            if directory.name not in usable_names:
                shutil.rmtree(directory, ignore_errors=True)
