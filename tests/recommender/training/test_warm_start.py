import time

import numpy as np
import pytest
from django.core.management import call_command

from accounts.models import Dataset, Member, Rater
from catalog.importing.datasets.dataset_import import import_dataset
from catalog.library.actions import rate_film
from catalog.models import Film, Rating
from recommender.engine.ensemble import signal_weights
from recommender.engine.serialization import flatten_to_arrays
from recommender.models import MethodChoice, ModelVersion
from recommender.training.model_loader import get_live_model
from recommender.training.schedule import MAX_BASELINE_AGE, is_training_due
from recommender.training.warm_start import MAX_DRIFT_FRACTION
from tests.recommender.training.helpers import train_version
from tests.support.datasets import get_film_by_title, write_dataset_files

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]

Status = ModelVersion.Status


def add_ratings(fraction):
    """Add `fraction` of the current number of ratings, all by one dataset rater."""
    rater = Rater.objects.filter(member=None).order_by("updated_at", "id")[0]
    rating_count = int(fraction * Rating.objects.count())
    for film in Film.objects.exclude(rating__rater=rater)[:rating_count]:
        rate_film(rater, film, 5)


def get_live_arrays():
    return flatten_to_arrays(get_live_model().model)


def find_changed_parts(before, after):
    """Return the signals and other model fields whose arrays differ."""
    changed_names = [name for name in before if not np.array_equal(before[name], after[name])]
    return {name.removeprefix("signals.").split(".")[0] for name in changed_names}


def test_warm_start_differs_from_a_full_training_only_in_the_reused_signals():
    original = get_live_arrays()
    add_ratings(0.01)
    assert train_version().is_warm_start
    warm_started = get_live_arrays()
    assert {"ease", "stars", "popular"} <= find_changed_parts(original, warm_started)
    assert find_changed_parts(original, warm_started).isdisjoint({"taste", "path"})
    call_command("train", "--full")
    expected_parts = {"content", "taste", "path", "stars", "rating_predictor", "search_index"}
    assert find_changed_parts(warm_started, get_live_arrays()) == expected_parts


def test_drift_accumulates_across_warm_starts():
    add_ratings(0.6 * MAX_DRIFT_FRACTION)
    assert train_version().is_warm_start
    add_ratings(0.6 * MAX_DRIFT_FRACTION)
    assert not train_version().is_warm_start


def test_updated_ratings_count_as_drift():
    for rating in Rating.objects.all()[: int(MAX_DRIFT_FRACTION * Rating.objects.count()) + 1]:
        rate_film(rating.rater, rating.film, 0.5)
    assert not train_version().is_warm_start


def test_catalog_change_refits_film_vectors_but_reuses_signal_weights(monkeypatch):
    other_weights = 2 * signal_weights.DEFAULT_WEIGHTS
    monkeypatch.setattr(signal_weights, "learn_signal_weights", lambda *_: other_weights)
    original = get_live_arrays()
    film = get_film_by_title("Horror 1")
    film.year = 2020
    film.save()
    assert train_version().is_warm_start
    changed_parts = find_changed_parts(original, get_live_arrays())
    assert "taste" in changed_parts
    assert "signal_weights" not in changed_parts


def test_deleted_rater_forces_a_full_training_even_if_another_joins():
    Rater.objects.order_by("id").last().delete()
    Member.objects.create_user("newcomer")
    assert not train_version().is_warm_start


def test_removing_a_dataset_restores_the_previous_model(tmp_path):
    original = get_live_arrays()
    files = {
        "movies_csv": "movieId,title\n1,Horror 1 (1951)\n2,Horror 2 (1952)\n3,Comedy 3 (1953)",
        "ratings_csv": "userId,movieId,rating\n1,1,5\n1,2,5\n1,3,5",
    }
    import_dataset(write_dataset_files(tmp_path, **files), "small")
    assert not train_version().is_warm_start
    assert "taste" in find_changed_parts(original, get_live_arrays())
    Dataset.objects.get(name="small").delete()
    train_version()
    assert not find_changed_parts(original, get_live_arrays())


def test_expired_baseline_triggers_a_full_training_without_data_changes(monkeypatch):
    assert train_version().is_warm_start
    assert not is_training_due()
    expiry_time = time.time() + MAX_BASELINE_AGE.total_seconds()
    monkeypatch.setattr(time, "time", lambda: expiry_time)
    assert is_training_due()
    assert not train_version().is_warm_start
    assert not is_training_due()


@pytest.mark.parametrize("status", [Status.REJECTED, Status.ROLLED_BACK, Status.DAMAGED])
def test_no_warm_start_after_an_unpublished_version(status):
    ModelVersion.objects.filter(pk=train_version().pk).update(status=status)
    assert not train_version().is_warm_start


def test_no_warm_start_after_a_method_change():
    MethodChoice.objects.create(method="popular")
    assert not train_version().is_warm_start
