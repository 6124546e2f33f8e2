import threading
import time
from datetime import timedelta

import numpy as np
import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from catalog.library.actions import rate_film
from catalog.models import SourceState
from recommender.engine.scorers.heuristic.trending import Trending
from recommender.models import ModelVersion
from recommender.training import snapshot_loader
from recommender.training.model_loader import get_live_model
from recommender.training.pipeline import ModelRejectedError, train_model
from recommender.training.schedule import MIN_CHANGE_COUNT, is_training_due
from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db


def train_backdated_version(age=timedelta(minutes=5)):
    train_model()
    ModelVersion.objects.update(created_at=F("created_at") - age)
    return ModelVersion.objects.latest("id")


def test_training_is_due_at_the_change_threshold(member):
    assert not is_training_due()
    films = [create_film(f"Film {number}") for number in range(MIN_CHANGE_COUNT)]
    assert is_training_due()
    train_backdated_version()
    for film in films:
        assert not is_training_due()
        rate_film(member.rater, film, 4)
    assert is_training_due()


def test_old_model_is_retrained_only_after_a_change(member):
    rate_film(member.rater, create_film("Heat"), 4)
    train_backdated_version(age=timedelta(days=9))
    assert not is_training_due()
    member.delete()
    assert is_training_due()


def test_training_is_due_after_a_film_is_added():
    train_backdated_version()
    create_film("Heat")
    assert is_training_due()


def test_a_finished_source_ends_the_cooldown_but_not_a_rollback():
    train_model()
    ModelVersion.objects.update(training_seconds=3600)
    create_film("Heat")
    assert not is_training_due()
    SourceState.objects.create(name="imdb", last_success_at=timezone.now())
    assert is_training_due()
    ModelVersion.objects.update(pinned_at=timezone.now())
    assert not is_training_due()


@pytest.mark.django_db(transaction=True)
def test_concurrent_trainings_are_serialized(monkeypatch):
    active_threads = set()
    concurrency_samples = []
    load_snapshot = snapshot_loader.load_snapshot_and_update_statistics

    def load_snapshot_slowly():
        active_threads.add(threading.get_ident())
        time.sleep(0.3)
        concurrency_samples.append(len(active_threads))
        active_threads.remove(threading.get_ident())
        return load_snapshot()

    def train_in_thread():
        train_model()
        connection.close()

    monkeypatch.setattr(
        snapshot_loader, "load_snapshot_and_update_statistics", load_snapshot_slowly
    )
    threads = [threading.Thread(target=train_in_thread) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert concurrency_samples == [1, 1]


@pytest.mark.parametrize(
    "damage_file", [lambda path: path.write_bytes(b"corrupt"), lambda path: path.unlink()]
)
def test_previous_version_is_served_when_the_latest_is_damaged(settings, damage_file):
    create_film("Heat")
    previous = train_backdated_version()
    damaged = train_backdated_version()
    damage_file(next((settings.HOME / "models" / damaged.directory_name).iterdir()))
    assert get_live_model().version == previous.pk
    assert is_training_due()


def test_diverged_model_is_rejected(monkeypatch):
    create_film("Heat")
    previous = train_backdated_version()
    monkeypatch.setattr(Trending, "fit", lambda snapshot: Trending(np.array([np.nan])))
    with pytest.raises(ModelRejectedError, match="diverged"):
        train_model()
    assert get_live_model().version == previous.pk
