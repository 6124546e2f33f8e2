"""Loading of the live model into each process, from a verified local copy of its files."""

import hashlib
import logging
import math
import os
import shutil
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.core.files.storage import storages

from database.prepared import PreparedQuery
from recommender.engine.model import RecommenderModel
from recommender.engine.serialization import restore_from_arrays
from recommender.models import ModelVersion
from recommender.training.local_copies import lock_local_copies, prune_local_copies

logger = logging.getLogger(__name__)

RETRY_DELAY_SECONDS = 10  # so that not every request waits for an unavailable storage
MODIFICATION_CHECK_INTERVAL_SECONDS = 0.1

_select_usable_versions = PreparedQuery(
    lambda: ModelVersion.objects.filter_usable().values_list("pk", "directory_name")
)


class LiveModel(NamedTuple):
    version: int
    model: RecommenderModel


class DamagedModelError(Exception):
    """The stored files are missing or corrupt, as opposed to temporarily unreachable."""


class ModelCache:
    """The model that this process has memory-mapped."""

    def __init__(self) -> None:
        self._load_lock = threading.Lock()
        # By directory name, with one entry at most. Replaced whole, so readers need no lock.
        self._models: dict[str, RecommenderModel] = {}
        self._modified_at = 0.0  # the latest mtime of the loaded files, when they were verified
        self._checked_at = 0.0
        self._failure_times: dict[str, float] = {}

    def get_live_model(self) -> LiveModel | None:
        self._evict_if_modified()
        usable_versions = _select_usable_versions()
        must_block = not any(name in self._models for _, name in usable_versions)
        for version_id, name in usable_versions:
            if name not in self._models and self._load_lock.acquire(blocking=must_block):
                try:
                    self._try_loading(version_id, name)
                finally:
                    self._load_lock.release()
            if model := self._models.get(name):
                return LiveModel(version_id, model)
        if not usable_versions:
            self._models = {}  # unmaps the files of a deleted version
        return None

    def _evict_if_modified(self) -> None:
        """Force a reload, which verifies the files, if a mapped file has been overwritten."""
        now = time.monotonic()
        if now > self._checked_at + MODIFICATION_CHECK_INTERVAL_SECONDS:
            self._checked_at = now
            if any(_get_latest_mtime(name) > self._modified_at for name in self._models):
                self._models = {}

    def _try_loading(self, version_id: int, directory_name: str) -> None:
        retry_at = self._failure_times.get(directory_name, -math.inf) + RETRY_DELAY_SECONDS
        if directory_name in self._models or time.monotonic() < retry_at:
            return
        try:
            model = _load_model(directory_name)
        except DamagedModelError as error:
            logger.error("Model version %s is damaged: %s", version_id, error)
            ModelVersion.objects.filter(pk=version_id).update(
                status=ModelVersion.Status.DAMAGED, problem=f"It failed to load: {error}"
            )
        except Exception as error:
            # Each storage backend has its own exceptions. Other machines may still be able to
            # load this version, so it is not marked as damaged.
            logger.error("Model version %s cannot be loaded for now: %r", version_id, error)
            self._failure_times[directory_name] = time.monotonic()
        else:
            self._modified_at = _get_latest_mtime(directory_name)
            self._models = {directory_name: model}


_model_cache = ModelCache()


def get_live_model() -> LiveModel | None:
    """Return the latest usable version that loads, or None.

    Every request calls this, so a new version is served without a restart. One thread loads it,
    while the others continue with the version that is already loaded.
    """
    return _model_cache.get_live_model()


def _get_latest_mtime(directory_name: str) -> float:
    """Return the latest mtime in the local copy, or 0 if it is gone, which mappings survive."""
    try:
        with os.scandir(settings.MODEL_CACHE / directory_name) as entries:
            return max((entry.stat().st_mtime for entry in entries), default=0)
    except OSError:
        return 0


def _load_model(directory_name: str) -> RecommenderModel:
    checksums = ModelVersion.objects.get(directory_name=directory_name).checksums
    arrays = {}
    prune_local_copies()
    with lock_local_copies():
        for array_name, checksum in checksums.items():
            path = _fetch_file(f"{directory_name}/{array_name}.npy", checksum)
            # Memory-mapped, so that all web processes on a machine share the pages.
            arrays[array_name] = np.asarray(np.load(path, mmap_mode="r"))
    try:
        return restore_from_arrays(RecommenderModel, arrays)
    except (KeyError, ValueError) as error:
        raise DamagedModelError(f"its arrays do not make a model ({error!r})") from error


def _fetch_file(file_name: str, checksum: str) -> Path:
    """Return a local copy of `file_name` that matches `checksum`, downloading it if needed."""
    path = settings.MODEL_CACHE / file_name
    if path.exists() and _compute_checksum(path) == checksum:
        return path
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)  # truncating it would crash a process that has it mapped
    try:
        source = storages["models"].open(file_name)
    except FileNotFoundError as error:
        raise DamagedModelError(f"{file_name} is missing") from error
    with source, path.open("wb") as destination:
        shutil.copyfileobj(source, destination)
    if _compute_checksum(path) != checksum:
        raise DamagedModelError(f"{file_name} does not match its checksum")
    return path


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
