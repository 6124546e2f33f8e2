"""Writing model versions to the "models" storage, and publishing them."""

import hashlib
import io
import logging
import uuid
from datetime import datetime
from typing import Any

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import storages
from django.db import transaction

from recommender.engine.model import RecommenderModel
from recommender.engine.serialization import flatten_to_arrays
from recommender.models import MODEL_FORMAT_VERSION, ModelVersion
from recommender.training.fingerprint import has_deleted_raters
from recommender.training.retention import prune_model_versions

logger = logging.getLogger(__name__)


def save_model_version(
    model: RecommenderModel, requested_at: datetime, **field_values: Any
) -> ModelVersion:
    """Store the arrays of `model`, and create its `ModelVersion` with `field_values`.

    The row is created last, so an incomplete version is never visible. `requested_at` is when
    its training was requested.
    """
    directory_name = uuid.uuid4().hex
    try:
        version = ModelVersion(
            format_version=MODEL_FORMAT_VERSION,
            directory_name=directory_name,
            checksums={
                array_name: _save_array(f"{directory_name}/{array_name}.npy", array)
                for array_name, array in flatten_to_arrays(model).items()
            },
            **field_values,
        )
        _insert_version(version, requested_at)
        return version
    finally:
        try:
            prune_model_versions()  # also after a failure, whose files may be what fills the disk
        except Exception:
            logger.exception("Old model versions could not be removed")


@transaction.atomic
def _insert_version(version: ModelVersion, requested_at: datetime) -> None:
    """Save `version`. A rollback after `requested_at` takes precedence over publishing it."""
    ModelVersion.objects.lock_rows()
    live = ModelVersion.objects.filter_usable().first()
    if live and live.pinned_at and version.status == ModelVersion.Status.PUBLISHED:
        if has_deleted_raters(live):
            version.problem = f"It ended the rollback to {live}, which held a deleted account."
        elif live.pinned_at > requested_at:
            version.status = ModelVersion.Status.ROLLED_BACK
            version.problem = f"An admin rolled back to {live} after this training was requested."
    if version.status == ModelVersion.Status.PUBLISHED:
        ModelVersion.objects.update(pinned_at=None)
    version.save()


def _save_array(file_name: str, array: np.ndarray) -> str:
    """Store `array` as `file_name`, and return the file's SHA-256."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    content = buffer.getvalue()
    storages["models"].save(file_name, ContentFile(content))
    return hashlib.sha256(content).hexdigest()
