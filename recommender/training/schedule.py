"""The policy for automatic retraining."""

import time
from datetime import timedelta

from django.utils import timezone

from catalog.models import Film, SourceState
from database.locks import AdvisoryLock
from recommender.models import ModelVersion
from recommender.training.fingerprint import (
    compute_data_fingerprint,
    count_library_changes,
    has_deleted_raters,
)

TRAINING_LOCK = AdvisoryLock("training")
# Library changes trigger a training when they reach both of these.
MIN_CHANGE_COUNT = 10
MIN_CHANGE_FRACTION = 0.01  # of the ratings
MAX_CHANGE_DELAY = timedelta(hours=1)  # after which any change triggers a training
# Limits how long deleted data can remain in the scorers that a warm start reuses.
MAX_BASELINE_AGE = timedelta(days=1)
# The minimum pause, as a multiple of the last training's duration. It bounds the CPU share.
COOLDOWN_FACTOR = 5


def is_training_due() -> bool:
    if TRAINING_LOCK.is_locked():
        return False
    live = ModelVersion.objects.filter_usable().first()
    if live and has_deleted_raters(live):
        return True
    if live and live.pinned_at:
        return False  # a training would reproduce the version that the admin rolled back
    latest = ModelVersion.objects.order_by("id").last()
    if live is None or latest is None or not latest.is_loadable:
        return Film.objects.exists()
    if latest.is_warm_start and is_baseline_expired(latest):
        return True
    return _has_enough_changes(latest)


def is_baseline_expired(version: ModelVersion) -> bool:
    """Return whether the full training behind `version` is older than `MAX_BASELINE_AGE`."""
    age_seconds = time.time() - version.full_training_baseline["trained_at"]
    return age_seconds > MAX_BASELINE_AGE.total_seconds()


def _has_enough_changes(version: ModelVersion) -> bool:
    previous = version.data_fingerprint
    current = compute_data_fingerprint()
    age = timezone.now() - version.created_at
    if current == previous:
        return False
    is_cooling_down = age.total_seconds() < COOLDOWN_FACTOR * version.training_seconds
    if is_cooling_down and not _has_source_finished_since(version):
        return False
    change_threshold = max(MIN_CHANGE_COUNT, MIN_CHANGE_FRACTION * version.rating_count)
    return (
        current["catalog"] != previous["catalog"]
        or current["datasets"] != previous["datasets"]
        or current["method"] != previous["method"]
        or count_library_changes(previous["last_change_id"]) >= change_threshold
        or age > MAX_CHANGE_DELAY
    )


def _has_source_finished_since(version: ModelVersion) -> bool:
    """Return whether a source has finished an update since the training of `version` began."""
    started_at = version.created_at - timedelta(seconds=version.training_seconds)
    return SourceState.objects.filter(last_success_at__gt=started_at).exists()
