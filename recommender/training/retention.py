"""Deletion of model versions: the old ones, and those trained on a rater who has been deleted."""

import re
from datetime import timedelta

from django.core.files.storage import storages
from django.utils import timezone

from recommender.models import ModelVersion
from recommender.training.fingerprint import has_deleted_raters
from recommender.training.local_copies import prune_local_copies
from recommender.training.schedule import TRAINING_LOCK

RETAINED_VERSION_COUNT = 3
# The longest that any version holds a deleted rater. The account deletion page states it.
DELETED_RATER_RETENTION = timedelta(days=1)
_EXPIRY_MARGIN = timedelta(hours=1)  # so that the periodic checks run before the deadline
_DIRECTORY_NAME_PATTERN = re.compile("[0-9a-f]{32}")  # the bucket may hold unrelated files


def prune_model_versions() -> None:
    """Delete the expired and the old versions, with their stored files and local copies."""
    _expire_versions_with_deleted_raters()
    _delete_old_versions()
    prune_local_copies()
    _delete_unreferenced_files()


def _expire_versions_with_deleted_raters() -> None:
    """Delete each version with a deleted rater. The live one stays until its `expires_at`.

    A training normally replaces it much earlier. The expiry covers trainings that keep failing.
    """
    now = timezone.now()
    # Read before the live version, so that one that is published concurrently is not deleted.
    versions = list(ModelVersion.objects.all())
    live_version = ModelVersion.objects.filter_usable().first()
    for version in filter(has_deleted_raters, versions):
        if version != live_version or (version.expires_at and version.expires_at <= now):
            version.delete()
        elif version.expires_at is None:
            expires_at = now + DELETED_RATER_RETENTION - _EXPIRY_MARGIN
            ModelVersion.objects.filter(pk=version.pk).update(expires_at=expires_at)


def _delete_old_versions() -> None:
    usable_versions = ModelVersion.objects.filter_usable()[:RETAINED_VERSION_COUNT]
    latest_versions = ModelVersion.objects.order_by("-id")[:RETAINED_VERSION_COUNT]
    ModelVersion.objects.exclude(pk__in=usable_versions).exclude(pk__in=latest_versions).delete()


def _delete_unreferenced_files() -> None:
    """Delete the files of deleted versions, and those that an interrupted training left."""
    storage = storages["models"]
    try:
        directory_names, _ = storage.listdir("")
    except FileNotFoundError:  # no version has been stored
        return
    # A training writes its files before its row. If none is running after the listing, then each
    # listed directory either has a row or never will.
    if TRAINING_LOCK.is_locked():
        return
    referenced_names = set(ModelVersion.objects.values_list("directory_name", flat=True))
    for directory_name in set(directory_names) - referenced_names:
        if _DIRECTORY_NAME_PATTERN.fullmatch(directory_name):
            _, file_names = storage.listdir(directory_name)
            for file_name in file_names:
                storage.delete(f"{directory_name}/{file_name}")
            storage.delete(directory_name)  # a no-op in an object store, which has no directories
