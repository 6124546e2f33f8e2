"""The policy for reusing the expensive parts of the live model in a training.

A warm start copies the baseline of the last full training unchanged, so drift is measured from
that training and cannot accumulate over many small steps.
"""

import time
from typing import NamedTuple

from recommender.engine.data.snapshot import Snapshot
from recommender.engine.model import WarmStartState
from recommender.models import ModelVersion
from recommender.training import model_loader, schedule
from recommender.training.fingerprint import (
    DataFingerprint,
    FullTrainingBaseline,
    count_library_changes,
    has_rater_count_changed,
)

MAX_DRIFT_FRACTION = 0.02  # of the baseline's interactions


class TrainingPlan(NamedTuple):
    baseline: FullTrainingBaseline
    warm_start: WarmStartState | None  # None for a full training


def plan_full_training(fingerprint: DataFingerprint, snapshot: Snapshot) -> TrainingPlan:
    baseline = FullTrainingBaseline(
        trained_at=time.time(),
        interaction_count=len(snapshot.interactions),
        rater_count=fingerprint["rater_count"],
        last_rater_id=fingerprint["last_rater_id"],
        last_change_id=fingerprint["last_change_id"],
    )
    return TrainingPlan(baseline, warm_start=None)


def plan_training(fingerprint: DataFingerprint, snapshot: Snapshot) -> TrainingPlan:
    """Plan a warm start from the live model if that is safe, and otherwise a full training.

    The live model must be the latest version. That rules out a warm start after a version that
    was rejected, rolled back, damaged or stored in another format.
    """
    live = model_loader.get_live_model()
    latest = ModelVersion.objects.order_by("id").last()
    if live is None or latest is None or live.version != latest.pk:
        return plan_full_training(fingerprint, snapshot)
    if not _is_baseline_valid(latest, fingerprint, snapshot):
        return plan_full_training(fingerprint, snapshot)
    is_catalog_unchanged = latest.data_fingerprint["catalog"] == fingerprint["catalog"]
    state = live.model.get_warm_start_state(snapshot, is_catalog_unchanged=is_catalog_unchanged)
    return TrainingPlan(latest.full_training_baseline, state)


def _is_baseline_valid(
    version: ModelVersion, fingerprint: DataFingerprint, snapshot: Snapshot
) -> bool:
    baseline: FullTrainingBaseline = version.full_training_baseline
    # The change log counts updates and deletions. The difference in size also counts accounts
    # that have become eligible for training since.
    drift = max(
        count_library_changes(baseline["last_change_id"]),
        abs(len(snapshot.interactions) - baseline["interaction_count"]),
    )
    return (
        drift < MAX_DRIFT_FRACTION * baseline["interaction_count"]
        and version.data_fingerprint["datasets"] == fingerprint["datasets"]
        and version.data_fingerprint["method"] == fingerprint["method"]
        and not has_rater_count_changed(baseline)
        and not schedule.is_baseline_expired(version)
    )
