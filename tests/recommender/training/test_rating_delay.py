"""A member's stars reach training only together with the film's published histogram."""

import numpy as np
import pytest
from django.db import transaction

from accounts.models import Dataset, Member, Rater
from catalog.films import interactions
from catalog.library import actions
from catalog.models import Film, PublishedRating, Rating
from jobs.progress import ignore_progress
from matinee.services.film_merge import merge_duplicate_film
from recommender.training.snapshot_loader import load_snapshot, load_snapshot_and_update_statistics
from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db


@pytest.fixture
def raters(monkeypatch):
    monkeypatch.setattr(interactions, "UNESTABLISHED_BASE_QUOTA", 100)
    return [Member.objects.create_user(f"member{index}").rater for index in range(6)]


@pytest.fixture
def film(raters):
    """A film with the published ratings 1, 2 and 3, by the first three of `raters`."""
    film = create_film("Heat")
    for rater, stars in zip(raters, [1, 2, 3], strict=False):
        actions.rate_film(rater, film, stars)
    load_snapshot_and_update_statistics()
    return film


def load_training_stars():
    """Return the stars of each interaction in rater order, with None for an unrated one."""
    history = load_snapshot_and_update_statistics().interactions
    return np.where(history.is_rated, history.stars, None).tolist()


@pytest.mark.parametrize("rater_index", [0, 3], ids=["changed", "new"])
def test_training_data_is_independent_of_one_pending_value(film, raters, rater_index):
    training_data = []
    for stars in (0.5, 5):
        with transaction.atomic():
            actions.rate_film(raters[rater_index], film, stars)
            Rating.objects.update(rated_at=None)
            for snapshot in (load_snapshot_and_update_statistics(), load_snapshot()):
                history = snapshot.interactions
                columns = history.film_indexes, history.stars, history.timestamps
                training_data.append([*columns, history.interaction_types, snapshot.rater_indexes])
            transaction.set_rollback(True)
    for columns in training_data[1:]:
        np.testing.assert_equal(columns, training_data[0])


def test_new_changed_and_deleted_ratings_wait_for_the_histogram(film, raters):
    Rating.objects.filter(rater=raters[0]).delete()
    assert load_training_stars() == [1, 2, 3]
    actions.rate_film(raters[1], film, 5)
    actions.rate_film(raters[3], film, 4.5)
    assert load_training_stars() == [1, 2, 3, None]
    actions.rate_film(raters[4], film, 0.5)
    assert load_training_stars() == [5, 3, 4.5, 0.5]


def test_deleted_account_leaves_at_once_and_exposes_no_remaining_rating(film, raters):
    raters[0].member.delete()
    assert load_training_stars() == [None, None]
    assert PublishedRating.objects.count() == 2


def test_dataset_ratings_are_not_delayed(raters):
    film = create_film("Heat")
    dataset_rater = Rater.objects.create(dataset=Dataset.objects.create(name="public"))
    Rating.objects.create(rater=dataset_rater, film=film, stars=2)
    actions.rate_film(raters[0], film, 5)
    assert load_training_stars() == [None, 2]


def test_merge_moves_published_ratings_without_the_pending_one(film, raters):
    actions.rate_film(raters[3], film, 5)
    merge_duplicate_film(film.pk, create_film("Heat, again").pk, ignore_progress)
    assert load_training_stars() == [1, 2, 3, None]


def test_first_training_after_an_upgrade_publishes_existing_ratings(film):
    PublishedRating.objects.all().delete()
    Film.objects.update(recent_like_count=None)
    Rating.objects.update(rated_at=None)
    assert load_training_stars() == [1, 2, 3]
