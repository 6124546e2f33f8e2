import errno
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import boto3
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import storages
from django.db import connection
from moto import mock_aws

from recommender.training import model_loader
from recommender.training.model_loader import get_live_model
from recommender.training.retention import RETAINED_VERSION_COUNT
from recommender.training.schedule import is_training_due
from tests.recommender.training.helpers import clear_model_cache, train_version
from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db

DISK_FULL_ERROR = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture(params=["filesystem", "s3"])
def storage(request, settings, tmp_path):
    create_film("Heat")
    settings.MODEL_CACHE = tmp_path / "cache"
    configurations = {
        "filesystem": {
            "BACKEND": "django.core.files.storage.FileSystemStorage",
            "OPTIONS": {"location": tmp_path / "storage"},
        },
        "s3": {
            "BACKEND": "storages.backends.s3.S3Storage",
            "OPTIONS": {
                "bucket_name": "matinee",
                "access_key": "test",
                "secret_key": "test",
                "region_name": "us-east-1",
            },
        },
    }
    settings.STORAGES = settings.STORAGES | {"models": configurations[request.param]}
    with mock_aws():
        boto3.client("s3", "us-east-1").create_bucket(Bucket="matinee")
        yield storages["models"]


def get_weights_file_name(version):
    return f"{version.directory_name}/signal_weights.npy"


def test_pruning_keeps_the_latest_versions_and_unrelated_files(storage):
    storage.save("posters/1.jpg", ContentFile(b"image"))
    versions = [train_version() for _ in range(RETAINED_VERSION_COUNT + 1)]
    assert get_live_model().version == versions[-1].pk
    expected_names = {"posters", *(version.directory_name for version in versions[1:])}
    assert set(storage.listdir("")[0]) == expected_names


@pytest.mark.parametrize("content", [None, b"", b"corrupt"])
def test_training_is_due_when_the_only_version_is_damaged(storage, content):
    file_name = get_weights_file_name(train_version())
    storage.delete(file_name)
    if content is not None:
        storage.save(file_name, ContentFile(content))
    assert get_live_model() is None
    assert is_training_due()
    assert train_version().pk == get_live_model().version


def test_training_is_due_when_the_rollback_target_is_damaged(storage, settings, monkeypatch):
    previous = train_version()
    train_version()
    previous.make_live()
    storage.delete(get_weights_file_name(previous))
    shutil.rmtree(settings.MODEL_CACHE)
    clear_model_cache(monkeypatch)
    assert get_live_model() is None
    assert is_training_due()


def test_corrupt_local_copy_is_downloaded_again(storage, settings, monkeypatch):
    version = train_version()
    expected_weights = get_live_model().model.signal_weights.tolist()
    clear_model_cache(monkeypatch)
    (settings.MODEL_CACHE / get_weights_file_name(version)).write_bytes(b"corrupt")
    assert get_live_model().model.signal_weights.tolist() == expected_weights


@pytest.mark.parametrize("error", [DISK_FULL_ERROR, RuntimeError("no response")])
def test_version_loads_after_a_storage_outage(storage, monkeypatch, error):
    previous = train_version()
    latest = train_version()
    with monkeypatch.context() as outage:
        outage.setattr(storage, "open", Mock(side_effect=error))
        assert get_live_model().version == previous.pk
    assert get_live_model().version == previous.pk
    monkeypatch.setattr(model_loader, "RETRY_DELAY_SECONDS", 0)
    assert get_live_model().version == latest.pk


def test_failed_save_leaves_no_partial_version(storage, monkeypatch):
    previous = train_version()
    save_file = storage.save

    def save_until_disk_full(file_name, content):
        if "signals.path" in file_name:
            raise DISK_FULL_ERROR
        return save_file(file_name, content)

    monkeypatch.setattr(storage, "save", save_until_disk_full)
    with pytest.raises(OSError, match="No space"):
        train_version()
    assert storage.listdir("")[0] == [previous.directory_name]
    assert get_live_model().version == previous.pk


@pytest.mark.django_db(transaction=True)
def test_loading_a_version_does_not_block_other_threads(monkeypatch):
    previous = train_version()
    latest = train_version()
    load_started = threading.Event()
    load_released = threading.Event()
    load_model = model_loader._load_model

    def load_model_when_released(directory_name):
        load_started.set()
        load_released.wait(30)
        try:
            return load_model(directory_name)
        finally:
            connection.close()

    monkeypatch.setattr(model_loader, "_load_model", load_model_when_released)
    with ThreadPoolExecutor() as executor:
        loading = executor.submit(get_live_model)
        load_started.wait(30)
        served_during_load = get_live_model()
        load_released.set()
    assert served_during_load.version == previous.pk
    assert loading.result().version == latest.pk
