"""One training, from reading the database to publishing a model version."""

import time
from datetime import datetime

from django.utils import timezone

from jobs.progress import ProgressTracker, ignore_progress
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.evaluation import validation
from recommender.engine.model import RecommenderModel
from recommender.models import ModelVersion
from recommender.training import model_loader, snapshot_loader
from recommender.training.fingerprint import (
    DataFingerprint,
    compute_data_fingerprint,
    has_deleted_raters,
)
from recommender.training.model_store import save_model_version
from recommender.training.schedule import TRAINING_LOCK
from recommender.training.warm_start import plan_full_training, plan_training


class ModelRejectedError(Exception):
    """The new model failed validation. It is stored, but not published."""


def train_model(
    progress: ProgressTracker = ignore_progress,
    *,
    full: bool = False,
    requested_at: datetime | None = None,
) -> str:
    """Fit, validate and publish a model, and return a summary.

    Wait for any training in progress. If `full`, reuse no part of the live model. After a
    rollback later than `requested_at`, which is now by default, store the model unpublished.
    """
    requested_at = requested_at or timezone.now()
    with TRAINING_LOCK.hold_exclusive():
        version = _train_version(progress, requested_at, full=full)
    if version.status == ModelVersion.Status.REJECTED:
        raise ModelRejectedError(f"Model {version} was kept back. {version.problem}")
    if version.status == ModelVersion.Status.ROLLED_BACK:
        return f"Stored model {version} without publishing it. {version.problem}"
    return (
        f"Published model {version}: {version.film_count:,} films and "
        f"{version.rating_count:,} ratings, in {version.training_seconds} s. {version.problem}"
    ).strip()


def _train_version(
    progress: ProgressTracker, requested_at: datetime, *, full: bool
) -> ModelVersion:
    started_at = time.monotonic()
    # Computed before the snapshot, so that a concurrent change triggers another training.
    fingerprint = compute_data_fingerprint()
    spec = EnsembleSpec.parse_trainable(fingerprint["method"])
    snapshot = snapshot_loader.load_snapshot_and_update_statistics()
    plan = (plan_full_training if full else plan_training)(fingerprint, snapshot)

    held_out = validation.select_validation_entries(snapshot)
    model = RecommenderModel.fit(snapshot, held_out, progress, spec, plan.warm_start)
    problem = validation.get_rejection_reason(model, _get_comparable_model(fingerprint), snapshot)
    return save_model_version(
        model,
        requested_at,
        status=ModelVersion.Status.REJECTED if problem else ModelVersion.Status.PUBLISHED,
        problem=problem,
        method=spec.text,
        quality="" if problem else validation.describe_quality(model, snapshot),
        film_count=len(snapshot.films),
        rating_count=int(snapshot.interactions.is_rated.sum()),
        training_seconds=round(time.monotonic() - started_at, 1),
        data_fingerprint=fingerprint,
        is_warm_start=plan.warm_start is not None,
        full_training_baseline=plan.baseline,
    )


def _get_comparable_model(fingerprint: DataFingerprint) -> RecommenderModel | None:
    """Return the live model, or None if it must be replaced regardless of quality.

    That is the case if it uses another method, or was trained on a dataset or rater since deleted.
    """
    live = model_loader.get_live_model()
    if live is None or live.model.ensemble.spec.text != fingerprint["method"]:
        return None
    version = ModelVersion.objects.filter(pk=live.version).first()
    if version is None or has_deleted_raters(version):
        return None
    trained_datasets = version.data_fingerprint["datasets"]
    return live.model if set(trained_datasets) <= set(fingerprint["datasets"]) else None
