"""Deleted accounts leave every model version, and only they end a rollback automatically."""

from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.library.actions import rate_film
from jobs.models import Job
from jobs.queue import enqueue_job
from matinee.operations.local_expiry import delete_expired_local_copies
from matinee.services.account_deletion import delete_member
from matinee.tasks import schedule_maintenance
from recommender import task_names, tasks
from recommender.engine.evaluation import validation
from recommender.models import ModelVersion
from recommender.training.model_loader import get_live_model
from recommender.training.pipeline import ModelRejectedError, train_model
from recommender.training.retention import DELETED_RATER_RETENTION, prune_model_versions
from recommender.training.schedule import TRAINING_LOCK, is_training_due
from tests.recommender.training.helpers import train_version
from tests.support.datasets import create_film
from tests.support.factories import create_member_rater
from tests.support.locks import hold_lock_in_other_session

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def list_model_directories(settings, tmp_path, member):
    """A function that returns the directory names in the storage and in the local cache."""
    settings.MODEL_CACHE = tmp_path / "cache"
    storage = settings.STORAGES["models"] | {"OPTIONS": {"location": tmp_path / "storage"}}
    settings.STORAGES = settings.STORAGES | {"models": storage}
    rate_film(member.rater, create_film("Heat"), 4)
    return lambda: {path.name for path in tmp_path.glob("*/*")}


def run_queued_training():
    job = Job.objects.get(task=task_names.RETRAIN_MODEL, state=Job.State.QUEUED)
    tasks.retrain_model(job.pk)
    job.refresh_from_db()
    return job.note


def reject_models(monkeypatch):
    monkeypatch.setattr(validation, "get_rejection_reason", lambda *_: "It diverged.")


def test_deletion_after_a_rollback_reaches_every_version(member, list_model_directories):
    previous = train_version()
    train_version()
    previous.make_live()
    assert get_live_model().version == previous.pk
    delete_member(member)
    assert is_training_due()
    tasks.retrain_if_due()
    assert f"ended the rollback to {previous}" in run_queued_training()
    version = ModelVersion.objects.get()
    assert list_model_directories() == {version.directory_name}
    assert (get_live_model().version, version.rating_count) == (version.pk, 0)
    assert not is_training_due()


def test_rollback_outlasts_the_deletion_of_an_account_that_it_never_held():
    previous = train_version()
    rater = create_member_rater("later")
    train_version()
    previous.make_live()
    delete_member(rater.member)
    schedule_maintenance()
    tasks.retrain_if_due()
    assert ModelVersion.objects.get() == previous
    assert not Job.objects.filter(task=task_names.RETRAIN_MODEL).exists()


def test_account_deleted_during_a_training_causes_another(member):
    def delete_during_training(label, steps):
        if member.pk:
            member.delete()
        return steps

    train_model(delete_during_training)
    assert is_training_due()
    assert train_version() == ModelVersion.objects.get()


def test_live_version_expires_if_no_training_succeeds(member, monkeypatch, list_model_directories):
    version = train_version()
    member.delete()
    reject_models(monkeypatch)
    with pytest.raises(ModelRejectedError):
        train_model()
    assert get_live_model().version == version.pk
    assert is_training_due()

    deadline = timezone.now() + DELETED_RATER_RETENTION - timedelta(minutes=10)
    monkeypatch.setattr(timezone, "now", lambda: deadline)
    schedule_maintenance()
    assert version.directory_name not in list_model_directories()
    assert get_live_model() is None


def test_machine_without_requests_deletes_its_cached_copy(settings):
    train_version()
    get_live_model()
    ModelVersion.objects.all().delete()  # as another machine would
    delete_expired_local_copies()
    assert list(settings.MODEL_CACHE.iterdir()) == []


def test_files_of_a_running_training_are_kept(list_model_directories):
    directory_name = train_version().directory_name
    ModelVersion.objects.all().delete()
    with hold_lock_in_other_session(TRAINING_LOCK):
        prune_model_versions()
    assert list_model_directories() == {directory_name}


def test_rollback_during_a_training_stays_in_force():
    previous = train_version()
    train_version()

    def roll_back_during_training(label, steps):
        previous.make_live()
        return steps

    assert "without publishing it" in train_model(roll_back_during_training)
    assert get_live_model().version == previous.pk
    assert not is_training_due()


def test_only_a_training_requested_after_a_rollback_ends_it():
    previous = train_version()
    train_version()
    enqueue_job(task_names.RETRAIN_MODEL)
    previous.make_live()
    assert f"rolled back to {previous}" in run_queued_training()
    assert get_live_model().version == previous.pk

    enqueue_job(task_names.RETRAIN_MODEL)
    assert run_queued_training().startswith("Published")
    assert not ModelVersion.objects.exclude(pinned_at=None).exists()


@pytest.mark.parametrize("status", [ModelVersion.Status.REJECTED, ModelVersion.Status.DAMAGED])
def test_rollback_suspends_training_whatever_the_latest_status(status):
    previous = train_version()
    train_version()
    ModelVersion.objects.filter(pk=train_version().pk).update(status=status)
    previous.make_live()
    create_film("Alien")
    ModelVersion.objects.update(training_seconds=0)
    assert not is_training_due()
